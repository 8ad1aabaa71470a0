"""One thing that an audit found."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Finding:
    """`message` says how large it is and what to do, and `size` has its numbers. Neither quotes a post."""

    kind: str
    message: str
    size: dict[str, Any]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    return f"{100 * share:.1f} %"
