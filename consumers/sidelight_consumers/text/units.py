"""Units of measure, and how one converts to another."""

from fractions import Fraction
from typing import NamedTuple

from sidelight_consumers.text.vocabulary import VOCABULARY


class Unit(NamedTuple):
    name: str
    dimension: str
    size: Fraction


UNITS: dict[str, Unit] = {
    spelling.replace("-", " "): Unit(listed.split()[1], dimension, Fraction(listed.split()[0]))
    for dimension, units in VOCABULARY["units"].items()
    for listed in units
    for spelling in listed.split()[1:]
}
"""By every spelling, in lower case."""

_SAME_WORD = ({"degree", "celsius"}, {"degree", "fahrenheit"}, {"pound", "sterling"})


def convert(value: Fraction, source: str, target: str) -> Fraction | None:
    """`value` in the unit `target`, or None where there is no fixed rate between the two."""
    if source == target or {source, target} in _SAME_WORD:
        return value
    if (source, target) == ("celsius", "fahrenheit"):
        return value * 9 / 5 + 32
    if (source, target) == ("fahrenheit", "celsius"):
        return (value - 32) * 5 / 9
    old, new = UNITS[source], UNITS[target]
    if old.dimension != new.dimension or old.dimension == "money":
        return None
    return value * old.size / new.size
