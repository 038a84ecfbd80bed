"""The last release, from the repository's history."""

import subprocess

import pytest

from harness.daemon import ROOT

RELEASE = "2c9bbd4f60143aac7c04a686c850f57cedd66aa6"


def git(*arguments: str) -> str:
    """Skips a test that names the release in a shallow clone, which lacks it."""
    has_release = ["git", "-C", str(ROOT), "cat-file", "-e", RELEASE]
    if RELEASE in arguments and subprocess.run(has_release, capture_output=True).returncode != 0:
        pytest.skip("this clone lacks the release")
    return subprocess.check_output(["git", "-C", ROOT, *arguments], text=True)
