"""A team's own thresholds, fitted by `sidelight calibrate`."""

from typing import Self

from sidelight_core.reports import AuditResult
from sidelight_core.settings import Settings


class Calibration:
    fingerprint: str = ""
    """Differs whenever the thresholds do; empty when there are none."""

    @classmethod
    def load(cls, settings: Settings) -> Self:
        return cls()

    def apply(self, app: str, result: AuditResult) -> AuditResult:
        return result
