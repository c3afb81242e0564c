"""Running the judge and deep audits that a stored call lacks, and storing what they find."""

from collections.abc import Sequence

from sidelight.notices import announcement, notice
from sidelight_consumers.audits.registry import BUILT_IN
from sidelight_consumers.experiments.cost import most_requests
from sidelight_consumers.pipeline import choose_audits
from sidelight_consumers.remote import run_remote
from sidelight_consumers.spending import by_hand
from sidelight_core.errors import SidelightError
from sidelight_core.reports import AuditResult, Report
from sidelight_core.settings import Settings
from sidelight_core.store.calls import CallStore, StoredCall
from sidelight_core.store.database import Database

_REPLAYING = ("counterfactual", "faithfulness", "consistency")
# Audits that share requests run together. Each stage is stored as it ends, in case of Ctrl-C.
_STAGES = (BUILT_IN["judge"], ("reconstruction",), _REPLAYING, ("contrast",), ("synthesis",))


def stored_call(database: Database, call_id: str) -> StoredCall:
    if (stored := CallStore(database).get(call_id)) is None:
        raise SidelightError(f"there is no call {call_id!r} in the store ({database.location})")
    return stored


async def deepen(settings: Settings, call_id: str, limit: int | None, fresh: bool) -> StoredCall:
    with Database.from_settings(settings) as database:
        call, report = await database.run(stored_call, database, call_id)
        if limit == 0 or call.outcome != "complete":
            return StoredCall(call, report)
        async with by_hand(settings, limit=limit, on_wait=notice) as models:
            if not (models.can_ask or models.can_replay):
                notice("Showing what is stored. For experiments, set SIDELIGHT_JUDGE_KEY.")
                return StoredCall(call, report)
            wanted = [
                name
                for name in choose_audits(settings, "deep")[1]
                if (models.can_replay if name in _REPLAYING else models.can_ask)
                and (fresh or not _is_settled(report.audit(name)))
            ]
            # New evidence needs a new synthesis; with no judge, that costs nothing.
            renews = "synthesis" not in settings.skip_audits
            if wanted:
                most = most_requests({*wanted, "synthesis"}) + (wanted[0] in BUILT_IN["judge"])
                most = most if limit is None else min(most, limit)
                notice(announcement(most, await models.remaining()))
            first_revision = report.revision
            for stage in _STAGES:
                if renews and report.revision > first_revision:
                    wanted.append("synthesis")
                names = [name for name in stage if name in wanted]
                results = await run_remote(names, call, report, models, settings, _say_running)
                if news := [r for r in results if _is_news(r, report.audit(r.name))]:
                    report = await database.run(_revise, database, call_id, news)
            notice(f"Requests used: {models.sent}.")
    return StoredCall(call, report)


def _say_running(name: str) -> None:
    notice(f"Running {name}…")


def _is_settled(result: AuditResult | None) -> bool:
    if result is not None and result.name == "synthesis":
        return result.model is not None
    return result is not None and result.status in ("passed", "flagged")


def _is_news(result: AuditResult, earlier: AuditResult | None) -> bool:
    """A verdict that was paid for is never replaced by the lack of one."""
    if result.status in ("passed", "flagged") or earlier is None:
        return True
    return not _is_settled(earlier) and result.reason != earlier.reason


def _revise(database: Database, call_id: str, results: Sequence[AuditResult]) -> Report:
    report = CallStore(database).revise(call_id, lambda earlier: earlier.revised(results))
    if report is None:
        raise SidelightError(f"the call {call_id!r} was deleted meanwhile")
    return report
