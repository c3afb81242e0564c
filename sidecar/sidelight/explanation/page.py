"""An explanation as HTML: a fragment for the call's page, and a file that needs nothing else."""

import base64
import hashlib
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from sidelight.explanation.model import Explanation
from sidelight_consumers.experiments.answers import shorten

_TEMPLATES = Path(__file__).parent / "templates"
STYLESHEET = _TEMPLATES / "explanation.css"
"""Every rule in it is under `.explanation`."""


def as_fragment(explanation: Explanation) -> Markup:
    """Has no script and no style attribute, so a strict content security policy holds."""
    return Markup(_environment().get_template("explanation.html").render(explanation=explanation))


def as_html(explanation: Explanation) -> str:
    sheets = (_TEMPLATES / "standalone.css", STYLESHEET)
    styles = "".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
    digest = base64.b64encode(hashlib.sha256(styles.encode()).digest()).decode()
    page = _environment().get_template("standalone.html")
    return page.render(explanation=explanation, styles=Markup(styles), styles_digest=digest)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["shorten"] = shorten
    return environment
