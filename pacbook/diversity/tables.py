"""The table of a comparison, and how it is shown."""

from html import escape

import numpy as np
import pandas as pd

TVS, ROUTES = "TVS", "route score"
_CAPTIONS = ("sigma", "route sigma", "sigma from", "route sigma from", "note")


class Table(pd.DataFrame):
    """A DataFrame that shows each interval beside its figure, and its sigmas and notes below."""

    def __repr__(self) -> str:
        return "\n".join([readable(self).to_string(line_width=100), "", *captions(self)])

    def _repr_html_(self) -> str:
        below = "<br>".join(map(escape, captions(self)))
        return f'{readable(self).to_html()}<p class="tex2jax_ignore mathjax_ignore">{below}</p>'


def ends(table: pd.DataFrame, figure: str) -> tuple[pd.Series, pd.Series] | None:
    """The interval that belongs to a column. A score's belongs to its figure at n."""
    stem = figure.removesuffix(" at n")
    if figure in (TVS, ROUTES) or not {f"{stem} low", f"{stem} high"} <= set(table):
        return None
    return table[f"{stem} low"], table[f"{stem} high"]


def readable(table: pd.DataFrame, digits: int = 2) -> pd.DataFrame:
    """A comparison as text, for a page or a paper, with each interval beside its own figure.

    Args:
        table: what `compare` returned, or some of its rows and columns.
        digits: decimal places.

    Returns:
        The same rows, without the columns of interval ends, sigmas and notes. A blank is a dash.

    Example:
        >>> runs = pb.Trajectories([[0, 1]] * 40, wins=[True] * 30 + [False] * 10)
        >>> pb.diversity.readable(pb.compare({"mine": runs}, None)).loc["mine", "win rate"]
        '0.75 (0.60 to 0.86)'
    """

    def text(value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        return "-" if np.isnan(value) else f"{value:.{digits}f}"

    def beside(value: float, low: float, high: float) -> str:
        if np.isnan(low):
            return text(value)
        if np.isinf(high) and value == low:
            return f"at least {text(value)}"
        return f"{text(value)} ({text(low)} to {text(high)})"

    shown = pd.DataFrame(index=table.index)
    for column in table:
        if column in _CAPTIONS or str(column).endswith((" low", " high")):
            continue
        if column == "n":
            shown[column] = table[column].map("{:.0f}".format).replace("nan", "-")
        elif interval := ends(table, str(column)):
            shown[column] = list(map(beside, table[column], *interval))
        else:
            shown[column] = table[column].map(text)
    return shown


def captions(table: pd.DataFrame) -> list[str]:
    """The sigmas with their rules, and each agent's note."""
    lines = [
        f"{measure}: sigma {table[column].iloc[0]:.4g}; {table[f'{column} from'].iloc[0]}."
        for measure, column in ((TVS, "sigma"), (ROUTES, "route sigma"))
        if len(table) and {column, f"{column} from"} <= set(table)
    ]
    return lines + [f"{name}: {note}." for name, note in table.get("note", {}).items() if note]
