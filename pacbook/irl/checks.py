"""Checks on the arguments that several functions share."""

from numbers import Integral
from typing import Any


def whole(name: str, value: Any, least: int, most: int | None = None) -> int:
    """`value` as an int, or an error that names the argument."""
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if most is not None and int(value) > most:
        raise ValueError(f"{name} is {value:,}, past the limit of {most:,}")
    return int(value)


def within(name: str, value: float, low: float, high: float) -> None:
    """An error that names the argument, unless `low <= value <= high`."""
    if not low <= value <= high:
        raise ValueError(f"{name} must be from {low:g} to {high:g}, not {value!r}")
