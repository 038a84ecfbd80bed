"""For the full length: ORRERY_SOAK_SECONDS=600 pytest -s tests/server/test_soak.py"""

import os
import re
import subprocess
from pathlib import Path

from harness.daemon import BIN

SECONDS = int(os.environ.get("ORRERY_SOAK_SECONDS", "8"))
MIB = 1 << 20


def soak_and_measure(daemon, seconds):
    subprocess.run([BIN / "soak", daemon.address, str(seconds)], check=True)
    daemon.run("compact")
    process = Path(f"/proc/{daemon.process.pid}")
    use = {
        "reserved": int(daemon.query("SELECT reserved_bytes FROM system.memory")[0][0]),
        "resident": int(re.search(r"RssAnon:\s*(\d+)", (process / "status").read_text())[1]) << 10,
        "descriptors": len(list((process / "fd").iterdir())),
        "files": len(list(daemon.data.iterdir())),
        "disk": sum(file.stat().st_size for file in daemon.data.iterdir()),
    }
    print(use)
    return use


def test_a_mixed_load_gets_right_answers_and_leaves_resources_level(daemon):
    early = soak_and_measure(daemon, SECONDS // 4)
    late = soak_and_measure(daemon, SECONDS - SECONDS // 4)
    slack = {"reserved": MIB, "resident": 64 * MIB, "descriptors": 4, "files": 8, "disk": 2 * MIB}
    assert {name: late[name] for name in late if late[name] > early[name] + slack[name]} == {}
    assert daemon.query("SELECT count(*) FROM system.queries") == [("1",)]
    daemon.run("check")
