"""A report on a user's files: one HTML page, with figures and tables fit for a paper."""

import base64
import html
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gymnasium as gym
import pandas as pd
import yaml
from IPython.display import display

from pacbook.book import project, tables
from pacbook.book.chapter import Chapter
from pacbook.book.marks import REPORT_ENDS
from pacbook.book.project import BuildError
from pacbook.io.files import atomic
from pacbook.plots import style

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ font: 1rem/1.5 system-ui, sans-serif; color: #222; max-width: 62rem; margin: 2rem auto; }}
body {{ padding: 0 1rem; overflow-wrap: break-word; }}
figure {{ margin: 1.5rem 0; overflow-x: auto; }}
figcaption {{ margin-bottom: 0.5rem; }}
img {{ width: 48rem; max-width: 100%; }}
table {{ border-collapse: collapse; font-size: 0.875rem; font-variant-numeric: tabular-nums; }}
td, th {{ padding: 0.25rem 0.6rem; border-bottom: 1px solid #ddd; text-align: right; }}
:is(td, th):first-child {{ text-align: left; overflow-wrap: anywhere; min-width: 7rem; }}
</style>
<h1>{title}</h1>
{body}
</html>
"""
_ARGUMENT = re.compile(r"columns=\{([^{}]*)\}")


class Report:
    """Results that a chapter shows as it goes, saves under `report/`, and gathers in one page.

    All text is shown as typed, since it holds the user's names.

    Args:
        book: the running chapter.

    Example:
        >>> report = pb.book.Report(pb.book.Chapter("15_mine", {"output": "out"}))
        >>> report.heading("Routes")
        >>> report.write("My agents")  # doctest: +ELLIPSIS
        {...report.html...}
    """

    def __init__(self, book: Chapter) -> None:
        self._book = book
        self._page: list[str] = []
        self._figures: dict[str, style.Drawing] = {}
        self._latex: dict[str, str] = {}

    def heading(self, text: str) -> None:
        """Begin a part of the page. The notebook has headings of its own."""
        self._page.append(f"<h2>{html.escape(text)}</h2>")

    def say(self, *paragraphs: str) -> None:
        """Show paragraphs of plain text."""
        page = "\n".join(f'<p class="{tables.NO_MATHS}">{html.escape(p)}</p>' for p in paragraphs)
        display({"text/html": page, "text/plain": "\n".join(paragraphs)}, raw=True)
        self._page.append(page)

    def figure(self, drawing: style.Drawing, name: str, title: str) -> None:
        """Show and save a figure, as `Chapter.figure` does."""
        self._book.figure(drawing, f"report/{name}", title)
        self._figures[name] = drawing
        picture = base64.b64encode(style.png(drawing, 160)).decode()
        image = f'<img alt="{html.escape(title)}" src="data:image/png;base64,{picture}">'
        self._page.append(f"<figure>{image}</figure>")

    def table(
        self, table: pd.DataFrame, name: str, caption: str, shown: pd.DataFrame | None = None
    ) -> None:
        """Save a table as `name`.csv, and show it, or the same table for the eye in `shown`."""
        self._book.save(table, f"report/{name}.csv")
        shown = table if shown is None else shown
        forms = tables.shown(tables.flat(shown), 2)
        display(forms, raw=True)
        lead, _, rest = html.escape(caption).partition(". ")
        label = f"<figcaption><b>{lead.rstrip('.')}.</b> {rest}</figcaption>"
        self._page.append(f"<figure>{label}{forms['text/html']}</figure>")
        self._latex[name] = tables.latex(shown, 2)

    def write(self, title: str) -> None:
        """Write report.html in the output folder, a PDF of each figure and LaTeX of each table.

        `pacbook build` ends the executed notebook here.
        """
        said = "To keep this report, set the parameter `output` to a folder."
        if output := self._book.output:
            for name, drawing in self._figures.items():
                self._book.save(_pdf(drawing), f"report/{name}.pdf")
            for name, text in self._latex.items():
                self._book.save(text.encode(), f"report/{name}.tex")
            page = _PAGE.format(title=html.escape(title), body="\n".join(self._page))
            with atomic(output / project.REPORT) as scratch:
                scratch.write_bytes(page.encode())
            said = f"The report is `{project.REPORT}`, in the output folder."
        display({"text/markdown": said, "text/plain": said}, metadata={REPORT_ENDS: ""}, raw=True)

    @staticmethod
    @contextmanager
    def reading(
        parameter: str, value: str, *, columns: str = "columns", advice: str = ""
    ) -> Iterator[None]:
        """Put an error about a parameter in the notebook's terms, with no traceback.

        Args:
            parameter: its name.
            value: its value, which may be a path.
            columns: the parameter that names the columns of that file.
            advice: said in place of the error's own advice, which is for Python.
        """
        try:
            yield
        except yaml.YAMLError:
            raise BuildError(f'{columns} must read like "episode: run, state: [px, py]"') from None
        except (ValueError, TypeError, OSError, gym.error.Error) as error:
            path, cause = Path(value).expanduser().absolute(), str(error)
            if not path.exists() and (path.suffix or isinstance(error, FileNotFoundError)):
                cause = f"there is no {path.name} in the folder {path.parent}"
            elif advice:
                cause = f"{cause.split('. ')[0].rstrip('.')}. {advice}"
            elif hint := _ARGUMENT.search(cause):
                cause = _ARGUMENT.sub(lambda each: f'{columns} = "{_as_yaml(each[1])}"', cause)
                cause += f'\nIn a command, write -p {columns} "{_as_yaml(hint[1])}"'
            named = parameter if value in cause else f"{parameter} = {value!r}"
            raise BuildError(f"{named}: {cause}") from None


def _as_yaml(entries: str) -> str:
    """Quotes stay only round names that YAML would read as something else."""

    def bare(quoted: re.Match[str]) -> str:
        name = quoted[2]
        safe = re.fullmatch(r"[\w .]+", name) and name != "..." and yaml.safe_load(name) == name
        return name if safe or name == "..." else f"'{name}'"

    return re.sub(r"""(["'])(.*?)\1""", bare, re.sub(r": None\b", ": null", entries))


def _pdf(drawing: style.Drawing) -> bytes:
    """With no date, so that reruns match, and with the TrueType fonts that journals ask for."""
    with style.plt.rc_context({"pdf.fonttype": 42}):
        buffer = io.BytesIO()
        style.figure_of(drawing).savefig(buffer, format="pdf", metadata={"CreationDate": None})
    return buffer.getvalue()
