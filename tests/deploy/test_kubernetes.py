"""deploy/kubernetes, as kustomize builds it."""

import shutil
import tomllib
from urllib.parse import urlsplit

import httpx
import pytest
import yaml

from sidelight_core.settings import Settings
from tests.deploy.containers import DEPLOY, Container, image, output_of
from tests.support.calls import WRONG, tower_messages
from tests.support.needs import ROOT
from tests.support.network import closed_port
from tests.support.prometheus import Prometheus
from tests.support.traffic import answering, ask, client
from tests.support.upstream import Upstream

FOLDER = DEPLOY / "kubernetes"
PROBES = ("startupProbe", "readinessProbe", "livenessProbe")
TOKEN = "token-for-tests"


@pytest.fixture(scope="module")
def built():
    return output_of("kustomize", "build", FOLDER)


def every(built, kind):
    return [item for item in yaml.safe_load_all(built) if item["kind"] == kind]


def template(built, name):
    [deployment] = [d for d in every(built, "Deployment") if d["metadata"]["name"] == name]
    return deployment["spec"]["template"]


def port_number(spec, port):
    return {named["name"]: named["containerPort"] for named in spec["ports"]}.get(port, port)


def variables_of(spec, built, secret):
    """As the kubelet resolves them. Only the Secret `sidelight` exists."""
    maps = {item["metadata"]["name"]: item["data"] for item in every(built, "ConfigMap")}
    variables = {}
    for source in spec["envFrom"]:
        if "configMapRef" in source:
            variables |= maps[source["configMapRef"]["name"]]
        else:
            assert source["secretRef"]["optional"]
    for variable in spec["env"]:
        if "value" in variable:
            variables[variable["name"]] = variable["value"]
        elif (key := variable["valueFrom"]["secretKeyRef"])["key"] in secret or not key.get(
            "optional"
        ):
            variables[variable["name"]] = secret[key["key"]]
    return variables


def probe_statuses(container, spec):
    requests = (spec[probe]["httpGet"] for probe in PROBES)
    urls = (container.url(port_number(spec, get["port"])) + get["path"] for get in requests)
    return [httpx.get(url, verify=False, timeout=60).status_code for url in urls]


def test_the_manifests_fit_the_kubernetes_schemas(built, tmp_path):
    (tmp_path / "built.yaml").write_text(built)
    verdicts = output_of("kubernetes-validate", "--strict", tmp_path / "built.yaml")
    assert verdicts.count(" passed ") == len(list(yaml.safe_load_all(built)))


def test_every_container_is_confined_limited_and_given_time_to_stop(built):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    for deployment in every(built, "Deployment"):
        pod = deployment["spec"]["template"]["spec"]
        assert pod["terminationGracePeriodSeconds"] >= Settings().drain_timeout + 10
        for spec in pod["containers"] + pod.get("initContainers", []):
            security = spec["securityContext"]
            assert spec["image"] == f"sidelight:{version}"
            assert set(spec["resources"]["limits"]) == {"cpu", "memory"}
            assert security["runAsNonRoot"]
            assert security["readOnlyRootFilesystem"]
            assert not security["allowPrivilegeEscalation"]
            if "args" in spec:
                assert image()["VOLUME"] in [mount["mountPath"] for mount in spec["volumeMounts"]]


def test_no_service_makes_a_variable_that_is_a_setting(built):
    settings = {f"SIDELIGHT_{name.upper()}" for name in Settings.model_fields}
    for service in every(built, "Service"):
        name = service["metadata"]["name"].upper().replace("-", "_")
        assert not [setting for setting in settings if setting.startswith(f"{name}_")]
    assert template(built, "sidelight-consumer")["spec"]["enableServiceLinks"] is False


def test_the_sidecar_joins_only_the_labelled_app_and_leaves_the_rest_of_it_alone(tmp_path):
    folder = shutil.copytree(FOLDER, tmp_path / "kubernetes")
    app = yaml.safe_load((folder / "example-app.yaml").read_text())
    pod = app["spec"]["template"]["spec"]
    pod["initContainers"] = [{"name": "migrate", "image": "own:1"}]
    pod["volumes"] = [{"name": "own", "emptyDir": {}}]
    pod["terminationGracePeriodSeconds"] = 300
    (folder / "example-app.yaml").write_text(yaml.safe_dump(app))
    built = output_of("kustomize", "build", folder)
    patched = template(built, "example-app")["spec"]
    sidecar, own = patched["initContainers"]
    assert (sidecar["restartPolicy"], own) == ("Always", pod["initContainers"][0])
    assert pod["volumes"][0] in patched["volumes"]
    assert patched["terminationGracePeriodSeconds"] == 300
    assert "initContainers" not in template(built, "sidelight-consumer")["spec"]


