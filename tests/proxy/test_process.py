"""`sidelight proxy` under signals, with a real Kafka that is down, frozen and back."""

import asyncio

import httpx

from sidelight_core.broker.connect import open_broker
from sidelight_core.settings import Settings
from tests.proxy.rig import QUESTION, spooled
from tests.support.kafka import Kafka
from tests.support.network import accepts, closed_port, wait_for
from tests.support.processes import Sidelight
from tests.support.upstream import deltas


def call(proxy, count):
    with httpx.Client(base_url=proxy.base_url, timeout=60, verify=False) as client:
        replies = [client.post("/chat/completions", json=QUESTION) for _ in range(count)]
    return {reply.raise_for_status().headers["x-sidelight-call-id"] for reply in replies}


async def keys_on_topic(settings, count):
    broker, keys = open_broker(settings), set()
    subscription = broker.subscribe("calls", "test")
    while len(keys) < count:
        keys |= {delivery.envelope.key for delivery in await subscription.poll(100, 1)}
    await subscription.close()
    await broker.close()
    return keys


def test_records_outlive_kafka_being_down_or_frozen_and_a_killed_proxy(tmp_path, upstream):
    (tmp_path / "kafka").mkdir()
    with Kafka(tmp_path / "kafka") as kafka:
        values = {"kafka_bootstrap": kafka.bootstrap, "topic_partitions": 1}
        settings = Settings(**values)
        proxy = Sidelight("proxy", tmp_path, upstream_url=upstream.url, **values)
        with proxy:
            sent = call(proxy, 3)
            wait_for(lambda: proxy.metric("sidelight_records_published_total") == 3)
            wait_for(lambda: not spooled(settings))
            kafka.freeze()
            for waiting in (3, 6):
                sent |= call(proxy, 3)
                wait_for(lambda waiting=waiting: spooled(settings) == waiting)
            assert proxy.get("/readyz").status_code == 200
            proxy.kill()
        kafka.kill()
        with proxy:
            sent |= call(proxy, 3)
            kafka.start()
            wait_for(lambda: proxy.metric("sidelight_records_published_total") == 9)
            assert proxy.metric("sidelight_records_dropped_total") == 0
        assert asyncio.run(keys_on_topic(settings, 12)) == sent


def test_sigterm_without_a_broker_lets_a_stream_finish_and_keeps_it(tmp_path, upstream, settings):
    async def finish_once_stopping(turn):
        await turn.stream(events[:1], end=False)
        await turn.until(lambda: not accepts(httpx.URL(proxy.base_url).port))
        await turn.chunk(b"".join(events[1:]))
        await turn.chunk(b"")

    events = deltas("a", "b")
    upstream.script = finish_once_stopping
    values = {"upstream_url": upstream.url, "kafka_bootstrap": f"127.0.0.1:{closed_port()}"}
    with Sidelight("proxy", tmp_path, **values) as proxy:
        url = f"{proxy.base_url}/chat/completions"
        with httpx.stream("POST", url, json=QUESTION, timeout=60) as response:
            proxy.process.terminate()
            assert response.read() == b"".join(events)
        assert proxy.process.wait(120) == 0
        assert "Traceback" not in proxy.output
    assert spooled(settings) == 1
