"""Settings of the static book: `make html` reads the checkout and executes nothing."""

import base64
import hashlib
from pathlib import Path
from typing import Any

import jupyter_server_mathjax
import nbformat
from docutils import nodes
from sphinx.application import Sphinx

project = html_title = "pacbook"
author = "The pacbook developers"
copyright = "2027, the pacbook developers"

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "docs/index"
include_patterns = ["docs/*.md", "docs/*.rst", "notebooks/*.ipynb"]
exclude_patterns = [".*", "_build"]

nb_execution_mode = "off"
nb_render_markdown_format = "myst"
myst_enable_extensions = ["amsmath", "dollarmath"]
myst_heading_anchors = 3
myst_update_mathjax = False  # its settings are for MathJax 3, and hide the maths from version 2
default_role = "code"
autodoc_default_options = {"members": True, "member-order": "bysource"}
autodoc_inherit_docstrings = False
autodoc_typehints = "none"
napoleon_use_ivar = True

html_theme = "sphinx_book_theme"
html_theme_options = {
    "use_download_button": False,
    "home_page_in_toc": True,
    "navbar_persistent": [],
}
html_copy_source = False
html_extra_path = ["site/index.html"]
html_css_files = ["book.css"]
# A local MathJax, so that the book reads with no network.
html_static_path = ["site/book.css", str(Path(jupyter_server_mathjax.__file__).with_name("static"))]
mathjax_path = "MathJax.js?config=TeX-AMS-MML_HTMLorMML-full"
mathjax2_config = {
    "messageStyle": "none",
    "fast-preview": {"disabled": True},
    "HTML-CSS": {
        "availableFonts": [],
        "imageFont": None,
        "webFont": "STIX-Web",
        "linebreaks": {"automatic": True},
    },
}


def describe_pictures(app: Sphinx, page: nodes.document) -> None:
    """Give each output its alt text. myst-nb drops it, and names the file by a hash."""
    source = Path(page["source"])
    cells = nbformat.read(source, 4).cells if source.suffix == ".ipynb" else []
    described = {
        hashlib.sha256(base64.b64decode(output.data[kind])).hexdigest(): looks["alt"]
        for cell in cells
        for output in cell.get("outputs", ())
        for kind, looks in output.get("metadata", {}).items()
        if kind.startswith("image/") and "alt" in looks
    }
    for picture in page.findall(nodes.image):
        if alt := described.get(Path(picture["uri"]).stem):
            picture["alt"] = alt


def untyped(_app: Sphinx, what: str, *details: Any) -> None:
    """Napoleon takes all before a property's first colon for its type, so give it an empty one."""
    if what in ("property", "attribute") and (lines := details[-1]):
        lines[0] = f": {lines[0]}"


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", describe_pictures)
    app.connect("autodoc-process-docstring", untyped, priority=400)
    # Leave out the stock docstring that Python gives each field of a named tuple.
    app.connect(
        "autodoc-skip-member",
        lambda _app, _what, _name, member, *_: "Alias for field" in str(member.__doc__) or None,
    )
