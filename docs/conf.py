"""Settings of the static book: `make html` reads the checkout and executes nothing."""

from pathlib import Path

import jupyter_server_mathjax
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
    "HTML-CSS": {"availableFonts": [], "imageFont": None, "webFont": "STIX-Web"},
}


def setup(app: Sphinx) -> None:
    """Leave out the stock docstring that Python gives each field of a named tuple."""
    app.connect(
        "autodoc-skip-member",
        lambda _app, _what, _name, member, *_: "Alias for field" in str(member.__doc__) or None,
    )
