"""Reading the JSON that models and servers really send into values every encoder accepts."""

import json
import math
import re
from typing import Any

MAX_NESTING = 100

_SURROGATE = re.compile("[\ud800-\udfff]")
_LARGEST_INTEGER = 2**63


class TooDeep(ValueError):
    """The document nests deeper than `MAX_NESTING`."""

    def __init__(self) -> None:
        super().__init__(f"JSON nested deeper than {MAX_NESTING} levels")


def loads(document: str | bytes) -> Any:
    """Parse leniently and `clean` the result. Raises ValueError for what is not JSON."""
    try:
        return clean(json.loads(document, strict=False))
    except RecursionError:
        raise TooDeep from None


def clean(value: Any, depth: int = 0) -> Any:
    """Replace lone surrogates one for one, NaN and infinities by null, huge integers by text."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, int):
        return value if abs(value) < _LARGEST_INTEGER else str(value)
    if depth >= MAX_NESTING:
        raise TooDeep
    if isinstance(value, dict):
        return {clean(key): clean(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [clean(item, depth + 1) for item in value]
    return value
