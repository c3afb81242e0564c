"""A real Prometheus on loopback."""

import httpx
import yaml

from tests.support import needs
from tests.support.daemons import Daemon
from tests.support.network import free_port


class Prometheus(Daemon):
    """Scrapes the given admin ports every second. `config` adds top-level keys."""

    def __init__(self, folder, ports, **config):
        program = needs.program("prometheus", "install Debian's prometheus package")
        folder.mkdir(parents=True, exist_ok=True)
        targets = [{"targets": [f"127.0.0.1:{port}" for port in ports]}]
        defaults = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "scrape_configs": [{"job_name": "sidelight", "static_configs": targets}],
        }
        (folder / "prometheus.yml").write_text(yaml.safe_dump({**defaults, **config}))
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        command = [
            program,
            f"--config.file={folder / 'prometheus.yml'}",
            f"--storage.tsdb.path={folder / 'tsdb'}",
            f"--web.listen-address={address}",
            "--enable-feature=exemplar-storage",
        ]
        super().__init__(command, folder / "prometheus.log")

    def start(self):
        super().start()
        self.wait_until(lambda: "Server is ready" in self.output, "Prometheus is ready")
        return self

    def api(self, path, **parameters):
        reply = httpx.get(f"{self.url}/api/v1/{path}", params=parameters, timeout=60).json()
        assert reply["status"] == "success", reply
        return reply["data"]

    def query(self, expression):
        return self.api("query", query=expression)["result"]

    def value(self, expression):
        """The one number that an expression gives, or None if it gives nothing."""
        results = self.query(expression)
        assert len(results) <= 1, results
        return float(results[0]["value"][1]) if results else None
