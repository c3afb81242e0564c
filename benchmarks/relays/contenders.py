"""Installing and starting each relay in front of one upstream, and reading what it uses."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from tests.support.daemons import Daemon
from tests.support.needs import TOOLS
from tests.support.network import accepts, free_port
from tests.support.processes import Sidelight

PORTKEY, LITELLM = "1.15.2", "1.108.22"
KEY = "sk-benchmark-0123456789abcdef"
NGINX_CONFIG = """
daemon off; master_process off; pid {folder}/nginx.pid; error_log stderr;
events {{ worker_connections 8192; }}
http {{
  access_log off; keepalive_requests 1000000; client_max_body_size 0;
  client_body_temp_path {folder}/body; proxy_temp_path {folder}/proxy;
  upstream model {{ server 127.0.0.1:{upstream}; keepalive 256; keepalive_requests 1000000; }}
  server {{
    listen 127.0.0.1:{port};
    location / {{
      proxy_pass http://model; proxy_http_version 1.1; proxy_set_header Connection "";
      proxy_buffering off; proxy_request_buffering off;
    }}
  }}
}}
"""


@dataclass
class Relay:
    port: int
    daemons: list[Any]
    headers: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.headers |= {"authorization": f"Bearer {KEY}", "content-type": "application/json"}

    def processes(self) -> list[psutil.Process]:
        parents = [psutil.Process(daemon.process.pid) for daemon in self.daemons]
        return [one for parent in parents for one in (parent, *parent.children(recursive=True))]

    def cpu_seconds(self) -> float:
        """Once the work that follows a load, such as publishing, has died down."""
        before, now = -1.0, self._cpu_seconds()
        while now - before > 0.03:
            time.sleep(0.4)
            before, now = now, self._cpu_seconds()
        return now

    def megabytes(self) -> float:
        return sum(process.memory_info().rss for process in self.processes()) / 1e6

    def _cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.processes())


def install(names: list[str]) -> None:
    if "portkey" in names and not (TOOLS / "portkey" / "node_modules").exists():
        package = f"@portkey-ai/gateway@{PORTKEY}"
        subprocess.run(["npm", "install", "--prefix", TOOLS / "portkey", package], check=True)
    if "litellm" in names and not (TOOLS / "litellm" / "bin" / "litellm").exists():
        uv, venv = [sys.executable, "-m", "uv"], TOOLS / "litellm"
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, venv], check=True)
        package = f"litellm[proxy]=={LITELLM}"
        subprocess.run([*uv, "pip", "install", "--python", venv, package], check=True)


@contextmanager
def listening(command: list[Any], port: int, folder: Path, **variables: str) -> Iterator[Daemon]:
    with Daemon(command, folder / f"{port}.log", env={**os.environ, **variables}) as daemon:
        daemon.wait_until(lambda: accepts(port), f"{command[0]} listens")
        yield daemon


@contextmanager
def upstream(folder: Path) -> Iterator[Relay]:
    port = free_port()
    program = Path(__file__).with_name("upstream.py")
    with listening([sys.executable, program, port], port, folder) as daemon:
        yield Relay(port, [daemon])


@contextmanager
def sidelight(command: str, origin: int, folder: Path, **settings: Any) -> Iterator[Relay]:
    port = free_port()
    place = {"upstream_url": f"http://127.0.0.1:{origin}/v1", "data_dir": folder / f"data-{port}"}
    with Sidelight(command, folder, port=port, **{**place, **settings}) as daemon:
        yield Relay(port, [daemon])


@contextmanager
def peer(name: str, origin: int, folder: Path) -> Iterator[Relay]:
    port, url = free_port(), f"http://127.0.0.1:{origin}"
    config = folder / f"{name}.conf"
    headers, variables = {}, {}
    command: list[Any]
    if name == "featureless":
        command = [sys.executable, Path(__file__).with_name("featureless.py"), port, url]
    elif name == "nginx":
        config.write_text(NGINX_CONFIG.format(folder=folder, upstream=origin, port=port))
        command = ["nginx", "-c", config]
    elif name == "portkey":
        program = TOOLS / "portkey/node_modules/@portkey-ai/gateway/build/start-server.js"
        command = ["node", program, f"--port={port}", "--headless"]
        headers = {"x-portkey-provider": "openai", "x-portkey-custom-host": f"{url}/v1"}
    else:
        model = f"{{model: openai/bench, api_base: '{url}/v1', api_key: {KEY}}}"
        config.write_text(f"model_list: [{{model_name: bench, litellm_params: {model}}}]")
        command = [TOOLS / "litellm/bin/litellm", "--config", config]
        command += ["--host", "127.0.0.1", "--port", port]
        variables = {"LITELLM_MASTER_KEY": KEY, "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    with listening(command, port, folder, **variables) as daemon:
        yield Relay(port, [daemon], headers)
