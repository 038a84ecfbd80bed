"""A replica fetches again what it finds damaged."""

import shutil
from contextlib import suppress

import psycopg
import pytest

from end_to_end.shop import load_arguments, whole_batches
from harness.daemon import CommandError, CrashError, Daemon
from harness.waiting import wait_until
from replicas.following import catch_up, connect, files_of, state, value_of


def damage(path, how):
    if how == "removed":
        path.unlink()
        return
    content = path.read_bytes()
    with path.open("r+b") as file:
        if how == "cut":
            file.truncate(len(content) // 3)
        else:
            file.seek(len(content) // 2)
            file.write(bytes([content[len(content) // 2] ^ 0x55]))


def numbered_files(daemon):
    return {name: data for name, data in files_of(daemon.data).items() if name.startswith("0")}


def await_mending(replica, primary):
    def is_mended():
        with suppress(CommandError, FileNotFoundError):
            return replica.run("check") and numbered_files(replica) == numbered_files(primary)

    wait_until(is_mended)


@pytest.fixture
def daemon(start_daemon):
    return start_daemon("--no-maintenance")


@pytest.fixture
def noise(daemon):
    """The path of a table's only segment, in the middle of which lies a block."""
    daemon.execute("CREATE TABLE t AS SELECT random() AS v FROM generate_series(1, 20000)")
    [segment] = daemon.data.glob("*.segment")
    return segment


TOTAL = "SELECT count(DISTINCT v) FROM t"


@pytest.mark.parametrize("how", ["changed", "cut"])
def test_a_query_that_meets_damage_has_it_mended(daemon, noise, start_daemon, how):
    replica = start_daemon("--follow", daemon.address)
    catch_up(replica, daemon)
    with connect(replica) as older:
        older.execute("BEGIN; SELECT 1 FROM t LIMIT 0")
        # Its stamp must differ from the one that the query has just noted.
        noted = (replica.data / noise.name).stat().st_ctime_ns
        wait_until(lambda: replica.log.touch() or replica.log.stat().st_ctime_ns > noted)
        damage(replica.data / noise.name, how)
        with pytest.raises(psycopg.errors.DataCorrupted, match=f"{noise.name}.*needs no backup"):
            older.execute(TOTAL)
        wait_until(lambda: f"{noise.name} was damaged" in replica.log.read_text())
    assert value_of(replica, TOTAL) == value_of(daemon, TOTAL)
    assert numbered_files(replica) == numbered_files(daemon)


@pytest.mark.parametrize("how", ["changed", "cut", "removed"])
def test_every_kind_of_file_is_mended_while_it_runs_and_at_its_start(shop, replica, tmp_path, how):
    shop.execute("CREATE TABLE t AS SELECT generate_series(1, 9) AS n; DELETE FROM t WHERE n = 1")
    catch_up(replica, shop)
    await_mending(replica, shop)
    kinds = {path.suffix for path in replica.data.glob("0*")}
    assert kinds == {".segment", ".deleted", ".keys", ".rows", ".loads", ".catalog"}
    for path in list(replica.data.glob("0*")):
        damage(path, how)
    # It appends to logs that are damaged.
    shop.run(*load_arguments(tmp_path, 4))
    catch_up(replica, shop)
    await_mending(replica, shop)
    assert whole_batches(replica) == {1, 2, 3, 4}

    loads = "SELECT * FROM system.loads"
    for kind in sorted(kinds):
        replica.stop()
        damage(max(replica.data.glob(f"*{kind}")), how)
        replica.start()
        await_mending(replica, shop)
        assert replica.query(loads) == shop.query(loads), kind
    assert whole_batches(replica) == {1, 2, 3, 4}


@pytest.mark.parametrize("how", ["cut", "removed"])
@pytest.mark.parametrize("commit", [["sql", "CREATE TABLE other (a integer)"], ["compact"]])
def test_a_commit_that_leaves_a_damaged_log_alone_is_taken(shop, replica, how, commit):
    for kind in ("loads", "keys", "rows", "deleted", "catalog"):
        shop.execute(
            """DROP TABLE IF EXISTS other, t;
            CREATE TABLE t AS SELECT generate_series(1, 9) AS n; DELETE FROM t WHERE n = 1"""
        )
        catch_up(replica, shop)
        for path in list(replica.data.glob(f"*.{kind}")):
            damage(path, how)
        shop.run(*commit)
        catch_up(replica, shop)
        assert value_of(replica, "SELECT sum(n) FROM t") == 44, kind
        await_mending(replica, shop)


def test_damage_on_both_sides_holds_up_no_commit(daemon, noise, start_daemon):
    replica = start_daemon("--follow", daemon.address)
    catch_up(replica, daemon)
    for folder in (daemon.data, replica.data):
        damage(folder / noise.name, "changed")
    with pytest.raises(CommandError, match=noise.name):
        replica.run("check")
    wait_until(lambda: "The primary says" in replica.log.read_text())
    daemon.execute("CREATE TABLE later AS SELECT 7 AS n")
    catch_up(replica, daemon)
    assert value_of(replica, "TABLE later") == 7
    wait_until(lambda: state(replica) == "following")
    assert list(replica.data.glob("*.next")) == []


def test_a_damaged_folder_takes_nothing_of_another_history(daemon, noise, start_daemon):
    replica = start_daemon("--follow", daemon.address)
    catch_up(replica, daemon)
    replica.stop()
    damage(max(replica.data.glob("*.catalog")), "changed")
    before = files_of(replica.data)
    stranger = start_daemon()
    with pytest.raises(CrashError, match="another database"):
        Daemon(replica.data.parent, "--follow", stranger.address)
    assert files_of(replica.data) == before

    damage(replica.data / "manifest", "changed")
    with pytest.raises(CrashError, match="move the folder away, and follow with an empty one"):
        replica.start()
    shutil.move(replica.data, replica.data.with_name("damaged"))
    replica.start()
    catch_up(replica, daemon)
    assert value_of(replica, TOTAL) == value_of(daemon, TOTAL)
