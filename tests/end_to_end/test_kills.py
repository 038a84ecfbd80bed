"""kill -9 at a random moment leaves the old state or the new one, and never loses an answer."""

import subprocess
import time
from random import Random

import pytest

from end_to_end.shop import load_arguments, whole_batches

KILLS = 12


def seconds_of(daemon, arguments):
    began = time.monotonic()
    daemon.run(*arguments)
    return time.monotonic() - began


def kill_during(daemon, arguments, delay):
    """Restarts the daemon, and says whether the command had been acknowledged."""
    with subprocess.Popen(daemon.command(*arguments), stderr=subprocess.DEVNULL) as client:
        time.sleep(delay)
        daemon.kill()
    daemon.start()
    return client.returncode == 0


@pytest.mark.parametrize("seed", [1, 2])
def test_kill_during_loads(shop, tmp_path, seed):
    random = Random(seed)
    duration = seconds_of(shop, load_arguments(tmp_path, 4))
    for batch in range(5, 5 + KILLS):
        arguments = load_arguments(tmp_path, batch)
        before, after = set(range(1, batch)), set(range(1, batch + 1))

        acknowledged = kill_during(shop, arguments, duration * random.uniform(0.3, 1.2))

        assert whole_batches(shop) in ([after] if acknowledged else [before, after])
        shop.run("check")
        # The batch id makes it safe to retry without knowing which it was.
        shop.run(*arguments)
        assert whole_batches(shop) == after


@pytest.mark.parametrize("seed", [1, 2])
def test_kill_during_compactions(shop, tmp_path, seed):
    random = Random(seed)
    batches = {1, 2, 3}
    duration = seconds_of(shop, ["compact"])
    for batch in range(4, 4 + KILLS):
        shop.run(*load_arguments(tmp_path, batch))
        oldest = min(batches)
        for table in ("visit", "sale", "product"):
            shop.execute(f"DELETE FROM {table} WHERE batch = {oldest}")
        batches ^= {batch, oldest}

        kill_during(shop, ["compact"], duration * random.uniform(0.2, 1.2))

        assert whole_batches(shop) == batches
        shop.run("check")


def test_kill_during_alterations(shop):
    """Moving the dimension rewrites it and both tables that reference it."""

    def kind():
        return shop.query("SELECT kind FROM system.tables WHERE table_name = 'product'")[0][0]

    def move():
        change = "SET (sort_key = 'id')" if kind() == "dimension" else "RESET (sort_key)"
        return ["sql", f"ALTER TABLE product {change}"]

    duration = seconds_of(shop, move())
    for kill in range(KILLS // 2):
        before = kind()

        acknowledged = kill_during(shop, move(), duration * (kill + 2) / (KILLS // 2))

        assert kind() != before or not acknowledged
        assert whole_batches(shop) == {1, 2, 3}
        shop.run("check")


def test_kills_leave_no_files_behind(shop, tmp_path):
    def stored_bytes():
        shop.run("compact")
        shop.restart()
        return sum(path.stat().st_size for path in shop.data.rglob("*") if path.is_file())

    update = ["sql", "UPDATE visit SET batch = batch"]
    duration = seconds_of(shop, update)
    before = stored_bytes()
    for kill in range(KILLS):
        kill_during(shop, update, duration * (kill + 1) / KILLS)

    assert stored_bytes() < before * 1.1
    assert whole_batches(shop) == {1, 2, 3}
