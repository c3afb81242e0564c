"""What offers hypotheses, and reads prompts in their light."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from sidelight_consumers.features.explain.study import Mark, Part
from sidelight_consumers.features.explain.trials import Hypothesis, Score, Trial

RIVALS = 3


class Reading(NamedTuple):
    """What one hypothesis implies, to a reader who sees no activations."""

    prompts: list[bool]
    marks: list[bool]
    coherence: float | None


class Proposer(Protocol):
    """The coroutines raise `search.Halt` when they cannot go on."""

    name: str

    def panel(self, part: Part) -> Part:
        """As much of `part` as it can read at once."""

    async def propose(self) -> list[Hypothesis]: ...

    async def revise(self, wanted: Sequence[tuple[Trial, Score]]) -> list[Hypothesis | None]: ...

    async def read(
        self, hypotheses: Sequence[Hypothesis], texts: Sequence[str], marks: Sequence[Mark]
    ) -> list[Reading]: ...
