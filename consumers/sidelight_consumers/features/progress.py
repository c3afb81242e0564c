"""How long work tells of its progress, without knowing who watches."""

from collections.abc import Callable

Advance = Callable[[int], None]
Progress = Callable[[str, int], Advance]
"""Opens a stage, given its name and size. What it returns hears how much more is done."""


def unwatched(stage: str, total: int) -> Advance:
    return lambda done: None
