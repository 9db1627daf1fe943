"""Sphinx's settings for the manual's site, which `make docs` builds."""

import sys
from pathlib import Path

import reverie_brian

sys.path.insert(0, str(Path(__file__).parent / "extensions"))

project = "reverie_brian"
release = reverie_brian.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "generated_pages",
    "mathml",
]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 6
smartquotes_action = "De"  # dashes and ellipses only: quotes often hold a value to type

default_role = "code"
autodoc_typehints = "none"  # the docstrings give the types, with their units
autodoc_preserve_defaults = True  # 10 * ms, as it is written
autodoc_inherit_docstrings = False
autosummary_generate = False
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_param = False  # so that arguments with one description are listed together
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = project
html_static_path = ["static"]
html_css_files = ["site.css"]
html_math_renderer = "mathml"
html_copy_source = False
html_show_copyright = False
