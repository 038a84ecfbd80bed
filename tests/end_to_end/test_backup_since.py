"""A backup that builds on an earlier one is as whole as any, and never changes that one."""

import shutil
import tempfile
from pathlib import Path

import pytest

from end_to_end.shop import load_arguments, whole_batches
from harness.daemon import CommandError, Daemon
from replicas.following import call, files_of


@pytest.fixture
def monday(shop, tmp_path):
    shop.run("compact")
    shop.run("backup", tmp_path / "monday" / "data")
    return tmp_path / "monday" / "data"


def expect_batches(data, batches):
    with Daemon(data.parent) as restored:
        restored.run("check")
        assert whole_batches(restored) == batches


def test_it_links_what_has_not_changed(shop, monday, tmp_path):
    tuesday = tmp_path / "tuesday" / "data"
    before = files_of(monday)
    shop.execute("INSERT INTO product VALUES ('new', 9, 1); DELETE FROM product WHERE id = 'new'")
    report = shop.run("backup", tuesday, "--since", monday).stderr

    assert "Transferred" in report
    after = files_of(tuesday)
    linked = {path.name for path in tuesday.iterdir() if path.stat().st_nlink == 2}
    assert linked == {name for name in after if after[name] == before.get(name)}
    assert {".segment", ".keys"} <= {Path(name).suffix for name in linked}
    assert any(
        after[name].startswith(before[name]) for name in after.keys() & before.keys() - linked
    )
    assert files_of(monday) == before
    shutil.rmtree(monday)
    expect_batches(tuesday, {1, 2, 3})


def test_a_server_on_either_backup_leaves_the_other_alone(shop, monday, tmp_path):
    tuesday, wednesday = (tmp_path / day / "data" for day in ("tuesday", "wednesday"))
    shop.run("backup", tuesday, "--since", monday)
    shop.run("backup", wednesday, "--since", tuesday)
    before = files_of(tuesday)
    for data in (monday, wednesday):
        with Daemon(data.parent) as restored:
            restored.run(*load_arguments(tmp_path, 4))
            assert whole_batches(restored) == {1, 2, 3, 4}
        expect_batches(data, {1, 2, 3, 4})
    assert files_of(tuesday) == before


def test_wrong_bytes_of_the_earlier_one_are_not_used(shop, monday, tmp_path):
    # It goes its own way, with the file names that the shop will use too.
    with Daemon(monday.parent) as restored:
        restored.run(*load_arguments(tmp_path, 5))
    damaged, cut, lost = sorted(monday.glob("*.segment"))[:3]
    damaged.write_bytes(damaged.read_bytes()[:50] + b"damage" + damaged.read_bytes()[56:])
    cut.write_bytes(cut.read_bytes()[:101])
    lost.unlink()
    shop.run(*load_arguments(tmp_path, 4))

    shop.run("backup", tmp_path / "tuesday" / "data", "--since", monday)
    expect_batches(tmp_path / "tuesday" / "data", {1, 2, 3, 4})


def test_it_copies_where_it_cannot_link(shop, monday):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as elsewhere:
        tuesday = Path(elsewhere, "data")
        shop.run("backup", tuesday, "--since", monday)
        assert files_of(tuesday) == files_of(monday)


def test_the_earlier_one_must_be_a_finished_backup(shop, monday, tmp_path):
    (monday / "backup.partial").touch()
    reasons = {monday: "unfinished", tmp_path / "none": "no backup there", shop.data: "a server"}
    for earlier, reason in reasons.items():
        with pytest.raises(CommandError, match=reason):
            shop.run("backup", tmp_path / "tuesday", "--since", earlier)
    assert not (tmp_path / "tuesday").exists()
    with pytest.raises(CommandError, match="it is the earlier backup"):
        shop.run("backup", monday, "--since", monday / ".." / monday.name)


def test_a_client_of_the_first_release_gets_whole_files(daemon, tmp_path):
    daemon.execute("CREATE TABLE t AS SELECT 'seven' AS n")
    data = tmp_path / "copy" / "data"
    data.mkdir(parents=True)
    for message in call(daemon.address, "orrery.v1.Orrery/Backup")[0]:
        # The name, and then the data, whose length ends with the first byte below 128.
        name, rest = message[2 : 2 + message[1]].decode(), message[3 + message[1] :]
        (data / name).write_bytes(rest[next(i for i, byte in enumerate(rest) if byte < 128) + 1 :])
    assert name == "manifest"
    with Daemon(data.parent) as restored:
        assert restored.query("SELECT n FROM t") == [("seven",)]
