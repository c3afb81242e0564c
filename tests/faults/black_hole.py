"""An HTTP endpoint that is down, and then hangs."""

import contextlib
import select
import socket

from tests.support.judge import KEY


class BlackHole(contextlib.AbstractContextManager):
    """Refuses connections until `hang`. From then on it takes them and never answers."""

    def __init__(self):
        self._socket = socket.socket()
        self._socket.bind(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"

    def hang(self):
        self._socket.listen(128)
        return self

    def has_a_caller(self):
        return bool(select.select([self._socket], [], [], 0)[0])

    def __exit__(self, *_):
        self._socket.close()


def exporting_to(collector):
    delays = {"OTEL_BSP_SCHEDULE_DELAY": "100", "OTEL_BLRP_SCHEDULE_DELAY": "100"}
    return {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, **delays}


def judging_at(judge):
    quick = {"judge_account": "separate", "judge_rpm": 1000}
    return {"judge_url": judge.url, "judge_key": KEY, **quick}
