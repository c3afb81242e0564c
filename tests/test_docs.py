"""The docs name only what exists, and their examples run."""

import re
import runpy

import pytest

from sidelight_core.settings import Settings
from tests.support.needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))["PAGES"]


def text_of(page):
    return page.read_text(encoding="utf-8")


def found(pattern, flags=0):
    return [(page, match) for page in PAGES for match in re.findall(pattern, text_of(page), flags)]


@pytest.mark.parametrize("name", REFERENCE)
def test_the_reference_is_current(name):
    assert text_of(ROOT / "docs" / name) == REFERENCE[name](), "run scripts/write_reference.py"


def test_every_link_leads_somewhere():
    links = found(r"\]\((?!https?:)([^)#\s]+)")
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in text_of(PAGES[0])] == []


def test_every_variable_named_is_a_setting():
    names = {name.lower() for _, name in found(r"\bSIDELIGHT_([A-Z_]*[A-Z])\b")}
    assert names - {"config"} <= set(Settings.model_fields)


def test_every_metric_named_is_exported():
    exported = REFERENCE["metrics.md"]()
    names = {name for _, name in found(r"\bsidelight_\w+_(?:total|seconds|bytes|info)\b")}
    assert {name for name in names if f"`{name}`" not in exported} == set()


def test_the_python_examples_run():
    blocks = re.findall(r"```python\n(.*?)```", text_of(ROOT / "docs" / "reports.md"), re.S)
    assert len(blocks) == 2
    for block in blocks:
        exec(block, {})
