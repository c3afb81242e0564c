"""The geometry of a trend chart, in percent of its width and height, so that it fits any screen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import median
from typing import NamedTuple

from sidelight.web.formats import clock

_TICKS = 4
_ROUND_STEPS = (60 * 15, 3600, 2 * 3600, 6 * 3600, 2 * 86_400, 7 * 86_400, 14 * 86_400)


class Reading(NamedTuple):
    since: int
    until: int
    value: float | None
    """None leaves a gap: nothing was measured, which is not the same as zero."""
    description: str
    link: str
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Chart:
    readings: Sequence[Reading]
    top: float

    @staticmethod
    def fitting(readings: Sequence[Reading], least: float, most: float = math.inf) -> "Chart":
        """Its top is round, and so is half of it. The wider intervals may run off it."""
        usual = median([reading.interval[1] for reading in readings if reading.interval] or [0])
        highest = max(least, usual * 1.2, *((reading.value or 0) * 1.05 for reading in readings))
        power = 10 ** math.floor(math.log10(highest))
        top = next(n * power for n in (1, 2, 4, 6, 8, 10) if n * power >= highest)
        return Chart(readings, min(top, most))

    @property
    def slot(self) -> float:
        """The width of one reading."""
        return 100 / len(self.readings)

    def x(self, moment: float) -> float:
        start, end = self.readings[0].since, self.readings[-1].until
        return round(100 * (moment - start) / (end - start), 2)

    def middle(self, reading: Reading) -> float:
        return self.x((reading.since + reading.until) / 2)

    def y(self, value: float) -> float:
        return round(100 * (1 - min(value / self.top, 1)), 2)

    @property
    def lines(self) -> list[str]:
        runs = groupby(self.readings, lambda reading: reading.value is not None)
        return [
            " ".join(f"{self.middle(r)},{self.y(r.value or 0)}" for r in run)
            for measured, run in runs
            if measured
        ]

    @property
    def ticks(self) -> list[tuple[float, str]]:
        start, end = self.readings[0].since, self.readings[-1].until
        step = next(step for step in _ROUND_STEPS if (end - start) / step <= _TICKS + 0.5)
        pattern = "%H:%M" if step < 86_400 else "%b %d"
        moments = range(math.ceil(start / step) * step, end, step)
        return [(self.x(at), clock(at, pattern)) for at in moments if 4 < self.x(at) < 96]
