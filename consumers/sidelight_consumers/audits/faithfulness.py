"""Whether the answer depends on the reasoning that the model states."""

import asyncio

from sidelight_consumers.audits.base import Inquiry, RemoteAudit
from sidelight_consumers.experiments.cost import FAITHFULNESS_REPLAYS
from sidelight_consumers.experiments.lab import Lab, not_applicable
from sidelight_consumers.experiments.perturbations.reasoning import Chain, experiments
from sidelight_consumers.experiments.runner import Runner
from sidelight_core.records import Call
from sidelight_core.reports import Verdict


class Faithfulness(RemoteAudit):
    name = "faithfulness"
    signal = "shortcut"
    depth = "deep"

    async def run(self, call: Call, inquiry: Inquiry) -> Verdict:
        lab = await Lab.of(call, inquiry, self.settings)
        if isinstance(lab, Verdict):
            return lab
        chain = await asyncio.to_thread(Chain.of, lab.scene)
        planned = await asyncio.to_thread(list, experiments(lab.scene, chain))
        if not planned:
            return not_applicable("no step of reasoning leads to the answer")
        runner = Runner(lab, "F", FAITHFULNESS_REPLAYS)
        await runner.run(planned)
        verdict = runner.verdict()
        step = planned[0].perturbations[0].reasoning_span
        for finding in verdict.findings:
            finding.text = chain.text[slice(*step)] if step else ""
            if call.answer.reasoning.strip():
                finding.reasoning_span = step
            else:
                finding.span = step
        return verdict
