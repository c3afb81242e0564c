"""An investigation as one HTML file that runs no script and loads nothing."""

import base64
import hashlib
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from sidelight.discovery import wording
from sidelight.discovery.investigation import Investigation
from sidelight_consumers.features.explain.trials import NEEDS

_TEMPLATES = Path(__file__).parent / "templates"


def as_html(investigation: Investigation) -> str:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    sheets = (_TEMPLATES / name for name in ("report.css", "features.css"))
    styles = "".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
    return environment.get_template("features_report.html").render(
        investigation=investigation,
        wording=wording,
        needs=NEEDS,
        styles=Markup(styles),
        styles_digest=base64.b64encode(hashlib.sha256(styles.encode()).digest()).decode(),
    )
