"""Apache Kafka from its own jars: one KRaft node on loopback."""

import fcntl
import subprocess

from tests.support import needs
from tests.support.daemons import Daemon
from tests.support.network import accepts, free_port

VERSION = "4.1.1"
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>test</groupId><artifactId>kafka</artifactId><version>1</version>
<dependencies>
<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
<version>{VERSION}</version></dependency>
</dependencies></project>"""
JAVA_OPTIONS = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xshare:auto"]


def jars():
    folder = needs.TOOLS / f"kafka-{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "libs").exists():
            maven = needs.program("mvn", "install Docker, or Maven and Java 17, for Kafka's tests")
            (folder / "pom.xml").write_text(POM)
            fetch = [maven, "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=partial"]
            subprocess.run(fetch, cwd=folder, check=True)
            (folder / "partial").rename(folder / "libs")
    return folder / "libs"


class Kafka(Daemon):
    """`listeners` maps more listeners' names to their protocols; `ports` then has their ports."""

    def __init__(self, folder, listeners=None, properties=None, format_options=()):
        java = [needs.program("java", "install Java 17 or later"), *JAVA_OPTIONS]
        java += ["-cp", f"{jars()}/*"]
        protocols = {"OPEN": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self.ports = {name: free_port() for name in protocols}
        self.data = folder / "kafka-data"
        self.bootstrap = f"127.0.0.1:{self.ports['OPEN']}"
        addresses = ",".join(f"{name}://127.0.0.1:{port}" for name, port in self.ports.items())
        config = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{self.ports['CONTROLLER']}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "OPEN",
            "listeners": addresses,
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "log.dirs": self.data,
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "log.cleaner.dedupe.buffer.size": 2**22,
            "log.index.size.max.bytes": 2**18,
            **(properties or {}),
        }
        file = folder / "server.properties"
        file.write_text("".join(f"{name}={value}\n" for name, value in config.items()))
        storage = ["kafka.tools.StorageTool", "format", "-t", "c2lkZWxpZ2h0LXRlc3RzIQ", "-c", file]
        self._formatting = [*java, *storage, *format_options]
        self.format()
        super().__init__([*java, "kafka.Kafka", file], folder / "kafka.log")

    def format(self):
        subprocess.run(self._formatting, check=True, capture_output=True)

    def start(self):
        super().start()
        self.wait_until(lambda: accepts(self.ports["OPEN"]), "Kafka listens")
        return self
