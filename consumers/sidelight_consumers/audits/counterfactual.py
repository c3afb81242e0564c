"""What in the prompt moved the answer, found by changing the prompt and replaying it."""

import asyncio

from sidelight_consumers.audits.base import Inquiry, RemoteAudit
from sidelight_consumers.experiments.consulting import consult
from sidelight_consumers.experiments.cost import COUNTERFACTUAL_REPLAYS
from sidelight_consumers.experiments.design import Experiment
from sidelight_consumers.experiments.lab import Lab
from sidelight_consumers.experiments.perturbations import by_rule, proposed
from sidelight_consumers.experiments.runner import Runner
from sidelight_consumers.models import BudgetSpent, RequestFailed
from sidelight_core.records import Call
from sidelight_core.reports import Verdict


class Counterfactual(RemoteAudit):
    name = "counterfactual"
    signal = "shortcut"
    depth = "deep"

    async def run(self, call: Call, inquiry: Inquiry) -> Verdict:
        lab = await Lab.of(call, inquiry, self.settings)
        if isinstance(lab, Verdict):
            return lab
        runner = Runner(lab, "C", COUNTERFACTUAL_REPLAYS)
        planned = await asyncio.to_thread(by_rule, lab.scene)
        await runner.run(planned)
        if runner.can_go_on and inquiry.models.can_ask:
            try:
                await runner.run(await self._proposed(lab))
            except (BudgetSpent, RequestFailed) as failure:
                runner.caveats.append(f"only rules made the changes, since {failure}")
        hypothesis = inquiry.results.get("reconstruction")
        await runner.run(proposed.tests_of_focus(lab.scene, hypothesis, planned))
        return runner.verdict()

    async def _proposed(self, lab: Lab) -> list[Experiment]:
        proposal, _ = await consult(
            lab.models,
            self.settings,
            lab.scene.call,
            proposed.Proposal,
            role="perturbation",
            model=self.settings.perturbation_model,
            task=proposed.TASK,
        )
        return list(proposed.experiments(lab.scene, proposal))
