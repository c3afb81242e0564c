"""Installed outside the checkout, with none of the extras, Sidelight does its main job."""

import shutil
import subprocess
import sys

import pytest

from tests.support import needs
from tests.support.calls import WRONG, tower_messages
from tests.support.processes import Sidelight
from tests.support.traffic import answering, ask, client
from tests.support.upstream import Upstream


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True)


def wheel(folder):
    uv("build", "--wheel", "--out-dir", folder, needs.ROOT)
    return next(folder.glob("*.whl"))


def git_url(_):
    if not (needs.ROOT / ".git").exists() or not shutil.which("git"):
        pytest.skip("this is not a git checkout")
    return f"git+file://{needs.ROOT}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_serve_works_from(source, tmp_path):
    venv = tmp_path / "venv"
    uv("venv", "--python", sys.executable, venv)
    pinned = ("--constraint", needs.ROOT / "constraints.txt")
    uv("pip", "install", "--python", venv, *pinned, source(tmp_path))
    program = venv / "bin" / "sidelight"
    with (
        Upstream(answering([WRONG])) as upstream,
        Sidelight("serve", tmp_path, program=[program], upstream_url=upstream.url) as server,
        client(server.base_url) as sdk,
    ):
        call_id, _ = ask(sdk, tower_messages(), stream=True)
        report = server.report(call_id)
        assert server.metric("sidelight_verdicts_total", status="flagged") == 1
        assert "330 metres" in server.get(f"/calls/{call_id}").text
    assert [audit["name"] for audit in report["audits"] if audit["status"] == "failed"] == []
    assert "features" in subprocess.check_output([program, "--help"], text=True)
