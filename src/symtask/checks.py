"""Checks of single settings. Each returns the value in its plain type, or names the setting in an error."""

import math
import numbers
import secrets
from collections.abc import Sequence
from typing import Any

from symtask.errors import InputError, suggestion


def _is_real(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def choice(what: str, value: Any, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{value!r} is not a known {what}{suggestion(str(value), choices)}")
    return value


def positive(name: str, value: Any) -> float:
    if not _is_real(value) or value <= 0:
        raise InputError(f"{name} must be a positive number, not {value!r}.")
    return float(value)


def probability(name: str, value: Any) -> float:
    if not _is_real(value) or not 0 <= value <= 1:
        raise InputError(f"{name} must be a number from 0 to 1, not {value!r:.40}.")
    return float(value)


def whole(name: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}.")
    return int(value)


def interval(name: str, pair: Any) -> tuple[float, float]:
    if not (hasattr(pair, "__len__") and len(pair) == 2 and all(map(_is_real, pair)) and pair[0] <= pair[1]):
        raise InputError(f"{name} must be a pair of finite numbers, the lower first, not {pair!r}.")
    return float(pair[0]), float(pair[1])


def seed(random_state: Any) -> int:
    if random_state is None:
        return secrets.randbits(32)
    if hasattr(random_state, "bytes"):  # NumPy's RandomState or Generator
        return int.from_bytes(random_state.bytes(4))
    return whole("random_state", random_state, 0, 2**63 - 1)
