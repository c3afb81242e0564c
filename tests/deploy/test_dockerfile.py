"""The image, as far as it can be checked without a container engine."""

import shutil
import subprocess
import sys
import tomllib
import zipfile

from tests.deploy.containers import Container, image, image_variables, output_of
from tests.support.needs import ROOT


def admitted():
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if line[0] != "#"]
    assert rules[0] == "*"
    return [rule[1:] for rule in rules if rule[0] == "!"]


def test_hadolint_has_no_remark():
    assert output_of("hadolint", ROOT / "Dockerfile") == ""


def test_it_runs_as_a_numbered_user_who_owns_the_data_folder():
    user, folder = image()["USER"].partition(":")[0], image_variables()["SIDELIGHT_DATA_DIR"]
    assert int(user) > 0
    assert f"--uid {user} " in image()["RUN"]
    assert image()["RUN"].endswith(f"-o sidelight -g sidelight -m 0700 {folder}")
    assert image()["VOLUME"] == folder


def test_what_the_build_is_sent_makes_the_whole_package(tmp_path):
    context = tmp_path / "context"
    context.mkdir()
    for name in admitted():
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, context / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(ROOT / name, context)
    build = [sys.executable, "-m", "uv", "build", "--quiet", "--wheel", "--out-dir", tmp_path]
    subprocess.run([*build, context], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        shipped = set(wheel.namelist())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    for package in project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]:
        folder = context / package
        files = {str(f.relative_to(folder.parent)) for f in folder.rglob("*") if f.is_file()}
        assert files
        assert files <= shipped
    assert "constraints.txt" in admitted()


def test_the_default_command_serves_and_the_health_check_follows_it(tmp_path):
    container = Container(tmp_path / "container")
    assert not container.is_healthy()
    with container:
        assert container.is_healthy()
        assert sorted(container.ports) == [int(port) for port in image()["EXPOSE"].split()]
        assert container.base_url == f"{container.url(8080)}/v1"
        assert container.terminate() == 0
    assert (tmp_path / "container" / "volume" / "store.sqlite").exists()
