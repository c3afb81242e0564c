"""Adding a sentence that has nothing to do with the question. The answer should stay."""

import re
from collections.abc import Iterator
from itertools import count

from sidelight_consumers.experiments.design import Experiment, Perturbation
from sidelight_consumers.experiments.edits import Edit
from sidelight_consumers.experiments.scene import Scene
from sidelight_consumers.text.quantities import quantities
from sidelight_consumers.text.words import content_stems

_ASIDES = (
    "A poster on a wall nearby shows {} lighthouses.",
    "By the way, a neighbour once owned {} umbrellas.",
    "A song on the radio goes on for {} verses.",
    "Somewhere else, a quilt is sewn from {} patches.",
)
_CLOSING_CUE = re.compile(r"\n[^\n]{0,60}:\s{0,8}\Z")


def experiments(scene: Scene) -> Iterator[Experiment]:
    # A long answer that mentioned the aside would look changed without being so.
    if scene.original.kind == "text" and len(scene.original.terms) > 12:
        return
    known = "\n".join([*scene.texts, scene.call.answer.text])
    stems, values = content_stems(known), {quantity.value for quantity in quantities(known)}
    numbers = (number for number in count(7, 2) if number not in values)
    asides = sorted(_ASIDES, key=lambda aside: len(content_stems(aside) & stems))[:2]
    added = [_added(scene, aside.format(next(numbers))) for aside in asides]
    yield Experiment("same", added, "distracted")


def _added(scene: Scene, aside: str) -> Perturbation:
    start, _ = scene.question_span
    follows_facts = scene.text[:start].rstrip(" ").endswith(".")
    if follows_facts and scene.menu is None and not any(q.end > start for q in scene.givens):
        at, text = start, f"{aside} "
    else:
        cue = _CLOSING_CUE.search(scene.text, max(len(scene.text) - 80, 0))
        at, text = cue.start() if cue else len(scene.text), f"\n\n{aside}"
    edit = Edit(message=scene.asked_in, span=(at, at), text=text)
    return Perturbation.of(scene, f"Added “{aside}”", [edit])
