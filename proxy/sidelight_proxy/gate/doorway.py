"""Which requests pass the gate, and what all of those share."""

import re
import time
from typing import Protocol
from urllib.parse import unquote

from uvicorn._types import ASGIReceiveCallable, ASGISendCallable

from sidelight_core.proofs import HoldOutcome, Proof, Proposal
from sidelight_core.records import Endpoint
from sidelight_core.runtime import Runtime
from sidelight_proxy.gate.relays import Enforced, Observed
from sidelight_proxy.relay import Relay, Route
from sidelight_proxy.request import Request

_SEPARATOR = re.compile(r"[/\\]")
_PARAMETERS = re.compile(r"[;\x00?#]")
_WITHOUT_BODY = ("GET", "HEAD", "OPTIONS", "DELETE")


class Checker(Protocol):
    async def check(self, proposal: Proposal) -> Proof:
        """A failure of its own comes back as a proof too."""

    async def hold(self, proposal: Proposal, proof: Proof) -> HoldOutcome:
        """Wait for a person."""


class Doorway:
    """A `Proxy` calls it in place of `Relay`."""

    def __init__(self, runtime: Runtime, checker: Checker) -> None:
        self.settings = runtime.settings
        self.checker = checker
        self.observing = 0
        """Replies that have gone out and wait to be checked."""
        self._metrics = runtime.metrics

    def __call__(
        self, route: Route, request: Request, receive: ASGIReceiveCallable, send: ASGISendCallable
    ) -> Relay:
        endpoint = _endpoint(request)
        if endpoint is None:
            return Relay(route, request, receive, send)
        kind = Enforced if self.settings.gate == "enforce" else Observed
        return kind(self, endpoint, route, request, receive, send)

    def count(self, app: str, decision: str, rule: str | None = None) -> None:
        [label] = self._metrics.labels(app)
        self._metrics.gate_decisions.labels(label, self.settings.gate, decision, rule or "").inc()

    async def check(self, proposal: Proposal) -> Proof:
        began = time.perf_counter()
        proof = await self.checker.check(proposal)
        proof.seconds = round(time.perf_counter() - began, 6)
        self._metrics.gate_duration.observe(proof.seconds)
        return proof

    async def hold(self, proposal: Proposal, proof: Proof) -> HoldOutcome:
        with self._metrics.gate_holds.track_inprogress():
            return await self.checker.hold(proposal, proof)


def _endpoint(request: Request) -> Endpoint | None:
    """The API that any server might take the path for. Sets it on a request that makes a call."""
    if request.endpoint:
        return None if request.endpoint == "completions" else request.endpoint
    path = unquote(unquote(request.target.partition("?")[0])).lower()
    segments = (_PARAMETERS.split(part)[0].strip(" \t\r\n.") for part in _SEPARATOR.split(path))
    *_, third, second, last = ["", "", "", *filter(None, segments)]
    if request.method not in _WITHOUT_BODY:
        if (second, last) == ("chat", "completions"):
            request.endpoint = "chat.completions"
        elif last == "responses":
            request.endpoint = "responses"
    # A stored response is fetched later, with its tool calls and without its conversation.
    fetched = request.method == "GET" and second == "responses"
    return "responses" if fetched or (third, last) == ("responses", "cancel") else request.endpoint
