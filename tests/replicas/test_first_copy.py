"""A copy resumes, is verified, and pins little of the primary's disk."""

from contextlib import suppress
from queue import SimpleQueue
from threading import Event

import grpc
import pytest

from harness.daemon import CommandError, CrashError, Daemon
from harness.waiting import wait_until
from replicas.following import catch_up, is_healthy

TOTAL = "SELECT count(*), min(v), max(v) FROM wide"
MIB = 1 << 20


def fill(daemon, rows):
    """Gives the bytes of the table, which hardly compresses."""
    daemon.execute(f"CREATE TABLE wide AS SELECT random() AS v FROM generate_series(1, {rows})")
    assert copied_bytes(daemon.data) > 6 * rows
    return copied_bytes(daemon.data)


def copied_bytes(folder):
    total = 0
    for path in folder.glob("*.segment"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def test_first_copy_serves_nothing_until_it_is_whole_and_resumes(daemon, wire, start_daemon):
    size = fill(daemon, 1_000_000)
    wire.limit = size - MIB // 2
    replica = start_daemon("--follow", wire.address)
    wait_until(lambda: copied_bytes(replica.data) > size / 2 + MIB / 2)
    assert not is_healthy(replica)
    with pytest.raises(CommandError, match="first copy"):
        replica.query(TOTAL)
    replica.kill()
    with pytest.raises(CrashError, match="first copy is unfinished"):
        Daemon(replica.data.parent)

    wire.cut()
    wire.sent_bytes, wire.limit = 0, None
    replica.start()
    catch_up(replica, daemon)
    assert replica.query(TOTAL) == daemon.query(TOTAL)
    assert wire.sent_bytes < size / 2


def test_bytes_that_change_on_the_way_are_never_shown(daemon, wire, start_daemon):
    replica = start_daemon("--follow", wire.address)
    catch_up(replica, daemon)
    wire.edit = lambda data: data.replace(b"original", b"tampered")
    daemon.execute("CREATE TABLE t (n integer); COMMENT ON TABLE t IS 'original'")
    error = "SELECT error FROM system.replication"
    wait_until(lambda: "checksum" in (replica.query(error)[0][0] or ""))
    assert replica.query("SELECT comment FROM system.comments") == []

    wire.edit = lambda data: data
    catch_up(replica, daemon)
    assert replica.query("SELECT comment FROM system.comments") == [("original",)]


def test_a_block_that_changes_on_the_way_is_fetched_again(daemon, wire, start_daemon):
    replica = start_daemon("--follow", wire.address)
    catch_up(replica, daemon)
    wire.limit = 0
    fill(daemon, 20_000)
    [segment] = daemon.data.glob("*.segment")
    inside = segment.read_bytes()[5000:5008]
    wire.edit, wire.limit = lambda data: data.replace(inside, inside[::-1]), None
    wait_until(lambda: "a block fails its checksum" in replica.log.read_text())
    assert replica.query("SELECT table_name FROM system.tables") == []

    wire.edit = lambda data: data
    catch_up(replica, daemon)
    replica.run("check")


def test_damage_on_the_primary_is_named_as_the_primarys(daemon, start_daemon):
    fill(daemon, 20_000)
    [segment] = daemon.data.glob("*.segment")
    with segment.open("r+b") as file:
        file.seek(5000)
        file.write(b"damaged!")
    replica = start_daemon("--follow", daemon.address)
    wait_until(lambda: f"The primary says: {segment} is damaged" in replica.log.read_text())
    daemon.execute("DROP TABLE wide")
    catch_up(replica, daemon)


def test_a_replica_that_stalls_in_a_copy_is_cut_off(daemon, wire, start_daemon):
    daemon.restart("--stall-timeout", "1")
    replica = start_daemon("--follow", wire.address)
    catch_up(replica, daemon)
    wire.limit = wire.sent_bytes + MIB
    fill(daemon, 2_000_000)
    wait_until(wire.is_held)
    daemon.execute("DROP TABLE wide")
    wait_until(lambda: copied_bytes(daemon.data) == 0)

    wire.limit = None
    catch_up(replica, daemon)
    wait_until(lambda: copied_bytes(replica.data) == 0)


@pytest.mark.parametrize("method", ["Follow", "Backup"])
def test_a_stall_that_fills_the_socket_is_cut_off_too(daemon, wire, method):
    """The client's window is so wide that only TCP holds the server back."""
    daemon.restart("--stall-timeout", "1")
    fill(daemon, 5_000_000)
    wire.limit = MIB
    options = [
        ("grpc.enable_http_proxy", 0),
        ("grpc.http2.bdp_probe", 0),
        ("grpc.http2.lookahead_bytes", 100 * MIB),
    ]
    with grpc.insecure_channel(wire.address, options) as channel:
        pieces = channel.unary_stream(f"/orrery.v1.Orrery/{method}")(b"")
        wait_until(wire.is_held)
        daemon.execute("DROP TABLE wide")
        wait_until(lambda: copied_bytes(daemon.data) == 0)
        pieces.cancel()


def test_transfers_beyond_the_limit_wait_their_turn(daemon, start_daemon):
    released, ended = Event(), SimpleQueue()

    def no_request():
        released.wait()
        yield from ()

    with grpc.insecure_channel(daemon.address, [("grpc.enable_http_proxy", 0)]) as channel:
        follow = channel.stream_stream("/orrery.v1.Orrery/Follow")
        calls = [follow(no_request()) for _ in range(65)]
        try:
            for one in calls:
                one.add_done_callback(ended.put)
            refused = ended.get(timeout=60)
            assert refused.code() == grpc.StatusCode.UNAVAILABLE
            assert "64 replicas are copying already" in refused.details()
            replica = start_daemon("--follow", daemon.address)
        finally:
            released.set()
    catch_up(replica, daemon)
