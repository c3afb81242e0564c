"""What a test does when something it needs is not installed."""

import importlib
import json
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LABELLED_DATA = Path(os.environ.get("LABELLED_DATA") or ROOT.parent / "shared" / "data")
TOOLS = Path(os.environ.get("TEST_TOOLS") or Path.home() / ".cache" / "sidelight-tests")
"""Large tools that the tests download, outside the checkout."""


def missing(what, remedy):
    """Skip on a user's machine; fail in CI, which installs everything."""
    message = f"{what} is not installed: {remedy}"
    if os.environ.get("CI"):
        pytest.fail(message, pytrace=False)
    pytest.skip(message, allow_module_level=True)


def program(name, remedy):
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin", str(TOOLS / "bin")])
    return shutil.which(name, path=path) or missing(name, remedy)


def library(name, extra):
    try:
        return importlib.import_module(name)
    except ImportError:
        missing(name, f'pip install ".[{extra}]"')


def labelled_rows(name):
    """A public data set, which is not part of the project."""
    file = LABELLED_DATA / f"{name}.jsonl"
    if not file.exists():
        pytest.skip(f"{file.name} is absent: set LABELLED_DATA to the folder that holds it")
    with file.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
