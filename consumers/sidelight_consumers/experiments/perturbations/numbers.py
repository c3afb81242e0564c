"""Changing the numbers of a problem. The result should change."""

from collections.abc import Iterator
from itertools import cycle

from sidelight_consumers.experiments.design import Experiment, Perturbation
from sidelight_consumers.experiments.edits import Edit
from sidelight_consumers.experiments.scene import Scene
from sidelight_consumers.experiments.vocabulary import other_number
from sidelight_consumers.text.quantities import Quantity, quantities


def experiments(scene: Scene) -> Iterator[Experiment]:
    if scene.original.kind != "number" or scene.is_followed:
        return
    reply = scene.call.answer
    used = {quantity.value for quantity in quantities(f"{reply.reasoning}\n{reply.text}")}
    givens = [q for q in scene.givens if q.kind != "year" and _edit(scene, q, 2)]
    if not givens:
        return
    likeliest = sorted(givens, key=lambda given: (given.value not in used, given.in_words))
    # One number may be beside the point, and numbers scaled alike may cancel. So the last resort
    # changes them all, each by another factor.
    plans = [
        [(likeliest[0], 2)],
        list(zip(givens, cycle((5, 2, 3)))),
        [(likeliest[min(1, len(likeliest) - 1)], 3)],
    ]
    yield Experiment("different", [_changed(scene, plan) for plan in plans], "ignores_numbers")


def _changed(scene: Scene, plan: list[tuple[Quantity, int]]) -> Perturbation:
    edits = [edit for given, factor in plan if (edit := _edit(scene, given, factor))]
    told = ", ".join(f"{scene.text[slice(*edit.span)]} to {edit.text}" for edit in edits[:4])
    return Perturbation.of(scene, f"Changed {told}{', and more' * (len(edits) > 4)}", edits)


def _edit(scene: Scene, given: Quantity, factor: int) -> Edit | None:
    change = other_number(scene.text, given, factor)
    return Edit(message=scene.asked_in, span=change[0], text=change[1]) if change else None
