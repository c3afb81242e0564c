"""An upstream that costs next to nothing. Run as a program, with its port as the argument.

A streamed request's `max_tokens` is the number of chunks, and its `seed` the milliseconds between.
"""

import asyncio
import json
import sys
from typing import Any

import httptools
import uvloop

ANSWER = (
    "Bikes can be returned within 30 days of delivery, and the refund reaches your card in about "
    "five working days. Helmets cannot be returned. Standard delivery costs $12 and takes 4 days, "
    "while express delivery costs $25. The workshop in Leeds is open on Saturdays until noon."
)
HEAD = {"id": "chatcmpl-1", "created": 1, "model": "bench"}
USAGE = {"prompt_tokens": 50, "completion_tokens": 60, "total_tokens": 110}


def _reply() -> bytes:
    message = {"role": "assistant", "content": ANSWER}
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    body = json.dumps({**HEAD, "object": "chat.completion", "choices": choices, "usage": USAGE})
    head = f"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


def _chunk(data: str) -> bytes:
    return f"{len(data) + 8:x}\r\ndata: {data}\n\n\r\n".encode()


def _delta(delta: dict[str, str], finish_reason: str | None = None) -> bytes:
    choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
    return _chunk(json.dumps({**HEAD, "object": "chat.completion.chunk", "choices": choices}))


REPLY = _reply()
STREAM_HEAD = (
    b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
)
WORD = _delta({"content": "word "})
STREAM_END = _delta({}, "stop") + _chunk("[DONE]") + b"0\r\n\r\n"


class Connection(asyncio.Protocol):
    def connection_made(self, transport: Any) -> None:
        self.transport = transport
        self.parser = httptools.HttpRequestParser(self)
        self.parts: list[bytes] = []

    def data_received(self, data: bytes) -> None:
        self.parser.feed_data(data)

    def on_body(self, part: bytes) -> None:
        self.parts.append(part)

    def on_message_complete(self) -> None:
        body, self.parts = b"".join(self.parts), []
        if b'"seed"' not in body[:2000]:
            self.transport.write(REPLY)
            return
        request = json.loads(body)
        self.transport.write(STREAM_HEAD)
        self.stream(request["max_tokens"], request["seed"] / 1000)

    def stream(self, chunks: int, pause: float) -> None:
        if not self.transport.is_closing():
            self.transport.write(WORD if chunks else STREAM_END)
            if chunks:
                asyncio.get_running_loop().call_later(pause, self.stream, chunks - 1, pause)


async def main(port: int) -> None:
    server = await asyncio.get_running_loop().create_server(
        Connection, "127.0.0.1", port, backlog=4096
    )
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main(int(sys.argv[1])))
