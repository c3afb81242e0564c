"""How long SIGTERM takes while dependencies fail, and how far back `kill -9` of a proxy reaches.

    python -m benchmarks.shutdown

Runs on real Kafka and PostgreSQL. Exits with 1 if a stop misses its deadline, or a killed proxy
loses more than its last second.
"""

import contextlib
import sys
import tempfile
import time
import uuid
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.faults.black_hole import BlackHole, exporting_to, judging_at
from tests.faults.rig import Rig, on_topic, settled
from tests.support.calls import WRONG
from tests.support.kafka import Kafka
from tests.support.postgres import Postgres
from tests.support.processes import Sidelight

DEADLINE_SECONDS = 10
EXPOSED_SECONDS = 1
COMMANDS = ("serve", "proxy", "consume")
EVERYTHING = ("kafka", "database", "judge", "collector")
HANGING = {
    "nothing": (),
    "Kafka hangs": ("kafka",),
    "PostgreSQL hangs": ("database",),
    "judge and collector hang": ("judge", "collector"),
    "all four hang": EVERYTHING,
}
KILL_AFTER_SECONDS = (0.3, 0.5, 0.7, 2)


@contextlib.contextmanager
def new_rig(folder: Path, kafka: Kafka, postgres: Postgres) -> Iterator[Rig]:
    name = uuid.uuid4().hex
    (folder / name).mkdir()
    topics = {"topic_prefix": name, "consumer_group": name, "topic_partitions": 2}
    places = {"kafka_bootstrap": kafka.bootstrap, "database_url": postgres.new_database()}
    with Rig(folder / name, **topics, **places) as rig:
        rig.callback(kafka.thaw)
        rig.callback(postgres.thaw)
        yield rig


def seconds_to_stop(process: Sidelight) -> float:
    began = time.monotonic()
    assert process.terminate() == 0, process.output
    return time.monotonic() - began


def stops(
    rig: Rig, kafka: Kafka, postgres: Postgres, failing: Collection[str], down: bool = False
) -> list[float]:
    """The three commands run side by side, and have records and requests in hand when stopped."""
    judge, collector = rig.enter_context(BlackHole()), rig.enter_context(BlackHole())
    if not down:
        judge.hang()
        collector.hang()
    rig.shared |= {**judging_at(judge), "judge_concurrency": 8} if "judge" in failing else {}
    variables = exporting_to(collector) if "collector" in failing else None
    serve, proxy, _ = processes = [rig.start(command, variables) for command in COMMANDS]
    with rig.traffic():
        for _ in range(4):
            rig.report(rig.call(WRONG))
        if "judge" in failing and not down:
            settled(judge.has_a_caller, "a request to the judge")
        if "kafka" in failing:
            kafka.kill() if down else kafka.freeze()
        if "database" in failing:
            postgres.crash() if down else postgres.freeze()
    for rig.proxy in (serve, proxy):
        rig.call()
    with ThreadPoolExecutor() as threads:
        return list(threads.map(seconds_to_stop, processes))


def exposure(rig: Rig, kafka: Kafka, frozen: bool) -> float:
    """The age of the oldest call that any of several kills lost, at about 50 calls a second."""
    ages = {}
    for seconds in KILL_AFTER_SECONDS:
        proxy, ended_at = rig.start("proxy"), {}
        rig.call()
        settled(lambda p=proxy: p.metric("sidelight_records_published_total"), "a connection")
        if frozen:
            kafka.freeze()
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            call_id = rig.call()
            ended_at[call_id] = time.monotonic()
            time.sleep(0.015)
        killed_at = time.monotonic()
        proxy.kill()
        kafka.thaw()
        ages |= {call_id: killed_at - at for call_id, at in ended_at.items()}
    rig.start("proxy")
    settled(lambda: not any(rig.settings.data_dir.glob("spool/*")), "an empty spool")
    kept = {record.key for record in on_topic(rig.settings, "calls")}
    return max((age for call_id, age in ages.items() if call_id not in kept), default=0)


def main() -> int:
    missed = False
    with (
        tempfile.TemporaryDirectory() as scratch,
        Kafka(Path(scratch)) as kafka,
        Postgres() as postgres,
    ):
        for state in ("in good health", "frozen"):
            with new_rig(Path(scratch), kafka, postgres) as rig:
                age = exposure(rig, kafka, frozen=state == "frozen")
            print(f"kill -9 with Kafka {state}: the oldest call lost had ended {age:.2f} s before")
            missed |= age > EXPOSED_SECONDS
        print(f"\n| What fails | {' | '.join(COMMANDS)} |\n|---|---|---|---|")
        cases = [(name, failing, False) for name, failing in HANGING.items()]
        for name, failing, down in [*cases, ("all four are down", EVERYTHING, True)]:
            with new_rig(Path(scratch), kafka, postgres) as rig:
                seconds = stops(rig, kafka, postgres, failing, down)
            print(f"| {name} | {' | '.join(f'{s:.1f}' for s in seconds)} |", flush=True)
            missed |= max(seconds) > DEADLINE_SECONDS
    return missed


if __name__ == "__main__":
    sys.exit(main())
