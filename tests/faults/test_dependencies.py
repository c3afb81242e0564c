"""The database, the judge and the OTLP endpoint are down or hang, with Kafka in good health."""

import contextlib

import httpx
import pytest

from tests.faults.black_hole import BlackHole, exporting_to, judging_at
from tests.faults.rig import Rig, notices_outage, settled
from tests.support.calls import WRONG
from tests.support.postgres import Postgres


@pytest.fixture
def store():
    with Postgres() as server:
        yield server


def test_the_database_is_down_at_start_crashes_and_hangs(tmp_path, kafka_settings, store):
    with Rig(tmp_path, database_url=store.new_database(), **kafka_settings) as rig:
        store.crash()
        serve = rig.start("serve")
        for fail, recover in (
            (lambda: None, store.start),
            (store.crash, store.start),
            (store.freeze, store.thaw),
        ):
            with rig.traffic():
                fail()
                notices_outage(serve, "store")
                assert serve.get("/readyz").status_code == 200
                assert serve.metric("sidelight_records_dropped_total") == 0
                recover()
            assert rig.balance() == {}
            notices_outage(serve, "store", up=True)


def test_the_judge_and_the_collector_are_down_and_then_hang(tmp_path, kafka_settings, postgres_url):
    def verdict_of_the_judge(call_id):
        return settled(lambda: rig.report(call_id).audit("attribution"), "the judge's attempt")

    with (
        BlackHole() as judge,
        BlackHole() as collector,
        Rig(tmp_path, database_url=postgres_url, **kafka_settings) as rig,
    ):
        rig.shared |= {**judging_at(judge), "judge_random_share": 0, "judge_timeout": 3}
        serve = rig.start("serve", exporting_to(collector))
        with rig.traffic():
            assert verdict_of_the_judge(rig.call(WRONG)).status == "failed"
            judge.hang()
            collector.hang()
            assert verdict_of_the_judge(unanswered := rig.call(WRONG)).status == "failed"
            assert judge.has_a_caller()
            settled(collector.has_a_caller, "an export")
        assert rig.balance() == {}
        assert rig.report(unanswered).hallucination.status == "flagged"
        assert serve.metric("sidelight_judge_requests_total", result="no_answer") == 2
        assert serve.metric("sidelight_verdicts_total") == 2 * len(rig.sent)


def test_sigterm_while_the_database_the_judge_and_the_collector_hang(
    tmp_path, kafka_settings, store
):
    with (
        BlackHole().hang() as judge,
        BlackHole().hang() as collector,
        Rig(tmp_path, database_url=store.new_database(), **kafka_settings) as rig,
    ):
        proxy = rig.start("proxy", exporting_to(collector))
        consumer = rig.start("consume", exporting_to(collector), **judging_at(judge))
        with rig.traffic():
            rig.call(WRONG)
            settled(lambda: judge.has_a_caller() and collector.has_a_caller(), "open requests")
            store.freeze()
        with contextlib.suppress(httpx.ReadTimeout):
            httpx.get(f"{consumer.admin_url}/api/calls/{rig.sent[0]}", timeout=1)
        rig.stop(proxy, consumer)

        store.thaw()
        store.crash()
        serve = rig.start("serve", exporting_to(collector), **judging_at(judge))
        rig.call()
        rig.stop(serve)

        store.start()
        rig.start("consume")
        assert rig.balance() == {}
