"""What producers emit, and what conditions and routes look at."""

from typing import TYPE_CHECKING, Any, Generic

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    Data_co = TypeVar("Data_co", covariant=True, default=Any)
else:
    from typing import TypeVar

    Data_co = TypeVar("Data_co", covariant=True)

_NO_DATA: Any = object()


class Event(Generic[Data_co]):
    """A kind, and data that is JSON. The other fields are set once it is on a run's log."""

    seq: int = 0
    cause: int | None = None
    #: Whom it is from or about, such as `reviewer/2`, and that instance's producer.
    sender: str = ""
    producer: str = ""
    #: In a trigger or a stop rule: that instance's input, and the text that it has streamed.
    input: Any = None
    text: str = ""
    #: In a record: its time in UTC.
    at: str = ""

    def __init__(self, kind: str, data: Data_co = _NO_DATA) -> None:
        if not isinstance(kind, str):
            raise TypeError(f'an event\'s kind is text, as in Event("found", 3), not {kind!r}')
        self.kind = kind
        self.data: Data_co = {} if data is _NO_DATA else data  # type: ignore[assignment]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Event) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"Event({self.kind!r}, {self.data!r})"


class Views:
    """A run's views by name, as `views.notes` or `views["notes"]`."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.__dict__ = values

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"there is no view `{name}`")

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]

    def __contains__(self, name: str) -> bool:
        return name in self.__dict__

    def __repr__(self) -> str:
        return f"Views({self.__dict__!r})"
