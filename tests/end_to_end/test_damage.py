"""Damage on disk is named, and never becomes a wrong answer."""

import re
from random import Random

import pytest

from end_to_end.shop import whole_batches
from harness.daemon import CommandError, CrashError

ROWS = 20_000


def flip_byte(path, share):
    content = bytearray(path.read_bytes())
    content[int(len(content) * share)] ^= 0x10
    path.write_bytes(content)


def test_damaged_block_fails_only_the_queries_that_read_it(start_daemon):
    daemon = start_daemon("--block-rows", "1000")
    daemon.execute("CREATE TABLE t (n integer, noise bigint) WITH (sort_key = 'n')")
    random = Random(1)
    noise = [random.getrandbits(62) for _ in range(ROWS)]
    daemon.load_text("t", "n,noise\n" + "".join(f"{n},{x}\n" for n, x in enumerate(noise)))
    daemon.stop()
    # Noise does not compress, so it is nearly all of the largest file.
    segment = max(daemon.data.iterdir(), key=lambda path: path.stat().st_size)
    flip_byte(segment, 0.52)

    daemon.start()

    for arguments in (["sql", "SELECT sum(noise) FROM t"], ["compact"], ["check"]):
        if arguments == ["compact"]:
            daemon.execute("INSERT INTO t VALUES (10500, 0); DELETE FROM t WHERE n = 1000")
        with pytest.raises(CommandError, match=re.escape(segment.name)):
            daemon.run(*arguments)
    assert daemon.query("SELECT sum(noise) FROM t WHERE n < 1000") == [(str(sum(noise[:1000])),)]
    assert daemon.query("SELECT count(n) FROM t") == [(str(ROWS),)]


@pytest.mark.parametrize("damage", ["first byte", "middle", "last byte", "cut short", "removed"])
def test_damage_to_any_file_is_named(shop, damage):
    shop.run("compact")
    shop.restart()
    shop.stop()
    files = [path for path in sorted(shop.data.iterdir()) if path.is_file()]
    for path in files:
        content = path.read_bytes()
        # The lock file holds no data.
        if "lock" in path.name.lower():
            continue
        match damage:
            case "cut short":
                path.write_bytes(content[: len(content) // 2])
            case "removed":
                path.unlink()
            case place:
                flip_byte(path, {"first byte": 0, "middle": 0.5, "last byte": 1 - 1e-9}[place])

        assert path.name.lower() in complaint(shop).lower()

        path.write_bytes(content)
    shop.start()
    assert whole_batches(shop) == {1, 2, 3}


def complaint(daemon):
    """Why the daemon refuses to start or, if it does start, what `check` finds."""
    try:
        daemon.start()
    except CrashError as error:
        assert daemon.process.returncode > 0
        return str(error)
    try:
        assert whole_batches(daemon) == {1, 2, 3}
    except CommandError as error:
        assert re.search("damaged|No such file", str(error))
    with pytest.raises(CommandError) as failure:
        daemon.run("check")
    daemon.stop()
    return str(failure.value)
