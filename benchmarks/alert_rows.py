"""Labelled rows as the real local detector sees them, for the alert and estimate benchmarks."""

import asyncio
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.alert_twin import Array
from sidelight.rows import Row, read_rows
from sidelight_consumers.pipeline import Auditor
from sidelight_core.settings import Settings


class Audited(NamedTuple):
    """One entry for each row. All but `score` are 1 or 0."""

    faulty: Array
    flagged: Array
    passed: Array
    proven: Array
    score: Array
    """NaN where the row could not be checked."""

    def chances(self, true_rate: float) -> Array:
        """Each row's chance of being drawn, for traffic with this share of faulty calls."""
        faulty = self.faulty.sum()
        sound = len(self.faulty) - faulty
        return np.where(self.faulty == 1, true_rate / faulty, (1 - true_rate) / sound)


def audited_tasks(data: Path, cache: Path | None) -> dict[str, Audited]:
    """RAGTruth's three tasks. `cache` is read if it exists, and written if not."""
    if cache and cache.exists():
        with np.load(cache) as saved:
            return {task: Audited(*columns) for task, columns in saved.items()}
    tasks = asyncio.run(_audit(data / "ragtruth.jsonl"))
    if cache:
        with cache.open("wb") as file:
            np.savez(file, **tasks)
    return tasks


async def _audit(file: Path) -> dict[str, Audited]:
    found: dict[str, list[tuple[object, ...]]] = {}
    async with Auditor(Settings(), in_process=True) as auditor:
        for row in read_rows(file):
            if not isinstance(row, Row):
                raise SystemExit(f"{file}: {row}")
            report = await auditor.audit(row.call)
            signal = report.hallucination
            proven = any(
                finding.proven
                for audit in report.audits
                if audit.signal == "hallucination" and audit.status == "flagged"
                for finding in audit.findings
            )
            verdict = signal.status == "flagged", signal.status == "passed", proven, signal.score
            found.setdefault(row.fields["task"], []).append((row.fields["label"], *verdict))
    return {task: Audited(*np.array(rows, dtype=float).T) for task, rows in sorted(found.items())}
