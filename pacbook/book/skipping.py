"""Leaving out the code that makes no sense at a run's parameters, so that a chapter goes on."""

import ast
import dis
import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from IPython.core.interactiveshell import InteractiveShell

_IN_KERNEL = "_pacbook_skipper"


class UnmetNeed(Exception):
    """Ends a cell early; its text says why."""


class Skipper(ast.NodeTransformer):
    """Wraps a kernel's cells, to end one quietly at an unmet need or at a name that it left unset.

    A kernel sees no headings, so a section is whatever depends on the code that was left out.
    """

    def __init__(self, shell: InteractiveShell, report: Callable[[str], None]) -> None:
        self._namespace, self._report = shell.user_ns, report
        self._why_unset: dict[str, str] = {}
        self._needed = False
        others = [other for other in shell.ast_transformers if not isinstance(other, Skipper)]
        shell.ast_transformers = [*others, self]
        shell.push({_IN_KERNEL: self}, interactive=False)

    def visit_Module(self, cell: ast.Module) -> ast.Module:
        self._needed |= ".needs(" in ast.unparse(cell)
        if not (self._needed and cell.body and _IN_KERNEL in self._namespace):
            return cell
        try:
            assigned = [(statement.end_lineno, _assigned(statement)) for statement in cell.body]
        except SyntaxError:  # the kernel will report it, but would drop a transformer that raised
            return cell
        if isinstance(last := cell.body[-1], ast.Expr):  # which the kernel would have shown
            show = ast.parse("__import__('sys').displayhook", mode="eval").body
            last.value = ast.copy_location(ast.Call(show, [last.value], []), last.value)
        guard = ast.parse(f"{_IN_KERNEL}.guard({assigned})", mode="eval").body
        cell.body = [ast.With([ast.withitem(guard)], cell.body)]
        return cell

    @contextmanager
    def guard(self, assigned: list[tuple[int, list[str]]]) -> Iterator[None]:
        """Run a cell, given the last line of each of its statements and the names that it sets."""
        try:
            yield
        except (UnmetNeed, NameError) as error:
            why = str(error) if isinstance(error, UnmetNeed) else self._why_missing(error)
            if why is None:
                raise
            _, (_, line), *_ = traceback.walk_tb(error.__traceback__)  # this frame, then the cell
            for name in (name for end, names in assigned if end >= line for name in names):
                self._namespace.pop(name, None)  # a value from an earlier run would mislead
                self._why_unset[name] = why
            self._report(why)

    def _why_missing(self, error: NameError) -> str | None:
        # From the text, since an error loses its `name` on the way back from a worker process.
        named = re.match(r"name '(\w+)'", str(error))
        return self._why_unset.get(named[1]) if named else None


def _assigned(statement: ast.stmt) -> list[str]:
    code = compile(ast.Module([statement], []), "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    stores = ("STORE_NAME", "STORE_GLOBAL")
    return [step.argval for step in dis.get_instructions(code) if step.opname in stores]
