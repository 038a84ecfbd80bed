"""Runs each command of the tutorial, and compares what it prints with the page."""

import os
import re
import subprocess

from harness.daemon import BIN, ROOT


def steps():
    page = (ROOT / "docs" / "tutorial.md").read_text()
    for block in re.findall(r"(?ms)^```console\n(.*?)^```", page):
        for command, output in re.findall(r"(?m)^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", block):
            yield command.replace("\n> ", "\n"), output


def without_measures(text):
    return re.sub(r"[\d.]+ (s|ms|kB|files)\b| +$", "", text, flags=re.MULTILINE)


def test_the_tutorial(tmp_path):
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    commands = list(steps())
    assert len(commands) > 10
    for command, output in commands:
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=tmp_path,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert without_measures(done.stdout) == without_measures(output), command
        assert (done.returncode != 0) == ("Error: " in output), command
