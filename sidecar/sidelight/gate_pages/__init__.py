"""The gate for people: a proof on its call's page, what-if, and the holds that wait for them."""

from pathlib import Path

TEMPLATES = Path(__file__).parent / "templates"
STYLESHEET = TEMPLATES / "gate.css"
