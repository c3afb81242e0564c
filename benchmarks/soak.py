"""The proxy's memory under steady, mixed traffic with 10% sampled, printed each minute.

python -m benchmarks.soak [MINUTES]
"""

import sys
import tempfile
from pathlib import Path

import uvloop

from benchmarks.relays import contenders, loads

RATE = 200


def main(minutes: int) -> None:
    streamed = loads.body(1000, stream=True, seed=20, max_tokens=20)
    bodies = [loads.body(1_000_000), *[streamed, *[loads.body(3000)] * 9] * 20]
    with (
        tempfile.TemporaryDirectory() as scratch,
        contenders.upstream(Path(scratch)) as upstream,
        contenders.sidelight("proxy", upstream.port, Path(scratch), sample_rate=0.1) as relay,
    ):
        print(f"idle       {relay.megabytes():6.1f} MB")
        for minute in range(1, minutes + 1):
            uvloop.run(loads.paced(relay, RATE, 60, bodies))
            print(f"minute {minute:>2}  {relay.megabytes():6.1f} MB", flush=True)
        [proxy] = relay.daemons
        for name in ("calls", "records_published", "records_dropped"):
            print(f"{name}: {proxy.metric(f'sidelight_{name}_total'):,.0f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
