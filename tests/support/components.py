"""Fixtures for the real components, each started once and only when a test asks for it."""

import shutil
import subprocess
import uuid

import pytest

from sidelight_core.settings import Settings
from sidelight_core.store.database import Database
from tests.support.kafka import Kafka
from tests.support.postgres import Postgres


def _docker_answers():
    docker = shutil.which("docker")
    return docker and subprocess.run([docker, "info"], capture_output=True).returncode == 0


@pytest.fixture(scope="session")
def kafka_bootstrap(tmp_path_factory):
    if _docker_answers():
        from testcontainers.community.kafka import KafkaContainer

        with KafkaContainer().with_kraft() as container:
            yield container.get_bootstrap_server()
    else:
        with Kafka(tmp_path_factory.mktemp("kafka")) as kafka:
            yield kafka.bootstrap


@pytest.fixture
def kafka_settings(kafka_bootstrap):
    """Settings for topics and a group that no other test uses."""
    name = f"test-{uuid.uuid4().hex[:12]}"
    return {
        "kafka_bootstrap": kafka_bootstrap,
        "topic_prefix": name,
        "consumer_group": name,
        "topic_partitions": 4,
    }


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/store.sqlite"
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def database(database_url):
    with Database.from_settings(Settings(database_url=database_url)) as opened:
        yield opened
