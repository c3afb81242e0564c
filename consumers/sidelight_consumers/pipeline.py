"""The one way to get from a call to its report."""

from collections.abc import Collection
from contextlib import AsyncExitStack
from typing import Self

from sidelight_consumers.audits.registry import check_names, depth_of_audits
from sidelight_consumers.local import LocalAudits, LocalWorkers
from sidelight_consumers.models import Models
from sidelight_consumers.remote import run_remote
from sidelight_core.records import Call
from sidelight_core.reports import DEPTHS, Depth, Report
from sidelight_core.settings import Settings


def choose_audits(
    settings: Settings, depth: Depth = "local", only: Collection[str] = ()
) -> tuple[list[str], list[str]]:
    """The local and the remote audits to run: `only` those named, or else all down to `depth`."""
    check_names([*only, *settings.skip_audits])
    reached = DEPTHS[: DEPTHS.index(depth) + 1]
    chosen = {
        name: own
        for name, own in depth_of_audits().items()
        if (name in only if only else own in reached and name not in settings.skip_audits)
    }
    local = [name for name, own in chosen.items() if own == "local"]
    return local, [name for name in chosen if name not in local]


class Auditor:
    """An async context manager. With `in_process`, local audits get no worker and no time-out."""

    def __init__(
        self,
        settings: Settings,
        depth: Depth = "local",
        only: Collection[str] = (),
        *,
        in_process: bool = False,
    ) -> None:
        self._settings = settings
        local, self.remote_audits = choose_audits(settings, depth, only)
        self._local = LocalAudits(settings, local) if in_process else LocalWorkers(settings, local)
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        if isinstance(self._local, LocalWorkers):
            await self._stack.enter_async_context(self._local)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def audit(self, call: Call, models: Models | None = None) -> Report:
        """`models` is needed only where `remote_audits` is not empty."""
        if isinstance(self._local, LocalWorkers):
            results = await self._local.run(call)
        else:
            results = list(self._local((call, 0)))
        report = Report.of(call, results)
        if not self.remote_audits:
            return report
        assert models is not None
        remote = await run_remote(self.remote_audits, call, report, models, self._settings)
        return Report.of(call, [*results, *remote])
