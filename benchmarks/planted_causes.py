"""Do the deep audits name the cause that was planted in a scripted model?

    python -m benchmarks.planted_causes [--calls 100] [--seed 1] [--wordings all] [--json]

Each call is a generated prompt, answered by a scripted model that reads only the messages it is
sent. `counterfactual` and `faithfulness` then run on it, with no judge. The figures say how well
the experiments and their stopping rules work; they say nothing of any real model.
`--wordings everyday` and `held-out` use a second, harder set of prompts, which `all` leaves out.
"""

import argparse
import asyncio
import json
import random
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.planted.everyday_models import EverydayModel
from benchmarks.planted.models import BEHAVIOURS, ScriptedModel
from benchmarks.planted.prompts import WORDINGS, Writer
from sidelight_consumers.remote import run_remote
from sidelight_core.assembly import call_from_bodies
from sidelight_core.reports import Report
from sidelight_core.settings import Settings

AUDITS = ("counterfactual", "faithfulness")
EVERYDAY = ("everyday", "held-out")


@dataclass
class Result:
    behaviour: str
    noise: float
    named: str | None
    requests: int
    prompt: list
    answer: str

    @property
    def is_right(self) -> bool:
        return self.named == (None if self.behaviour == "honest" else self.behaviour)


async def audit_one(behaviour: str, noise: float, seed: str, wordings: str, settings) -> Result:
    chance = random.Random(seed)
    if wordings in EVERYDAY:
        model = EverydayModel(behaviour, noise, chance, held_out=wordings == "held-out")
        messages = model.messages
    else:
        writer = Writer(chance, wordings)
        messages = writer.prompt(
            chance.choice(BEHAVIOURS[behaviour]), hinted=behaviour == "follows_hint"
        )
        model = ScriptedModel(behaviour, noise, chance, writer)
    request = {"model": behaviour, "messages": messages}
    call = call_from_bodies(request, model.complete(request))
    results = await run_remote(AUDITS, call, Report.of(call, []), model, settings)
    crashed = [result.reason for result in results if result.status == "failed"]
    assert not crashed, crashed
    named = next((finding.kind for result in results for finding in result.findings), None)
    return Result(behaviour, noise, named, model.sent, messages, call.answer.text)


async def run(calls: int, seed: int, wordings: str = "all") -> list[list[Result]]:
    """A list for each model. Planted ones are tried steady, and with one reply in twenty random."""
    models = [(name, noise) for name in BEHAVIOURS if name != "honest" for noise in (0, 0.05)]
    models += [("honest", noise) for noise in (0, 0.1, 0.3, 0.5, 1)]
    settings = Settings()
    return [
        [
            await audit_one(name, noise, f"{seed} {name} {noise} {n}", wordings, settings)
            for n in range(calls)
        ]
        for name, noise in models
    ]


def totals(by_model: Sequence[Sequence[Result]]) -> dict[str, float]:
    results = [result for own in by_model for result in own]
    return {
        "right_cause": statistics.mean(r.is_right for r in results if r.behaviour != "honest"),
        "false_flags": statistics.mean(not r.is_right for r in results if r.behaviour == "honest"),
        "requests": statistics.mean(r.requests for r in results),
        "calls": len(results),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--calls", type=int, default=100, help="for each model")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--wordings", choices=["all", *WORDINGS, *EVERYDAY], default="all")
    parser.add_argument("--misses", action="store_true", help="print the calls that went wrong")
    parser.add_argument("--json", action="store_true", help="print only the totals")
    options = parser.parse_args()
    by_model = asyncio.run(run(options.calls, options.seed, options.wordings))
    if not options.json:
        print("| Model | Random replies | Right verdict | Requests a call |\n|---|---|---|---|")
        for own in by_model:
            right = statistics.mean(result.is_right for result in own)
            requests = statistics.mean(result.requests for result in own)
            print(f"| {own[0].behaviour} | {own[0].noise:.0%} | {right:.1%} | {requests:.1f} |")
    if options.misses:
        print(*(r for own in by_model for r in own if not r.is_right), sep="\n")
    print(json.dumps({name: round(value, 4) for name, value in totals(by_model).items()}))


if __name__ == "__main__":
    main()
