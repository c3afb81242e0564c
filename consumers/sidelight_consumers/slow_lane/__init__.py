"""The slow lane: spending the day's background budget on calls that are already stored.

`picking` chooses calls as they arrive, at random or because they look bad, and `shares` divides
the budget between those and the deep audits. `lane` takes jobs from the store's queue as the
budget and the app allow, and `settling` writes what came of each into its report.
"""

from sidelight_consumers.slow_lane.lane import SlowLane

__all__ = ["SlowLane"]
