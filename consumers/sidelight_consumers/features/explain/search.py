"""Refining competing hypotheses, each at its weakest score, and concluding."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from pydantic import BaseModel

from sidelight_consumers.features.explain.trials import Guesses, Score, Scores, Trial

RELATED = 0.3
"""The likeness from which two sets of prompts count as one subject."""
MAX_ROUNDS = 24
_LEAST_GAIN = 0.005
_ABOUT_EQUAL = 0.6
"""Two senses of equal weight can differ this much in a few dozen prompts."""
_LEAST_F1 = 0.4
"""What calling every prompt active would score."""
_LARGEST_P = 0.05

Verdict = Literal["explained", "polysemantic", "unexplained"]


class Step(BaseModel):
    round: int
    rival: int
    aimed_at: Score | None
    """The score that this revision was to mend; None for a first guess."""
    trial: Trial | None
    """None where the proposer had nothing to offer."""
    scores: Scores | None
    kept: bool


class Review(BaseModel):
    """The last measurement, of the first guess and then of each rival's best."""

    fresh: list[Guesses] | None
    """Detection on prompts that nothing was proposed from or chosen on."""
    likeness: list[list[float]]
    """Between the active prompts that each two rivals account for."""


class Account(BaseModel):
    hypothesis: str
    scores: Scores
    support: float
    fresh_f1: float | None


class Conclusion(BaseModel):
    verdict: Verdict
    accounts: list[Account]
    """Best first. Several, if the feature is polysemantic."""
    first_guess: Account
    stopped: str


class Halt(Exception):
    """No more can be tested. The message says why."""


class Lab(Protocol):
    async def first_guesses(self) -> list[Trial]:
        """At least one, the proposer's favourite first."""

    async def revisions(self, wanted: Sequence[tuple[Trial, Score]]) -> list[Trial | None]:
        """Raises `Halt`."""

    async def review(self, first: Trial, rivals: Sequence[Trial]) -> Review: ...


@dataclass(frozen=True)
class Search:
    steps: list[Step]
    review: Review
    conclusion: Conclusion


@dataclass
class _Rival:
    number: int
    best: Trial
    tried: set[Score] = field(default_factory=set)

    @property
    def weakest(self) -> Score | None:
        """Among the scores that can rise, and that no revision of `best` has failed to mend."""
        grades = {s: g for s, g in self.best.grades.items() if g < 1 and s not in self.tried}
        return min(grades, key=grades.__getitem__, default=None)


async def search(lab: Lab) -> Search:
    rivals = [_Rival(*numbered) for numbered in enumerate(await lab.first_guesses())]
    first = rivals[0].best
    steps = [
        Step(round=0, rival=r.number, aimed_at=None, trial=r.best, scores=r.best.scores, kept=True)
        for r in rivals
    ]
    try:
        stopped = await _refine(lab, rivals, steps)
    except Halt as halt:
        stopped = str(halt)
    finalists = [rival.best for rival in rivals]
    review = await lab.review(first, finalists)
    return Search(steps, review, _conclude(first, finalists, review, stopped))


async def _refine(lab: Lab, rivals: list[_Rival], steps: list[Step]) -> str:
    for number in range(1, MAX_ROUNDS + 1):
        wanted = [(rival, score) for rival in rivals if (score := rival.weakest)]
        if not wanted:
            return "nothing improved"
        trials = await lab.revisions([(rival.best, score) for rival, score in wanted])
        for (rival, score), trial in zip(wanted, trials, strict=True):
            rival.tried.add(score)
            if trial and _improves(trial, rival.best):
                rival.best, rival.tried = trial, set()
            step = Step(
                round=number,
                rival=rival.number,
                aimed_at=score,
                trial=trial,
                scores=trial.scores if trial else None,
                kept=rival.best is trial,
            )
            steps.append(step)
    return f"the limit of {MAX_ROUNDS} rounds was reached"


def _conclude(first: Trial, rivals: list[Trial], review: Review, stopped: str) -> Conclusion:
    merits = [(_holds(trial), trial.support) for trial in rivals]
    best, *others = sorted(range(len(rivals)), key=merits.__getitem__, reverse=True)
    senses = [best]
    for number in others:
        equal = rivals[number].support >= _ABOUT_EQUAL * rivals[best].support
        distinct = all(review.likeness[number][sense] < RELATED for sense in senses)
        if equal and distinct and _holds(rivals[number]):
            senses.append(number)
    accounts = [
        Account(
            hypothesis=trial.hypothesis.text,
            scores=trial.scores,
            support=trial.support,
            fresh_f1=review.fresh[place].f1() if review.fresh else None,
        )
        for place, trial in enumerate([first, *rivals])
    ]
    verdict: Verdict = "polysemantic" if len(senses) > 1 else "explained"
    fresh = [accounts[1 + number].fresh_f1 for number in senses]
    if not (_holds(rivals[best]) and any(f1 is None or f1 > _LEAST_F1 for f1 in fresh)):
        verdict, senses = "unexplained", [best]
    return Conclusion(
        verdict=verdict,
        accounts=[accounts[1 + number] for number in senses],
        first_guess=accounts[0],
        stopped=stopped,
    )


def _improves(trial: Trial, best: Trial) -> bool:
    """Narrowing to the easiest prompts raises most scores, so detection may not fall."""
    return (
        trial.support > best.support + _LEAST_GAIN and trial.detection.f1() >= best.detection.f1()
    )


def _holds(trial: Trial) -> bool:
    return trial.detection.f1() > _LEAST_F1 and (trial.scores["p_value"] or 0) <= _LARGEST_P
