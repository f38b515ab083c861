"""Lists and dicts that can't be changed, and that still equal plain ones and print as JSON."""

from collections.abc import Iterable, Mapping
from typing import Any, NoReturn


def _refuse(*_: object, **__: object) -> NoReturn:
    raise TypeError("this value is read-only; change a copy, from list() or dict()")


class FrozenList(list[Any]):
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)


class FrozenDict(dict[str, Any]):
    clear = pop = popitem = setdefault = update = _refuse
    __setitem__ = __delitem__ = __ior__ = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


def freeze(value: Any) -> Any:
    if isinstance(value, Mapping):
        return FrozenDict({key: freeze(member) for key, member in value.items()})
    return FrozenList(map(freeze, value)) if isinstance(value, list | tuple) else value


def thaw(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: thaw(member) for key, member in value.items()}
    return list(map(thaw, value)) if isinstance(value, list) else value


def set_field(frozen: object, name: str, value: object) -> None:
    """For the `__post_init__` of a frozen dataclass."""
    object.__setattr__(frozen, name, value)


def refuse_unknown(what: str, json: Mapping[str, Any], known: Iterable[str]) -> None:
    if unknown := sorted(set(json) - set(known)):
        raise ValueError(f"{what} has no field `{unknown[0]}`; it has {', '.join(known)}")
