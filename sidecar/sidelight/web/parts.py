"""What the site is made of. A new page, menu entry or stylesheet is a line here."""

from pathlib import Path

from sidelight import explanation, gate_pages
from sidelight.discovery import page as features
from sidelight.gate_pages import routes as gate
from sidelight.web import api
from sidelight.web.pages import call, calls, changes, deleting, overview, review, signing_in

_HERE = Path(__file__).parent

ROUTERS = [
    api.router,
    overview.router,
    calls.router,
    call.router,
    changes.router,
    review.router,
    deleting.router,
    features.router,
    gate.router,
    signing_in.router,
]

NAVIGATION = {
    "/": "Overview",
    "/calls": "Calls",
    "/changes": "What changed",
    "/features": "Topics",
    "/review": "Review",
    "/holds": "Holds",
    "/delete": "Delete",
}

TEMPLATE_FOLDERS = [
    _HERE / "templates",
    features.TEMPLATES,
    gate_pages.TEMPLATES,
]

ASSETS = [
    *(_HERE / "static").iterdir(),
    explanation.STYLESHEET,
    features.STYLESHEET,
    gate_pages.STYLESHEET,
]
"""Each is served as `/static/NAME`, without the token."""
