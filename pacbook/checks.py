"""The one way in which arguments are checked, and sizes are held to their limits."""

from numbers import Integral


def limit(what: str, amount: float, most: float, advice: str = "") -> None:
    """Refuse, before it starts, work that would take too much memory or time."""
    if amount > most:
        refusal = f"{what}: {amount:,.0f} is past the limit of {most:,.0f}"
        raise ValueError(f"{refusal}; {advice}" if advice else refusal)


def whole(name: str, value: object, least: int, most: int | None = None) -> int:
    """`value` as an int, or an error that names the argument."""
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if most is not None:
        limit(name, int(value), most)
    return int(value)


def within(name: str, value: float, low: float, high: float) -> None:
    """An error that names the argument, unless `low <= value <= high`."""
    if not low <= value <= high:
        raise ValueError(f"{name} must be from {low:g} to {high:g}, not {value!r}")
