"""Loopback ports, and waiting for things."""

import asyncio
import functools
import inspect
import socket
import time

_held = []


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@functools.cache
def closed_port():
    """A port of our own that refuses connections: bound, so nothing else can take it."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    _held.append(holder.detach())
    with socket.fromfd(_held[-1], socket.AF_INET, socket.SOCK_STREAM) as copy:
        return copy.getsockname()[1]


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, what="the condition", seconds=120):
    """The first true value of `condition()`. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


async def eventually(condition, what="the condition", seconds=120):
    """`wait_for` inside an event loop; `condition` may be async."""
    deadline = time.monotonic() + seconds
    while True:
        value = condition()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        await asyncio.sleep(0.02)
