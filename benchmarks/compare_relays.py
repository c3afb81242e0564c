"""Sidelight, nginx, a featureless relay, Portkey and LiteLLM in front of one upstream.

    python -m benchmarks.compare_relays [--only cpu chunks latency memory] [--chart FILE.svg]

Needs Linux, nginx, wrk, Node and the dev extra; it installs Portkey and LiteLLM outside the
checkout. Portkey listens on every interface, so all runs in a network namespace with only loopback.
"""

import argparse
import os
import resource
import statistics
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import psutil
import uvloop

from benchmarks.relays import chart, contenders, loads
from benchmarks.relays.contenders import Relay
from tests.support.kafka import Kafka, jars

PEERS = ["nginx", "featureless", "portkey", "litellm"]
MEASURES = ["cpu", "chunks", "latency", "memory"]
CPU, CHUNK = "CPU per call (µs)", "CPU per streamed chunk (µs)"
P99 = "Added p99 at 200 calls/s (ms)"
P99_LARGE = "Added p99 with 1 MB prompts among them (ms)"
IDLE = "Memory, idle (MB)"
TARGETS = [
    (CPU, "featureless", 2),
    (CPU, "portkey", 1 / 4),
    (CPU, "litellm", 1 / 50),
    (CHUNK, "featureless", 1.5),
    (P99, "portkey", 1 / 2),
    (P99_LARGE, "portkey", 1 / 2),
]


def cpu_per_unit(relay: Relay, load: Callable[[], int]) -> float:
    before = relay.cpu_seconds()
    units = load()
    return (relay.cpu_seconds() - before) / units * 1e6


def medians(
    relays: dict[str, Relay], rounds: int, measure: Callable[[Relay], float]
) -> dict[str, float]:
    """The relays take turns, so that a noisy spell falls on all of them."""
    runs = [{name: measure(relay) for name, relay in relays.items()} for _ in range(rounds)]
    return {name: statistics.median(run[name] for run in runs) for name in relays}


def chunk_cost(relay: Relay, slow: bool) -> float:
    count, chunks = (5, 200) if slow else (50, 400)

    def load() -> int:
        uvloop.run(loads.streams(relay, count, chunks, pause_ms=8))
        return count * chunks

    return cpu_per_unit(relay, load)


def p99(relay: Relay, seconds: float, bodies: list[bytes]) -> float:
    uvloop.run(loads.paced(relay, 200, 2, bodies))
    return (
        statistics.quantiles(uvloop.run(loads.paced(relay, 200, seconds, bodies)), n=100)[98] * 1e3
    )


class Run:
    def __init__(self, options: argparse.Namespace, folder: Path, stack: ExitStack) -> None:
        self.options, self.folder = options, folder
        self.results: chart.Results = {}
        self.direct = stack.enter_context(contenders.upstream(folder))
        brokers = {"sidelight": {}}
        if options.kafka:
            kafka = stack.enter_context(Kafka(folder))
            brokers["sidelight, Kafka"] = {"kafka_bootstrap": kafka.bootstrap}
        origin = self.direct.port
        self.relays = {
            name: stack.enter_context(
                contenders.sidelight("proxy", origin, folder, sample_rate=0.1, **broker)
            )
            for name, broker in brokers.items()
        }
        for name in options.peers:
            self.relays[name] = stack.enter_context(contenders.peer(name, origin, folder))

    def show(self, title: str, values: dict[str, float]) -> None:
        self.results[title] = values
        chart.print_bars(title, values)

    def memory(self) -> None:
        for relay in self.relays.values():
            uvloop.run(loads.paced(relay, 50, 1, [loads.body()]))
        self.show(IDLE, {name: relay.megabytes() for name, relay in self.relays.items()})
        busy: dict[str, float] = {}
        for name, relay in self.relays.items():
            if name not in ("portkey", "litellm"):

                def note(name: str = name, relay: Relay = relay) -> None:
                    busy[name] = relay.megabytes()

                uvloop.run(loads.streams(relay, 2000, chunks=24, pause_ms=250, midway=note))
        self.show("Memory, 2,000 open streams (MB)", busy)

    def cpu(self) -> None:
        def measure(relay: Relay) -> float:
            return cpu_per_unit(relay, lambda: loads.flat_out(relay, 3, self.folder))

        for relay in self.relays.values():
            loads.flat_out(relay, 2, self.folder)
        self.show(CPU, medians(self.relays, self.options.rounds, measure))

    def chunks(self) -> None:
        """Portkey is left out: on Node 20 it answers every stream with a 500."""
        relays = {name: relay for name, relay in self.relays.items() if name != "portkey"}
        slow = relays.get("litellm")
        costs = medians(relays, self.options.rounds, lambda r: chunk_cost(r, r is slow))
        self.show(CHUNK, costs)

    def latency(self) -> None:
        """LiteLLM is left out: one process of it cannot take 200 calls a second."""
        ordinary = loads.body(3000)
        mixes = {P99: [ordinary], P99_LARGE: [loads.body(1_000_000), *[ordinary] * 49]}
        for title, bodies in mixes.items():
            runs = [self._added_p99(bodies) for _ in range(self.options.rounds)]
            self.show(title, {n: statistics.median(run[n] for run in runs) for n in runs[0]})

    def _added_p99(self, bodies: list[bytes]) -> dict[str, float]:
        seconds, origin = self.options.seconds, self.direct.port
        totals = {}
        # Fresh each time and then stopped, so that their backlogs do not slow the peers.
        with contenders.sidelight("serve", origin, self.folder, shed_after=2) as relay:
            totals["sidelight serve"] = p99(relay, seconds, bodies)
        shared = {"data_dir": tempfile.mkdtemp(dir=self.folder), "shed_after": 2}
        with (
            contenders.sidelight("proxy", origin, self.folder, **shared) as relay,
            contenders.sidelight("consume", origin, self.folder, **shared),
        ):
            totals["sidelight proxy + consume"] = p99(relay, seconds, bodies)
        for name in self.options.peers:
            if name != "litellm":
                totals[name] = p99(self.relays[name], seconds, bodies)
        direct = p99(self.direct, seconds / 2, bodies)
        return {name: max(total - direct, 0.01) for name, total in totals.items()}


def print_ratios(results: chart.Results) -> None:
    print("\nRatios")
    for title, other, most in TARGETS:
        values = results.get(title, {})
        for name in values if other in values else ():
            if name.startswith("sidelight"):
                ratio = values[name] / values[other]
                verdict = "met" if ratio <= most else "MISSED"
                print(f"  {title}: {name} / {other} = {ratio:.3f} (at most {most:g}: {verdict})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=MEASURES)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=10, help="of each latency run")
    parser.add_argument("--kafka", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    if set(psutil.net_if_addrs()) != {"lo"}:
        contenders.install(options.peers)
        if options.kafka:
            jars()
        inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", *sys.orig_argv]
        os.execvp(
            "unshare", ["unshare", "--net", *["--map-root-user"] * bool(os.geteuid()), *inside]
        )
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        run = Run(options, Path(folder), stack)
        # Memory first, while the processes have done no heavy work.
        for measure in sorted(options.only, key=lambda name: name != "memory"):
            getattr(run, measure)()
    print_ratios(run.results)
    if options.chart:
        chart.write_svg(run.results, options.chart)


if __name__ == "__main__":
    main()
