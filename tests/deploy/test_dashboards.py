"""What can be checked without data. tests/e2e/test_alerting.py runs every query."""

import itertools
import json

import pytest
import yaml

from tests.deploy.grafana import DASHBOARDS, panels
from tests.deploy.promtool import DEPLOY
from tests.support import needs


def test_the_json_is_what_its_source_builds():
    needs.library("grafana_foundation_sdk", "dev")
    from deploy.grafana.source import rendered

    shipped = {file: file.read_text() for file in DASHBOARDS}
    assert shipped == rendered(), "run: python -m deploy.grafana.source"


@pytest.mark.parametrize("file", DASHBOARDS, ids=lambda file: file.stem)
def test_panels_are_described_and_tile_the_grid(file):
    dashboard = json.loads(file.read_text())
    assert all(panel["description"] for panel in panels(dashboard))
    assert len({panel["id"] for panel in dashboard["panels"]}) == len(dashboard["panels"])
    squares = [
        square
        for box in (panel["gridPos"] for panel in dashboard["panels"])
        for square in itertools.product(
            range(box["x"], box["x"] + box["w"]), range(box["y"], box["y"] + box["h"])
        )
    ]
    height = 1 + max(y for _, y in squares)
    assert sorted(squares) == sorted(itertools.product(range(24), range(height)))


def test_exemplars_lead_to_a_data_source_that_exists():
    file = DEPLOY / "grafana" / "provisioning" / "datasources" / "sidelight.yml"
    sources = {source["uid"]: source for source in yaml.safe_load(file.read_text())["datasources"]}
    trace, _ = sources["prometheus"]["jsonData"]["exemplarTraceIdDestinations"]
    assert (trace["name"], sources[trace["datasourceUid"]]["type"]) == ("trace_id", "jaeger")
