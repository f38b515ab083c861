"""What a model call cost, in tokens and in dollars."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from ..._frozen import refuse_unknown

# By their names in JSON. The first four are always written.
_COUNTS = {
    "input": "input_tokens",
    "cached": "cached_tokens",
    "output": "output_tokens",
    "reasoning": "reasoning_tokens",
    "cache_write": "cache_write_tokens",
    "cache_write_1h": "cache_write_1h_tokens",
    "estimated": "estimated_tokens",
}
_FIELDS = _COUNTS | {name: name for name in ("cost_usd", "partial_cost_usd", "notional")}


@dataclass(frozen=True, slots=True)
class Usage:
    """Cached tokens are a part of the input, and reasoning tokens a part of the output."""

    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    _: KW_ONLY
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    #: The part of the total that no server counted.
    estimated_tokens: int = 0
    #: None when the price of any of the tokens is unknown.
    cost_usd: float | None = None
    #: In a sum whose cost is unknown, what the parts with a known price came to.
    partial_cost_usd: float = 0
    #: Some of the cost is for work that a subscription covers.
    notional: bool = False

    def __post_init__(self) -> None:
        for name in _COUNTS.values():
            count = getattr(self, name)
            if type(count) is not int or count < 0:
                raise ValueError(f"`{name}` is a whole number of zero or more, not {count!r}")

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        if not isinstance(other, Usage):
            return NotImplemented
        both = (self, other)
        counts = {name: getattr(self, name) + getattr(other, name) for name in _COUNTS.values()}
        known = round(sum(it.cost_usd or it.partial_cost_usd for it in both), 9)
        unpriced = [it for it in both if it.cost_usd is None]
        is_whole = len(unpriced) < 2 and not any(it.total_tokens for it in unpriced)
        return Usage(
            **counts,
            cost_usd=known if is_whole else None,
            partial_cost_usd=0 if is_whole else known,
            notional=self.notional or other.notional,
        )

    def __radd__(self, zero: int) -> "Usage":
        """Lets `sum` start from 0."""
        return self if zero == 0 else NotImplemented

    def to_json(self) -> dict[str, Any]:
        json = {key: getattr(self, name) for key, name in _FIELDS.items()}
        kept = [*list(_COUNTS)[:4], *(["cost_usd"] if self.cost_usd is not None else [])]
        return {key: value for key, value in json.items() if value or key in kept}

    @classmethod
    def from_json(cls, json: Mapping[str, Any]) -> Self:
        """Also takes the data of a `usage` event, which names its `model`."""
        refuse_unknown("usage", json, [*_FIELDS, "model"])
        return cls(**{name: json[key] for key, name in _FIELDS.items() if key in json})
