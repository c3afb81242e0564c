"""deploy/compose.yaml, as Docker Compose reads it."""

import json
import os
import re
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
import yaml

from sidelight_core.settings import Settings
from tests.deploy.containers import DEPLOY, Container, output_of, tool
from tests.support.calls import WRONG, tower_messages
from tests.support.kafka import Kafka
from tests.support.network import free_port
from tests.support.otlp import OtlpReceiver
from tests.support.traffic import answering, ask, client
from tests.support.upstream import Upstream

SECRETS = {
    "SIDELIGHT_ADMIN_TOKEN": "token-for-tests",
    "POSTGRES_PASSWORD": "p@ss/word:%",
    "GRAFANA_PASSWORD": "grafana-for-tests",
}
CONFIG = ("-f", DEPLOY / "compose.yaml", "--env-file", os.devnull, "config")
OWN = ("proxy", "consumer", "extra-consumer")


def services_with(**variables):
    resolved = output_of("docker-compose", *CONFIG, "--format=json", env=SECRETS | variables)
    return json.loads(resolved)["services"]


@pytest.fixture(scope="module")
def services():
    return services_with(SIDELIGHT_JUDGE_KEY="judge-key")


def read(path):
    return yaml.safe_load((DEPLOY / path).read_text())


def published(service):
    return {int(port["published"]): port["target"] for port in service.get("ports", [])}


def test_compose_accepts_the_file_without_a_warning():
    done = tool("docker-compose", *CONFIG, "-q", env=SECRETS)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret):
    done = tool("docker-compose", *CONFIG, "-q", env=SECRETS | {secret: ""})
    assert done.returncode != 0
    assert secret in done.stderr


def test_every_service_is_pinned_checked_and_published_on_loopback_only(services):
    for name, service in services.items():
        assert {port["host_ip"] for port in service.get("ports", [])} <= {"127.0.0.1"}
        for volume in service.get("volumes", []):
            assert volume["type"] == "volume" or Path(volume["source"]).exists()
        if name not in OWN:
            assert re.fullmatch(r"([\w-]+/)?[\w-]+:v?\d+\.\d+[\w.-]*", service["image"])
            assert "healthcheck" in service or name == "collector"


def test_the_proxy_waits_for_nothing_holds_no_secret_and_has_time_to_drain(services):
    proxy = services["proxy"]
    assert "depends_on" not in proxy
    assert not {"judge-key", *SECRETS.values()} & set(proxy["environment"].values())
    assert services["consumer"]["environment"]["SIDELIGHT_JUDGE_KEY"] == "judge-key"
    assert int(proxy["stop_grace_period"].removesuffix("s")) >= Settings().drain_timeout + 10


def test_every_variable_is_a_setting(services):
    names = {name for own in OWN for name in services[own]["environment"]}
    settings = {f"SIDELIGHT_{name.upper()}" for name in Settings.model_fields}
    assert {name for name in names if name.startswith("SIDELIGHT_")} <= settings


def test_the_services_find_each_other_and_links_lead_to_published_ports(services):
    prometheus, collector = read("prometheus/prometheus.yml"), read("collector/config.yaml")
    consumer = services["consumer"]["environment"]
    [scrape] = prometheus["scrape_configs"]
    [discovery] = scrape["dns_sd_configs"]
    assert scrape["static_configs"] == [{"targets": ["proxy:8081"]}]
    assert discovery["names"] == services["extra-consumer"]["networks"]["default"]["aliases"]
    pages = urlsplit(prometheus["global"]["external_labels"]["sidelight_url"])
    assert published(services[discovery["names"][0]]) == {pages.port: discovery["port"]}
    assert urlsplit(consumer["SIDELIGHT_TRACE_URL"]).port in published(services["jaeger"])

    sources = read("grafana/provisioning/datasources/sidelight.yml")["datasources"]
    [alertmanager] = prometheus["alerting"]["alertmanagers"][0]["static_configs"][0]["targets"]
    otlp = consumer["OTEL_EXPORTER_OTLP_ENDPOINT"]
    for url in map(urlsplit, [*(source["url"] for source in sources), f"//{alertmanager}", otlp]):
        assert url.port in published(services[url.hostname]).values()
    receiver = collector["receivers"]["otlp"]["protocols"]["http"]["endpoint"]
    assert receiver == f"0.0.0.0:{urlsplit(otlp).port}"
    for kind, names in collector["service"]["pipelines"]["traces"].items():
        assert set(names) == set(collector[kind])
    [exporter] = collector["exporters"].values()
    assert urlsplit(exporter["endpoint"]).hostname == "jaeger"


def kafka_as_configured(service, folder):
    """The image turns KAFKA_A_B into the property `a.b`."""
    ports = {"9092": free_port(), "9093": free_port()}
    properties = {
        name.removeprefix("KAFKA_").lower().replace("_", "."): re.sub(
            r"\w*:(909[23])", lambda address: f"127.0.0.1:{ports[address[1]]}", value
        )
        for name, value in service["environment"].items()
        if name not in ("KAFKA_HEAP_OPTS", "KAFKA_LOG_DIRS")
    }
    kafka = Kafka(folder, properties=properties)
    kafka.ports["OPEN"], kafka.bootstrap = ports["9092"], f"127.0.0.1:{ports['9092']}"
    return kafka


def test_the_stack_audits_a_call_and_both_consumers_show_it(tmp_path, postgres):
    with ExitStack() as stack:
        upstream = stack.enter_context(Upstream(answering([WRONG])))
        collector = stack.enter_context(OtlpReceiver())
        services = services_with(SIDELIGHT_UPSTREAM_URL=upstream.url)
        kafka = stack.enter_context(kafka_as_configured(services["kafka"], tmp_path))
        database = services["postgres"]["environment"]
        moved = {
            "kafka:9092": kafka.bootstrap,
            "{POSTGRES_USER}@postgres:5432/{POSTGRES_DB}".format(**database): (
                postgres.new_database().removeprefix("postgresql://")
            ),
            "collector:4318": f"127.0.0.1:{collector.server_port}",
        }

        def started(name):
            service = services[name]
            variables = {key: value for key, value in service["environment"].items() if value}
            container = Container(tmp_path / name, service["command"], variables, moved)
            return stack.enter_context(container)

        proxy, *consumers = containers = [started(name) for name in OWN]
        assert [container.is_healthy() for container in containers] == [True] * 3
        with client(proxy.url(published(services["proxy"])[8080]) + "/v1") as sdk:
            call_id, text = ask(sdk, tower_messages(), stream=True)
        assert text == WRONG

        token = {"authorization": f"Bearer {SECRETS['SIDELIGHT_ADMIN_TOKEN']}"}
        for consumer in consumers:
            report = f"{consumer.url(8081)}/api/calls/{call_id}"
            assert httpx.get(report, verify=False, timeout=60).status_code == 401
            consumer.wait_until(
                lambda c=consumer: c.get(f"/api/calls/{call_id}", headers=token).is_success,
                "the report",
            )
        page = consumers[0].get(f"/calls/{call_id}", headers=token).text
        assert [container.terminate() for container in containers] == [0] * 3

    trace_id = collector.span("chat test-model", call_id).trace_id.hex()
    assert "330 metres" in page
    assert f"http://localhost:16686/trace/{trace_id}" in page
    assert collector.span("audit grounding", call_id)
    assert collector.events == []
    assert consumers[0].variables["PGPASSWORD"] == database["POSTGRES_PASSWORD"]
