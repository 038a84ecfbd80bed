"""The native API through the stubs that docs/api.md says how to generate."""

import os
import re
import subprocess
import sys
from pathlib import Path

from harness.daemon import ROOT
from interop.samples import load_sample_shop


def test_the_documented_command_and_program(daemon, tmp_path):
    section = (ROOT / "docs/api.md").read_text().partition("## Generating stubs")[2]
    commands, program, *_ = re.findall(r"(?s)```(?:sh|python)\n(.*?)```", section)
    load_sample_shop(daemon)
    (tmp_path / "proto").symlink_to(ROOT / "proto")
    (tmp_path / "elsewhere").mkdir()
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(tmp_path / "stubs"),
    }
    # requirements.txt has installed the generator, so pip fetches nothing.
    subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env=environment, check=True)
    printed = subprocess.check_output(
        [sys.executable, "-c", program.replace("127.0.0.1:7654", daemon.address)],
        cwd=tmp_path / "elsewhere",
        env=environment,
        text=True,
    )
    assert [(printed.strip(),)] == daemon.query("SELECT City FROM Store WHERE StoreID = 1")
