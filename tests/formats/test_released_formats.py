"""What a release stored must open whole in every later one. The samples are never edited."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sidelight.suites.stored import Baseline, Recording
from sidelight_consumers.calibration import Calibration
from sidelight_core.broker.log_file import LogFile
from sidelight_core.records import Activity, Call
from sidelight_core.reports import AuditResult, Report
from sidelight_core.settings import Settings
from sidelight_core.store.calls import CallStore, StoredCall
from sidelight_core.store.database import Database
from sidelight_core.store.labels import PEOPLE, Label, labels_of
from sidelight_proxy.spool import Spool

FIRST = Path(__file__).with_name("first")
CALL = Call.from_bytes((FIRST / "call.json").read_bytes())


def holds(now, then):
    """Everything that was stored is still there; a later release may have added keys."""
    if isinstance(then, dict):
        return all(key == "version" or holds(now[key], item) for key, item in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def restore(name, folder):
    folder.mkdir()
    with closing(sqlite3.connect(folder / f"{name}.sqlite")) as db:
        db.executescript((FIRST / f"{name}.sql").read_text())


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (Call, "call"),
        (Report, "report"),
        (Activity, "activity"),
        (Baseline, "suite.baseline"),
        (Recording, "suite.replies"),
    ],
)
def test_a_document(kind, name):
    stored = (FIRST / f"{name}.json").read_bytes()
    assert holds(json.loads(kind.from_bytes(stored).to_bytes()), json.loads(stored))


def test_the_embedded_log_goes_on_from_its_offset(settings):
    restore("log", settings.data_dir)
    with closing(LogFile(settings.data_dir)) as log:
        [delivery], expired = log.claim("sidelight.calls", "sidelight", log.join(), 10)
    assert (Call.from_bytes(delivery.envelope.value), expired) == (CALL, 0)


def test_the_store_keeps_calls_labels_and_deletions(settings):
    restore("store", settings.data_dir)
    deleted = CALL.model_copy(update={"id": "deleted"})
    with Database.from_settings(settings) as database:
        store = CallStore(database)
        assert list(store.scan()) == [
            (CALL, Report.from_bytes((FIRST / "report.json").read_bytes()))
        ]
        assert labels_of(database, "first") == [Label("first", "hallucination", PEOPLE, True, 0.25)]
        assert store.add([StoredCall(deleted, Report.of(deleted, []))]) == []


def test_the_spool(tmp_path):
    shutil.copytree(FIRST / "spool", tmp_path / "spool")
    with closing(Spool(tmp_path / "spool", 10**6, 10**12, pytest.fail)) as spool:
        [envelope], damaged = spool.claim_oldest().read()
    assert (Call.from_bytes(envelope.value), damaged) == (CALL, 0)


def test_a_calibration():
    calibration = Calibration.load(Settings(calibration_file=FIRST / "calibration.json"))
    result = AuditResult(name="a", version="1", signal="hallucination", status="passed", score=0.3)
    assert [calibration.apply(app, result).status for app in ("shop", "other")] == [
        "flagged",
        "passed",
    ]
