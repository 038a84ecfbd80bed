"""The Python examples of docs/clients.md, on the sample shop."""

import os
import re
import subprocess
import sys

import pytest

from harness.daemon import ROOT
from harness.release import RELEASE, git
from interop.samples import load_sample_shop

CHECKS = """
engine.dispose()
assert city == ("Bergen",)
assert frame.columns.tolist() == ["City", "sum"]
assert "Quantity" in sales.columns
assert "Bergen" in table["City"].to_pylist()
"""


def examples_in(manual, daemon):
    manual = manual.replace("127.0.0.1:7654", daemon.address)
    return "".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)) + CHECKS


def test_the_examples_run(daemon):
    load_sample_shop(daemon)
    exec(examples_in((ROOT / "docs" / "clients.md").read_text(), daemon), {})


@pytest.mark.parametrize("revision", ["HEAD", RELEASE])
def test_a_client_from_a_git_url_runs_its_own_manual(daemon, tmp_path, revision):
    commit = git("rev-parse", revision).strip()
    url = f"git+file://localhost{ROOT}@{commit}#subdirectory=client/python"
    installed = tmp_path / "installed"
    install = ["-m", "pip", "install", "--quiet", "--no-deps", "--target", installed]
    subprocess.run([sys.executable, *install, f"orrery @ {url}"], cwd=tmp_path, check=True)

    load_sample_shop(daemon)
    program = examples_in(git("show", f"{commit}:docs/clients.md"), daemon)
    program += f"assert orrery.__file__.startswith({str(installed)!r})"
    environment = os.environ | {"PYTHONPATH": str(installed)}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
