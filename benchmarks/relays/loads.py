"""The loads. Each is bounded in time, and stops the run if a call fails."""

import asyncio
import json
import re
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import httptools

from benchmarks.relays.contenders import Relay

PATH = "/v1/chat/completions"
POLICY = (
    "Bikes can be returned within 30 days of delivery. Helmets cannot be returned. Standard "
    "delivery costs $12 and takes 4 days. Order {n} was packed in Leeds on day {day} and weighs "
    "{kilos} kg. "
)


def body(size: int = 250, **more: Any) -> bytes:
    """A request of about `size` bytes. A long one holds an email address to redact."""
    passages = (POLICY.format(n=n, day=n % 28, kilos=n % 17) for n in range(size // 150 + 1))
    system = "Answer from this policy. " + "".join(passages)
    question = "Can I return my bike?" + (" Reply to ada@example.org." if size > 250 else "")
    messages = [
        {"role": "system", "content": system[: size - 130]},
        {"role": "user", "content": question},
    ]
    return json.dumps({"model": "bench", **more, "messages": messages}).encode()


class Client(asyncio.Protocol):
    """One kept-alive connection, light enough that it does not colour the timings."""

    def connection_made(self, transport: Any) -> None:
        self.transport = transport
        self.parser = httptools.HttpResponseParser(self)
        self.done: asyncio.Future[float] | None = None
        self.reads = 0

    def data_received(self, data: bytes) -> None:
        self.reads += 1
        self.parser.feed_data(data)

    def on_headers_complete(self) -> None:
        self.status = self.parser.get_status_code()

    def on_message_complete(self) -> None:
        assert self.done
        self.done.set_result(time.perf_counter())

    def connection_lost(self, error: Exception | None) -> None:
        if self.done and not self.done.done():
            self.done.set_exception(ConnectionError("the relay closed a call"))

    async def call(self, request: bytes) -> float:
        self.done = asyncio.get_running_loop().create_future()
        started = time.perf_counter()
        self.transport.write(request)
        ended = await self.done
        assert self.status == 200, f"the relay answered {self.status}"
        return ended - started


async def connect(relay: Relay) -> Client:
    _, client = await asyncio.get_running_loop().create_connection(Client, "127.0.0.1", relay.port)
    return client


def request(relay: Relay, payload: bytes) -> bytes:
    headers = {"host": f"127.0.0.1:{relay.port}", "content-length": len(payload), **relay.headers}
    lines = [f"POST {PATH} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode() + payload


def flat_out(relay: Relay, seconds: int, folder: Path) -> int:
    """wrk with 32 connections; returns the number of calls."""
    script = folder / "post.lua"
    script.write_text(f'wrk.method = "POST"\nwrk.body = [==[{body().decode()}]==]\n')
    headers = [f"--header={name}: {value}" for name, value in relay.headers.items()]
    options = ["-t1", "-c32", f"-d{seconds}", "--timeout=30s", f"--script={script}", *headers]
    output = subprocess.check_output(
        ["wrk", *options, f"http://127.0.0.1:{relay.port}{PATH}"], text=True
    )
    assert "Non-2xx" not in output, output
    return int(re.findall(r"(\d+) requests in", output)[0])


async def streams(
    relay: Relay, count: int, chunks: int, pause_ms: int, midway: Callable[[], None] | None = None
) -> int:
    """`count` streams at once; returns how many reads the client needed for all their chunks."""
    message = request(relay, body(stream=True, seed=pause_ms, max_tokens=chunks))
    clients = [await connect(relay) for _ in range(count)]
    calls = asyncio.gather(*(client.call(message) for client in clients))
    if midway:
        while min(client.reads for client in clients) < chunks // 2 and not calls.done():  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        midway()
    await calls
    for client in clients:
        client.transport.close()
    return sum(client.reads for client in clients)


async def paced(relay: Relay, rate: int, seconds: float, bodies: Sequence[bytes]) -> list[float]:
    """Calls on a fixed schedule, however slow the relay is; returns each one's seconds."""
    messages = {payload: request(relay, payload) for payload in set(bodies)}
    idle: list[Client] = []
    latencies: list[float] = []

    async def one(payload: bytes) -> None:
        while idle and idle[-1].transport.is_closing():
            idle.pop()
        client = idle.pop() if idle else await connect(relay)
        latencies.append(await client.call(messages[payload]))
        idle.append(client)

    start = time.perf_counter()
    async with asyncio.TaskGroup() as calls:
        for number in range(int(rate * seconds)):
            await asyncio.sleep(start + number / rate - time.perf_counter())
            calls.create_task(one(bodies[number % len(bodies)]))
    for client in idle:
        client.transport.close()
    return latencies
