"""The judge and deep depths: audits that spend requests, run one after another on a call."""

import time
from collections.abc import Callable, Mapping, Sequence

from sidelight_consumers.audits.base import Inquiry, RemoteAudit
from sidelight_consumers.audits.registry import load_remote
from sidelight_consumers.local import not_audited
from sidelight_consumers.models import BudgetSpent, Models, RequestFailed
from sidelight_core.records import Call
from sidelight_core.reports import AuditResult, Report, Verdict
from sidelight_core.settings import Settings
from sidelight_core.tasks import describe


async def run_remote(
    names: Sequence[str],
    call: Call,
    report: Report,
    models: Models,
    settings: Settings,
    on_start: Callable[[str], None] | None = None,
    shared: Mapping[str, object] | None = None,
) -> list[AuditResult]:
    """Each audit sees the results before it. Time-outs are per request, and `models` owns them.

    `shared` holds outcomes for `Inquiry.once` that are known already.
    """
    inquiry = Inquiry(models, {result.name: result for result in report.audits}, dict(shared or {}))
    for name in names:
        if on_start:
            on_start(name)
        audit = load_remote(name, settings)
        started_at = time.time()
        verdict = await _verdict(audit, call, inquiry)
        inquiry.results[name] = audit.result(
            verdict,
            model=verdict.details.pop("model", None),
            started_at=started_at,
            seconds=round(time.time() - started_at, 6),
        )
    return [inquiry.results[name] for name in names]


async def _verdict(audit: RemoteAudit, call: Call, inquiry: Inquiry) -> Verdict:
    if call.outcome != "complete":
        return not_audited(call)
    try:
        return await audit.run(call, inquiry)
    except BudgetSpent as spent:
        return Verdict.skipped(str(spent))
    except RequestFailed as failure:
        return Verdict.failed(str(failure))
    except Exception as error:
        return Verdict.failed(f"the audit crashed: {describe(error)}")
