"""A folder follows only a server whose history leads through its own."""

import re
import shutil
import subprocess

import pytest

from end_to_end.shop import load_arguments, whole_batches
from harness.daemon import BIN, ROOT, CommandError, CrashError, Daemon
from harness.waiting import wait_until
from replicas.following import catch_up, connect, files_of, is_healthy, last_commit, state, value_of


def expect_refused(stopped, primary, reason):
    before = files_of(stopped.data)
    with pytest.raises(CrashError, match=reason) as refusal:
        Daemon(stopped.data.parent, "--follow", primary.address)
    assert f"{stopped.data} cannot follow {primary.address}" in str(refusal.value)
    assert files_of(stopped.data) == before


def text_rows(connection, table):
    with connection.cursor().copy(f"COPY (SELECT * FROM {table}) TO STDOUT") as copy:
        return sorted(b"".join(map(bytes, copy)).splitlines())


def test_another_database_is_refused(daemon, start_daemon):
    other = start_daemon()
    other.execute("CREATE TABLE t (n integer)")
    ids = [each.query("SHOW database_id")[0][0] for each in (other, daemon)]
    other.stop()
    expect_refused(other, daemon, "another database, {}, and the primary {}".format(*ids))


def test_a_folder_of_the_first_release_cannot_follow_but_can_be_followed(
    daemon, start_daemon, tmp_path
):
    shutil.copytree(ROOT / "tests" / "format" / "version1", tmp_path / "old" / "data")
    before = files_of(tmp_path / "old" / "data")
    with pytest.raises(CrashError, match="another database"):
        Daemon(tmp_path / "old", "--follow", daemon.address)
    assert files_of(tmp_path / "old" / "data") == before

    with Daemon(tmp_path / "old") as upgraded:
        replica = start_daemon("--follow", upgraded.address)
        with connect(upgraded) as writer, connect(replica) as reader:
            for (table,) in writer.execute("SELECT table_name FROM system.tables").fetchall():
                writer.execute(f"ALTER TABLE {table} ADD added text DEFAULT 'new'")
                catch_up(replica, upgraded)
                assert text_rows(reader, table) == text_rows(writer, table)


def test_checking_a_folder_gives_it_no_history_of_its_own(start_daemon):
    daemon = start_daemon("--no-maintenance")
    daemon.execute("CREATE TABLE t (n integer);" + "INSERT INTO t VALUES (1);" * 40)
    daemon.stop()
    before = files_of(daemon.data)
    subprocess.run([BIN / "orrery", "--data", daemon.data, "check"], check=True)
    assert files_of(daemon.data) == before


def test_an_unused_folder_and_a_backup_can_both_follow(shop, wire, start_daemon, tmp_path):
    shop.run("backup", tmp_path / "seeded" / "data")
    shop.execute("UPDATE product SET price = price")
    with Daemon(tmp_path / "seeded", "--follow", wire.address) as seeded:
        catch_up(seeded, shop)
        assert whole_batches(seeded) == {1, 2, 3}
        assert wire.sent_bytes < sum(map(len, files_of(shop.data).values())) / 4
    unused = start_daemon()
    unused.restart("--follow", shop.address)
    catch_up(unused, shop)
    assert whole_batches(unused) == {1, 2, 3}


@pytest.mark.parametrize("copied", ["by backup", "after a kill"])
def test_an_older_copy_in_the_primarys_place_is_refused(shop, replica, tmp_path, copied):
    if copied == "by backup":
        shop.run("backup", tmp_path / "older")
    else:
        shop.kill()
        shutil.copytree(shop.data, tmp_path / "older")
        shop.start()
    shop.run(*load_arguments(tmp_path, 4))
    catch_up(replica, shop)
    shop.kill()
    shop.data.rename(tmp_path / "newer")
    (tmp_path / "older").rename(shop.data)

    shop.start()
    wait_until(lambda: state(replica) == "refused")
    # It passes the replica's commit number, and uses the same file names.
    for batch in (5, 6, 7):
        shop.run(*load_arguments(tmp_path, batch))
    wait_until(lambda: not is_healthy(replica, "orrery.replication"))
    assert whole_batches(replica) == {1, 2, 3, 4}
    with pytest.raises(CommandError, match="not in this server's history"):
        shop.execute(f"SET min_commit = '{last_commit(replica)}'")
    replica.stop()
    expect_refused(replica, shop, r"diverged .* agree up to commit \d+.* restored backup")

    shop.kill()
    shutil.rmtree(shop.data)
    (tmp_path / "newer").rename(shop.data)
    shop.start()
    replica.start()
    shop.run(*load_arguments(tmp_path, 8))
    catch_up(replica, shop)
    assert whole_batches(replica) == {1, 2, 3, 4, 8}


def test_an_old_primary_that_lost_nothing_follows_the_new_one(daemon, start_daemon):
    daemon.execute("CREATE TABLE t (n integer PRIMARY KEY); INSERT INTO t VALUES (1)")
    replica = start_daemon("--follow", daemon.address)
    # The end of the session would be one more commit.
    with connect(daemon) as session:
        session.execute("CREATE TEMPORARY TABLE mine AS SELECT 'a' AS a; INSERT INTO t VALUES (2)")
        catch_up(replica, daemon)
        daemon.kill()
    replica.restart("--threads", "1")
    replica.execute("INSERT INTO t VALUES (3)")

    with Daemon(daemon.data.parent, "--follow", replica.address) as old:
        catch_up(old, replica)
        assert old.query("SELECT sum(n) FROM t") == [("6",)]


def test_replicas_that_follow_each_other_do_not_pass_for_current(daemon, start_daemon):
    replica = start_daemon("--follow", daemon.address)
    catch_up(replica, daemon)
    daemon.stop()
    daemon.flags = ("--follow", replica.address)
    daemon.start(daemon.address)
    error = "SELECT coalesce(error, '') FROM system.replication"
    wait_until(lambda: any("leads back" in value_of(each, error) for each in (daemon, replica)))

    replica.stop()
    replica.flags = ()
    replica.start(replica.address)
    replica.execute("CREATE TABLE t (n integer)")
    catch_up(daemon, replica)


def test_the_failover_drill_of_the_manual(tmp_path):
    manual = (ROOT / "docs" / "operations.md").read_text()
    script, printed = re.search(
        r"### A drill\n.*?```sh\n(.*?)```.*?```text\n(.*?)```", manual, re.DOTALL
    ).groups()
    done = subprocess.run(
        ["bash", "-euc", f"trap 'kill -9 $(jobs -p) 2>/dev/null || true' EXIT\n{script}"],
        cwd=tmp_path,
        env={"PATH": f"{BIN}:/usr/bin:/bin"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stdout) == (0, printed), done.stderr
