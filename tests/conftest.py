import os

import pytest

from sidelight_core.settings import Settings
from tests.support.network import closed_port

pytest_plugins = ["tests.support.components"]


@pytest.fixture(autouse=True)
def _isolated_environment(monkeypatch, tmp_path):
    """No test reads the developer's settings, or can reach the default upstream."""
    for name in list(os.environ):
        if name.startswith(("SIDELIGHT_", "OTEL_", "OXLO_", "OPENAI_")) or name.lower().endswith(
            "_proxy"
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("SIDELIGHT_UPSTREAM_URL", f"http://127.0.0.1:{closed_port()}/v1")
    monkeypatch.setenv("SIDELIGHT_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def settings():
    return Settings()
