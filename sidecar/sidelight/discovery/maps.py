"""A map of prompts, ready for the template that draws it as SVG."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from sidelight_core.store.discoveries import Point

WIDTH, HEIGHT, _MARGIN = 800, 440, 24
_COLOURS, _MOST_LABELS = 8, 40


class Dot(NamedTuple):
    call_id: str
    x: int
    y: int
    flagged: bool


class Region(NamedTuple):
    number: int
    """The cluster's, from 1."""
    colour: str
    dots: list[Dot]
    label_at: tuple[int, int] | None


@dataclass(frozen=True)
class Map:
    regions: list[Region]
    width: int = WIDTH
    height: int = HEIGHT

    @staticmethod
    def of(points: Sequence[Point], notable: Collection[int]) -> "Map":
        """If any clusters are `notable`, only they get a colour."""
        dots = defaultdict(list)
        for point in points:
            x = round(_MARGIN + point.x * (WIDTH - 2 * _MARGIN))
            y = round(_MARGIN + point.y * (HEIGHT - 2 * _MARGIN))
            dots[point.cluster].append(Dot(point.call_id, x, y, point.flagged))
        regions = []
        # The first cluster matters most, so it is drawn last, on top.
        for cluster, own in sorted(dots.items(), reverse=True):
            colour = f"c{cluster % _COLOURS}" if cluster in notable or not notable else "plain"
            middle = round(median(d.x for d in own)), round(median(d.y for d in own))
            regions.append(
                Region(cluster + 1, colour, own, middle if cluster < _MOST_LABELS else None)
            )
        return Map(regions)
