"""A table for a page, a spreadsheet or a paper. In each, a user's text stays text."""

import re
from typing import Any

import pandas as pd

from pacbook.io.files import FORMULA

NO_MATHS = "tex2jax_ignore mathjax_ignore"
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "}
    | {"[": "{[}", "*": "{*}"}  # at the start of a row, these would be read as the last row's
    | {"–": "--", "−": "$-$"}
)


def shown(table: pd.DataFrame, digits: int) -> dict[str, str]:
    """The whole table, rounded, as a notebook shows it."""
    layout: dict[str, Any] = {
        "index": _has_labels(table),
        "float_format": f"{{:z.{digits}f}}".format,
        "na_rep": "–",
    }
    with pd.option_context("display.max_colwidth", None):
        return {
            "text/html": table.to_html(border=0, classes=NO_MATHS, **layout),
            "text/plain": table.to_string(**layout),
        }


def csv(table: pd.DataFrame | pd.Series) -> str:
    cells = flat(table).rename(columns=_no_formula).map(_no_formula)
    return cells.to_csv(index=False, float_format="%.6g", lineterminator="\n")


def latex(table: pd.DataFrame, digits: int) -> str:
    """A tabular with booktabs' rules. pandas would leave <, > and | unescaped."""

    def text(cell: object) -> str:
        words = "–" if pd.isna(cell) else f"{cell:z.{digits}f}" if isinstance(cell, float) else cell
        return re.sub(r"(?<![^\s(])-(?=\d)", "−", str(words)).translate(_LATEX)

    cells = flat(table)
    rows = [cells.columns, *cells.itertuples(index=False)]
    head, *body = (" & ".join(map(text, row)) + r" \\" for row in rows)
    sides = "l" * (cells.shape[1] - table.shape[1]) + "r" * table.shape[1]
    lines = [r"% Needs \usepackage{booktabs}", rf"\begin{{tabular}}{{{sides}}}", r"\toprule", head]
    return "\n".join([*lines, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def flat(table: pd.DataFrame | pd.Series) -> pd.DataFrame:
    frame = pd.DataFrame(table)
    return frame.reset_index(drop=not _has_labels(frame))


def _has_labels(frame: pd.DataFrame) -> bool:
    return any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index)


def _no_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell
