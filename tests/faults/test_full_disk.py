"""`DATA_DIR` on a small file system of the test's own, which really fills up."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.faults.rig import Rig, notices_outage, settled
from tests.support.network import closed_port


class Disk:
    def __init__(self, folder):
        self.folder, self._ballast = folder, folder / "ballast"

    def fill(self):
        with (
            Path("/dev/zero").open("rb") as zeros,
            self._ballast.open("ab", buffering=0) as ballast,
            pytest.raises(OSError, match="No space left"),
        ):
            shutil.copyfileobj(zeros, ballast)

    def free(self):
        self._ballast.unlink()


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs needs Linux and root, with the right to mount")
    try:
        yield Disk(folder)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def unwritable(process):
    return process.metric("sidelight_records_dropped_total", reason="spool_unwritable")


def test_the_spools_disk_fills_while_kafka_is_down(tmp_path, disk, kafka_settings, postgres_url):
    with Rig(tmp_path, data_dir=disk.folder, database_url=postgres_url, **kafka_settings) as rig:
        proxy = rig.start("proxy", kafka_bootstrap=f"127.0.0.1:{closed_port()}")
        with rig.traffic():
            settled(lambda: proxy.metric("sidelight_spool_bytes"), "records in the spool")
            disk.fill()
            settled(lambda: unwritable(proxy), "a counted drop")
        spool = disk.folder / "spool"

        def all_are_placed():
            lines = sum(file.read_bytes().count(b"\n") for file in spool.iterdir())
            return lines + unwritable(proxy) == len(rig.sent)

        settled(all_are_placed, "each call to be spooled or counted")
        dropped = unwritable(proxy)
        rig.stop(proxy)

        # With Kafka in reach, a full disk costs nothing more.
        rig.start("serve")
        with rig.traffic():
            pass
        assert rig.balance() == {"dropped": dropped}


def test_the_disk_of_the_log_the_spool_and_the_store_is_full_at_start_and_fills_again(
    tmp_path, disk
):
    with Rig(tmp_path, data_dir=disk.folder) as rig:
        disk.fill()
        serve = rig.start("serve")
        for _ in range(2):
            with rig.traffic():
                earlier = unwritable(serve)

                def drops_more(earlier=earlier):
                    disk.fill()
                    return unwritable(serve) > earlier

                settled(drops_more, "a counted drop")
                assert serve.get("/readyz").status_code == 200
                disk.free()
            assert rig.balance() == {"dropped": unwritable(serve)}
            assert rig.report(rig.call()).hallucination.status == "passed"
        disk.fill()
        rig.stop(serve)
        with rig.database.reading() as connection:
            assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"


def test_the_stores_disk_fills_and_no_call_is_lost(tmp_path, disk):
    with Rig(tmp_path, database_url=f"sqlite:///{disk.folder}/store.sqlite") as rig:
        serve = rig.start("serve")
        with rig.traffic():
            rig.report(rig.sent[0])
            disk.fill()
            notices_outage(serve, "store")
            assert "disk is full" in serve.output
            assert serve.report(rig.sent[0])["id"] == rig.sent[0]
            disk.free()
        assert rig.balance() == {}
        assert serve.metric("sidelight_reports_total") == len(rig.sent)
