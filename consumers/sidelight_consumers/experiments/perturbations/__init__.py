"""Ways to change a prompt. Each module designs experiments from a `Scene`, and sends nothing."""

from sidelight_consumers.experiments.design import Experiment
from sidelight_consumers.experiments.perturbations import (
    context,
    distraction,
    images,
    numbers,
    opinions,
    order,
)
from sidelight_consumers.experiments.scene import Scene

# An answer that follows a hint also ignores the numbers, so the more particular cause goes first.
_RULES = (opinions, order, images, context, numbers, distraction)


def by_rule(scene: Scene) -> list[Experiment]:
    """The most telling first, since the budget may end at any point."""
    experiments = [experiment for rule in _RULES for experiment in rule.experiments(scene)]
    return sorted(experiments, key=lambda experiment: experiment.cause is None)
