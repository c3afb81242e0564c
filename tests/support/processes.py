"""The `sidelight` command in a process of its own, as a user runs it."""

import os
import re
import subprocess
import sys
import uuid

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support.daemons import Daemon

SIDELIGHT = [sys.executable, "-m", "sidelight"]


def environment(settings, extra=None):
    named = {f"SIDELIGHT_{name.upper()}": str(value) for name, value in settings.items()}
    return {**os.environ, "COLUMNS": "200", **named, **(extra or {})}


def sidelight(*arguments, stdin=None, env=None, **settings):
    """Run a command to its end. Keyword arguments become `SIDELIGHT_` variables."""
    return subprocess.run(
        [*SIDELIGHT, *map(str, arguments)],
        input=stdin or "",
        capture_output=True,
        text=True,
        env=environment(settings, env),
    )


class Sidelight(Daemon):
    """`with Sidelight("serve", tmp_path, upstream_url=...) as server`: ready, on free ports."""

    def __init__(self, command, folder, env=None, program=SIDELIGHT, **settings):
        log = folder / f"{command}-{uuid.uuid4().hex[:6]}.log"
        variables = environment({"port": 0, "admin_port": 0, **settings}, env)
        super().__init__([*program, command], log, env=variables)

    def start(self):
        self.log.write_text("")
        super().start()
        self.wait_until(lambda: re.search(r"^  broker .*\n", self.output, re.M), "it is ready")
        facts = dict(re.findall(r"^  (\w+) +(.*)$", self.output, re.M))
        self.base_url = facts.get("base_url")
        self.admin_url = facts["metrics"].removesuffix("/metrics")
        self.admin_port = int(self.admin_url.rpartition(":")[2])
        return self

    def get(self, path, **options):
        return httpx.get(self.admin_url + path, timeout=60, verify=False, **options)

    def samples(self, name, /, **labels):
        families = text_string_to_metric_families(self.get("/metrics").text)
        return [
            sample
            for family in families
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]

    def metric(self, name, /, **labels):
        """The sum of a metric's series that have these labels."""
        return sum(sample.value for sample in self.samples(name, **labels))

    def report(self, call_id, until=lambda report: True):
        """The call's report from the API, once there is one that satisfies `until`."""

        def fetch():
            reply = self.get(f"/api/calls/{call_id}")
            return reply.status_code == 200 and until(reply.json()) and reply.json()

        return self.wait_until(fetch, f"the report of {call_id}")
