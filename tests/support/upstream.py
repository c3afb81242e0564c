"""A scripted upstream on a loopback socket, for the faults that no real server shows on demand.

It runs on a thread of its own, so it serves plain and async tests and other processes alike:

    with Upstream(reply(completion("Paris"))) as upstream:
        ...  # call upstream.url, then look at upstream.requests

A script is an async function of one `Turn`; `upstream.script` may be replaced at any time.
"""

import asyncio
import contextlib
import json
import socket
import struct
import threading
from dataclasses import dataclass

import h11

DONE = b"data: [DONE]\n\n"
USAGE = {"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 12}


def completion(text="Hello.", finish_reason="stop", model="test-model", **message):
    """A Chat Completions body. Keywords such as `tool_calls` go into its message."""
    message = {"role": "assistant", "content": text, **message}
    choices = [{"index": 0, "message": message, "finish_reason": finish_reason}]
    return {**_head("chat.completion", model), "choices": choices, "usage": USAGE}


def event(data):
    return b"data: %s\n\n" % json.dumps(data, ensure_ascii=False).encode()


def delta(text=None, finish_reason=None, index=0, **fields):
    """One event of a Chat Completions stream."""
    fields = fields if text is None else {"content": text, **fields}
    choices = [{"index": index, "delta": fields, "finish_reason": finish_reason}]
    return event({**_head("chat.completion.chunk", "test-model"), "choices": choices})


def deltas(*texts):
    """The events of a whole stream."""
    return [delta("", role="assistant"), *map(delta, texts), delta(finish_reason="stop"), DONE]


def _head(kind, model):
    return {"id": "chatcmpl-1", "object": kind, "created": 1, "model": model}


def reply(body, status=200, headers=()):
    """A script that sends `body`, which is bytes or else becomes JSON."""
    return lambda turn: turn.reply(body, status, headers)


def stream(chunks, headers=()):
    """A script that sends each of `chunks` by itself."""
    return lambda turn: turn.stream(chunks, headers)


@dataclass
class Received:
    method: str
    target: str
    headers: list[tuple[str, str]]
    connection: int
    """Counts from 1, so that reuse shows."""
    body: bytes = b""
    complete: bool = False
    hung_up: bool = False
    """The caller closed the connection while the script waited in `Turn.hang`."""

    def header(self, name):
        return next((value for key, value in self.headers if key == name), None)

    @property
    def json(self):
        return json.loads(self.body)


class Turn:
    """One request, and the means to answer it well or badly."""

    def __init__(self, request, reader, writer, parser):
        self.request = request
        self.reader = reader
        self.writer = writer
        self._parser = parser

    async def read_body(self):
        """Has been called already, unless the upstream was made with `read_bodies=False`."""
        while isinstance(part := await _next_event(self._parser, self.reader), h11.Data):
            self.request.body += part.data
        self.request.complete = True

    async def write(self, raw):
        self.writer.write(raw)
        await self.writer.drain()

    async def head(self, status, headers):
        lines = [f"HTTP/1.1 {status} Scripted", *(f"{k}: {v}" for k, v in headers), "", ""]
        await self.write("\r\n".join(lines).encode("latin-1"))

    async def reply(self, body, status=200, headers=()):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = _with_type(headers, "application/json")
        await self.head(status, [*headers, ("content-length", len(body))])
        if self.request.method != "HEAD":
            await self.write(body)

    async def start_stream(self, headers=()):
        headers = _with_type(headers, "text/event-stream")
        await self.head(200, [*headers, ("transfer-encoding", "chunked")])

    async def chunk(self, data):
        """Empty `data` ends the stream."""
        await self.write(b"%x\r\n%s\r\n" % (len(data), data))

    async def stream(self, chunks, headers=(), end=True):
        await self.start_stream(headers)
        for data in filter(None, chunks):
            await self.chunk(data)
            await asyncio.sleep(0)
        if end:
            await self.chunk(b"")

    async def hang(self):
        """Stay silent until the caller closes the connection."""
        with contextlib.suppress(ConnectionError):
            await self.reader.read()
        self.request.hung_up = True
        self.drop()

    async def until(self, condition):
        """Wait for something in the test's own thread."""
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)

    def drop(self, reset=False):
        if reset:
            linger = struct.pack("ii", 1, 0)
            connection = self.writer.get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        self.writer.close()


class Upstream:
    def __init__(self, script=None, *, tls=None, idle_seconds=None, read_bodies=True):
        self.script = script or reply(completion())
        self.idle_seconds = idle_seconds
        """Idle connections are closed after this long."""
        self.read_bodies = read_bodies
        self.requests = []
        self.connections = 0
        self._tls = tls
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=2048)
        self.port = self._socket.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/v1"
        self._stopping = False
        self._errors = []
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping = True
        self._thread.join()
        if self._errors:
            raise self._errors[0]

    async def _serve(self):
        server = await asyncio.start_server(
            self._converse, sock=self._socket, ssl=self._tls, backlog=2048
        )
        while not self._stopping:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        server.close()

    async def _converse(self, reader, writer):
        self.connections += 1
        number = self.connections
        try:
            while not writer.is_closing() and await self._take_turn(number, reader, writer):
                pass
            writer.close()
            await writer.wait_closed()
        except (OSError, h11.RemoteProtocolError, asyncio.CancelledError):
            pass
        except Exception as error:
            self._errors.append(error)
        finally:
            if writer.transport.get_protocol():
                writer.transport.abort()

    async def _take_turn(self, number, reader, writer):
        parser = h11.Connection(h11.SERVER, max_incomplete_event_size=2**20)
        try:
            async with asyncio.timeout(self.idle_seconds):
                head = await _next_event(parser, reader)
        except TimeoutError:
            return False
        if not isinstance(head, h11.Request):
            return False
        headers = [(name.decode(), value.decode("latin-1")) for name, value in head.headers]
        request = Received(head.method.decode(), head.target.decode(), headers, number)
        turn = Turn(request, reader, writer, parser)
        if self.read_bodies:
            await turn.read_body()
        self.requests.append(request)
        await self.script(turn)
        return request.complete


async def _next_event(parser, reader):
    while (part := parser.next_event()) is h11.NEED_DATA:
        parser.receive_data(await reader.read(2**20))
    return part


def _with_type(headers, content_type):
    headers = list(headers.items() if isinstance(headers, dict) else headers)
    typed = any(name.lower() == "content-type" for name, _ in headers)
    return headers if typed else [("content-type", content_type), *headers]
