"""A chapter's parameters: reading their declarations, and checking values against them."""

import ast
import difflib
import re
import typing
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pydantic

from pacbook.book.project import BuildError

if TYPE_CHECKING:
    from nbformat import NotebookNode

_RULES = pydantic.ConfigDict(coerce_numbers_to_str=True)


class Parameter(NamedTuple):
    """`default` is the value of a literal, and the syntax tree of any other expression."""

    kind: Any
    default: object
    text: str


def cell_of(notebook: "NotebookNode") -> str:
    tagged = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ()))
    return "\n".join(cell.source for cell in tagged)


def declared_in(source: Path) -> dict[str, Parameter]:
    """The parameters of a chapter's .py file."""
    import jupytext  # a second that a running chapter need not wait

    try:
        return parse(cell_of(jupytext.read(source)))
    except SyntaxError as error:
        line = (error.text or "").strip()
        raise BuildError(f"{source.name}: `{line}` is not Python: {error.msg}") from None


def parse(code: str) -> dict[str, Parameter]:
    """The assignments of a parameters cell, unevaluated. With no annotation, a literal is its type.

    A comment that ends in `one of: a, b` lists choices, as papermill cannot read `Literal`.
    """
    parameters: dict[str, Parameter] = {}
    kind: Any
    for line in ast.parse(code).body:
        match line:
            case ast.AnnAssign(ast.Name(name), annotation, ast.expr() as value):
                kind = Any
                with suppress(NameError):  # a type that the notebook imports
                    kind = eval(ast.unparse(annotation), dict(vars(typing)))
            case ast.Assign([ast.Name(name)], value):
                literal = _literal(value)
                kind = Any if isinstance(literal, ast.expr | None) else type(literal)
            case _:
                continue
        if choices := re.search(r"#.*one of: (.+)", code.splitlines()[line.lineno - 1]):
            kind = typing.Literal[tuple(choices[1].split(", "))]
        text = ast.get_source_segment(code, value) or ""
        parameters[name] = Parameter(kind, _literal(value), text)
    return parameters


def _literal(expression: ast.expr | str) -> object:
    try:
        return ast.literal_eval(expression)
    except (ValueError, TypeError, SyntaxError):
        return expression


def assigned(code: str) -> list[str]:
    """The names that a cell assigns, whatever their values."""
    names = (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def refuse_unknown(names: Collection[str], known: Collection[str], place: str) -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"it has {', '.join(known)}"
            raise BuildError(f"{place} has no parameter {name!r}; {hint}")


def convert(
    values: Mapping[str, Any], declared: Mapping[str, Parameter], place: str
) -> dict[str, Any]:
    """The values that `declared` names, as their declared types: "64" is 64, "false" is False."""
    return {
        name: _convert(value, declared[name].kind, f"{place}: parameter {name!r}")
        for name, value in values.items()
        if name in declared
    }


def _convert(value: Any, kind: Any, place: str) -> Any:
    if type(None) in typing.get_args(kind) and str(value).lower() in ("none", "null"):
        return None
    if kind is Any and isinstance(value, str):
        return _literal(value)
    if list in (kind, typing.get_origin(kind)) and isinstance(value, str | int | float):
        value = _literal(f"[{str(value).strip('[]')}]")
    # pydantic would take True for 1, which hides a slip such as `episodes: yes`.
    if isinstance(value, bool) and kind not in (bool, Any):
        raise BuildError(f"{place} cannot be {value!r}")
    try:
        return pydantic.TypeAdapter(kind, config=_RULES).validate_python(value)
    except pydantic.ValidationError as error:
        raise BuildError(f"{place} cannot be {value!r}: {error.errors()[0]['msg']}") from None
