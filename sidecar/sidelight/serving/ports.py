"""Listening, and serving an ASGI app on a socket without uvicorn's own signal handling."""

import asyncio
import contextlib
import errno
import socket
from collections.abc import AsyncIterator, Iterator

import uvicorn

from sidelight_core.errors import SidelightError

BACKLOG = 4096


def listen(host: str, port: int, setting: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SidelightError(
                f"port {port} on {host} is already in use; choose another with --{setting}"
            ) from None
        cause = (error.strerror or "").partition(" (while")[0]
        raise SidelightError(f"cannot listen on {host} port {port}: {cause}") from None


def url_of(listener: socket.socket) -> str:
    """An address that works from this machine, also where the socket takes every interface."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


@contextlib.asynccontextmanager
async def serving(config: uvicorn.Config, listener: socket.socket) -> AsyncIterator[None]:
    """On leaving, stop accepting, and give open requests the time that `config` allows."""
    config.backlog = BACKLOG
    server = _Server(config)
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await task
        if cancelled := server.server_state.tasks:
            await asyncio.wait(cancelled, timeout=1)
