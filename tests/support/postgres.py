"""A PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.support import needs
from tests.support.daemons import Daemon
from tests.support.network import free_port


class Postgres(Daemon):
    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = debian[-1] if debian else Path(needs.program("initdb", "install PostgreSQL"))
        # PostgreSQL refuses to run as root, and `nobody` cannot enter pytest's folders.
        account = {"user": "nobody"} if os.geteuid() == 0 else {}
        self._folder = Path(tempfile.mkdtemp(prefix="sidelight-postgres-"))
        if account:
            shutil.chown(self._folder, "nobody")
        data, self.port = self._folder / "data", free_port()
        subprocess.run(
            [initdb, "-D", data, "-U", "test", "-A", "trust", "-E", "UTF8", "--locale=C", "-N"],
            check=True,
            capture_output=True,
            cwd="/",
            **account,
        )
        server = [initdb.with_name("postgres"), "-D", data, "-h", "127.0.0.1", "-p", self.port]
        super().__init__([*server, "-k", "", "-F"], self._folder / "log", cwd="/", **account)

    def start(self):
        super().start()
        self.wait_until(self._answers, "PostgreSQL answers")
        return self

    def crash(self):
        """An immediate shutdown, after which `start` recovers from the write-ahead log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def close(self):
        if self.running:
            self.thaw()
            self.crash()
        shutil.rmtree(self._folder)

    def _url(self, name):
        return f"postgresql://test@127.0.0.1:{self.port}/{name}"

    def _answers(self):
        try:
            psycopg.connect(self._url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True