def test_the_pods_pass_their_probes_and_audit_a_call(built, tmp_path, kafka_settings, postgres_url):
    app_pod, consumer_pod = template(built, "example-app"), template(built, "sidelight-consumer")
    [sidecar], [app] = app_pod["spec"]["initContainers"], app_pod["spec"]["containers"]
    [consumer_spec] = consumer_pod["spec"]["containers"]
    [service] = every(built, "Service")
    assert service["spec"]["selector"].items() <= consumer_pod["metadata"]["labels"].items()
    secret = {"database-url": postgres_url, "admin-token": TOKEN}
    # What Kubernetes would add to the app's pod for Services of the user's with unlucky names.
    links = dict.fromkeys(["SIDELIGHT_PORT", "SIDELIGHT_ADMIN_PORT"], "tcp://127.0.0.1:80")
    moved = {"kafka:9092": kafka_settings.pop("kafka_bootstrap")}

    def container(spec, **more):
        # The broker is shared with other tests, hence topics and a group of this one's own.
        own = {f"SIDELIGHT_{name.upper()}": str(value) for name, value in kafka_settings.items()}
        variables = more | own | variables_of(spec, built, secret)
        return Container(tmp_path / spec["name"], spec["args"], variables, moved)

    with (
        Upstream(answering([WRONG])) as upstream,
        container(sidecar, SIDELIGHT_UPSTREAM_URL=upstream.url, **links) as proxy,
        container(consumer_spec) as consumer,
    ):
        assert probe_statuses(proxy, sidecar) == [200] * 3
        assert probe_statuses(consumer, consumer_spec) == [200] * 3
        base_url = urlsplit(app["env"][0]["value"])
        with client(proxy.url(base_url.port) + base_url.path) as sdk:
            call_id, _ = ask(sdk, tower_messages())
        pages = consumer.url(port_number(consumer_spec, service["spec"]["ports"][0]["targetPort"]))
        flagged = {"app": "example-app", "signal": "hallucination", "status": "flagged"}
        consumer.wait_until(
            lambda: consumer.metric("sidelight_verdicts_total", **flagged), "the verdict"
        )
        token = {"authorization": f"Bearer {TOKEN}"}
        assert "330 metres" in httpx.get(f"{pages}/calls/{call_id}", headers=token, timeout=60).text
        assert proxy.terminate() == consumer.terminate() == 0


def test_prometheus_keeps_one_target_for_each_running_pod(built, tmp_path):
    [sidecar] = template(built, "example-app")["spec"]["initContainers"]
    [consumer] = template(built, "sidelight-consumer")["spec"]["containers"]
    discovered = [
        ("app", sidecar["ports"][0]["name"], "Running"),
        ("app", "http", "Running"),
        ("consumer", consumer["ports"][0]["name"], "Running"),
        ("evicted", consumer["ports"][0]["name"], "Failed"),
    ]
    [job] = yaml.safe_load((FOLDER / "monitoring" / "scrape.yml").read_text())["scrape_configs"]
    assert job.pop("kubernetes_sd_configs") == [{"role": "pod"}]
    names = ("pod_name", "pod_container_port_name", "pod_phase", "namespace")
    job["static_configs"] = [
        {
            "targets": [f"127.0.0.1:{closed_port()}"],
            "labels": {
                f"__meta_kubernetes_{n}": v for n, v in zip(names, (*pod, "shop"), strict=True)
            },
        }
        for pod in discovered
    ]
    with Prometheus(tmp_path, [], scrape_configs=[job]) as prometheus:
        targets = prometheus.wait_until(
            lambda: prometheus.api("targets")["activeTargets"], "targets"
        )
    assert sorted((target["labels"] for target in targets), key=str) == [
        {"instance": "shop/app", "job": "sidelight"},
        {"instance": "shop/consumer", "job": "sidelight"},
    ]


def test_the_pod_monitor_selects_both_roles(built):
    monitor = yaml.safe_load((FOLDER / "monitoring" / "pod-monitor.yaml").read_text())["spec"]
    [label], [endpoint] = monitor["selector"]["matchExpressions"], monitor["podMetricsEndpoints"]
    for name, containers in (
        ("example-app", "initContainers"),
        ("sidelight-consumer", "containers"),
    ):
        pod = template(built, name)
        assert label["key"] in pod["metadata"]["labels"]
        assert pod["spec"][containers][0]["ports"][0]["name"] == endpoint["port"]
