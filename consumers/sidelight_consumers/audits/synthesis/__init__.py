"""The deep report, in five parts.

`plain` writes it from the evidence alone. A judge may then add its reading, of which `checking`
keeps only what the evidence bears out. The evidence's own statements are never replaced.
"""

from typing import Any

from sidelight_consumers.audits.base import Inquiry, RemoteAudit
from sidelight_consumers.audits.synthesis.checking import TASK, Checker, Draft
from sidelight_consumers.audits.synthesis.dossier import Dossier
from sidelight_consumers.audits.synthesis.plain import plain_sections
from sidelight_consumers.experiments.consulting import consult
from sidelight_consumers.models import BudgetSpent, RequestFailed
from sidelight_core.records import Call
from sidelight_core.reports import AuditResult, Verdict


class Synthesis(RemoteAudit):
    name = "synthesis"
    depth = "deep"

    async def run(self, call: Call, inquiry: Inquiry) -> Verdict:
        dossier = Dossier(call, inquiry.results)
        sections = plain_sections(dossier)
        reason, model, dropped = "written from the evidence alone", None, 0
        sent_before = inquiry.models.sent
        if inquiry.models.can_ask:
            try:
                draft, model = await consult(
                    inquiry.models,
                    self.settings,
                    call,
                    Draft,
                    role=self.name,
                    model=self.settings.synthesis_model,
                    task=TASK,
                    more=[("evidence", dossier.written_out())],
                )
            except (BudgetSpent, RequestFailed) as failure:
                reason += f", since {failure}"
            else:
                dropped = Checker(dossier).add_sound_statements(draft, sections)
                reason = f"written with a judge, of whose statements {dropped} failed the checks"
        details = {
            "sections": [section.model_dump() for section in sections],
            "quotes_dropped": dropped,
            "model": model,
            "requests": inquiry.models.sent - sent_before,
        }
        return Verdict(status="passed", reason=reason, details=details)

    def result(self, verdict: Verdict, **more: Any) -> AuditResult:
        return super().result(verdict, basis="opinion" if more.get("model") else "evidence", **more)
