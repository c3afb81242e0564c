"""The word lists that are kept as data, beside the code that uses them."""

import tomllib
from importlib.resources import files
from typing import Any


def read_vocabulary(package: str) -> dict[str, Any]:
    return tomllib.loads((files(package) / "vocabulary.toml").read_text(encoding="utf-8"))


VOCABULARY = read_vocabulary("sidelight_consumers.text")
