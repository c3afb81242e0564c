"""A proxy and a consumer on PostgreSQL, while their Kafka is away in every way."""

import shutil

import pytest

from tests.faults.rig import Rig, notices_outage, settled
from tests.support.kafka import Kafka


@pytest.fixture(scope="module")
def rig(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("kafka-outages")
    kafka = Kafka(folder)
    settings = {"kafka_bootstrap": kafka.bootstrap, "topic_partitions": 3}
    with Rig(folder, database_url=postgres.new_database(), **settings) as rig:
        rig.callback(kafka.close)
        rig.kafka = kafka
        yield rig


@pytest.fixture
def consumer(rig):
    """Of a rig in good health, whichever test ran before."""
    if not rig.kafka.running:
        rig.kafka.start()
    rig.kafka.thaw()
    if rig.proxy not in rig.live:
        rig.start("proxy")
    consumer = next((p for p in rig.live if p is not rig.proxy), None) or rig.start("consume")
    rig.call()
    assert rig.balance() == {}
    return consumer


def rides_out(rig, consumer):
    for process in (rig.proxy, consumer):
        notices_outage(process, "broker")
        assert process.get("/readyz").status_code == 200
    settled(lambda: rig.proxy.metric("sidelight_spool_bytes"), "records in the spool")


def test_kafka_is_down_at_start(rig):
    _, consumer = rig.start("proxy"), rig.start("consume")
    with rig.traffic():
        rides_out(rig, consumer)
        rig.kafka.start()
    assert rig.balance() == {}
    assert rig.total("sidelight_reports_total") == len(rig.sent)
    settled(lambda: not rig.proxy.metric("sidelight_spool_bytes"), "an empty spool")


def test_kafka_is_frozen(rig, consumer):
    with rig.traffic():
        rig.kafka.freeze()
        rides_out(rig, consumer)
        rig.kafka.thaw()
    assert rig.balance() == {}
    for process in (rig.proxy, consumer):
        notices_outage(process, "broker", up=True)


def test_kafka_is_killed_and_restarted(rig, consumer):
    with rig.traffic():
        rig.kafka.kill()
        rides_out(rig, consumer)
        rig.kafka.start()
    assert rig.balance() == {}


def test_sigterm_while_kafka_is_frozen_and_then_down(rig, consumer):
    with rig.traffic():
        rig.kafka.freeze()
    rig.stop(rig.proxy, consumer)
    rig.kafka.kill()
    serve = rig.start("serve")
    rig.call()
    rig.stop(serve)
    rig.kafka.start()
    rig.start("proxy")
    rig.start("consume")
    assert rig.balance() == {}


def test_kafka_comes_back_without_its_topics(rig, consumer):
    rig.kafka.kill()
    shutil.rmtree(rig.kafka.data)
    rig.kafka.format()
    rig.kafka.start()
    earlier = len(rig.sent)
    with rig.traffic():
        rig.report(rig.sent[earlier])
    settled(lambda: rig.stored() == set(rig.sent), "every report")
    assert rig.total("sidelight_records_dropped_total") == 0
