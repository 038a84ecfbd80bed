"""Help, the manual page, completion in shells, and the private server."""

import os
import re
import shutil
import subprocess

import pytest

from harness.daemon import BIN, ROOT

SHELLS = ROOT / "client" / "cli" / "help" / "shells"


def orrery(*arguments, **options):
    return subprocess.run([BIN / "orrery", *arguments], capture_output=True, text=True, **options)


def test_every_command_and_flag_is_in_the_help_the_man_page_and_the_manual():
    roff = orrery("--man-page").stdout
    page = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou"], input=roff, capture_output=True, text=True
    )
    assert page.stderr == ""
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    commands = orrery("--complete", "").stdout.split()
    assert {"sql", "load", "import", "compact", "check", "backup"} <= set(commands)
    for command in commands:
        usage = orrery(command, "--help").stdout
        assert re.search(rf"Examples:\n +orrery .*{command}", usage)
        for flag in orrery("--complete", command, "--").stdout.split():
            assert flag in usage + orrery("--help").stdout
            assert flag in page.stdout
            assert flag in manual


@pytest.mark.parametrize(
    ("line", "choices"),
    [
        ("--data load c", ["cancel", "check", "compact"]),
        ("load t --re", ["--references", "--rejects", "--replace-where"]),
        ("sql --format j", ["json", "jsonl"]),
        ("load t --strict ", []),
    ],
)
def test_bash_completes(line, choices):
    script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _orrery "$1"; echo "${COMPREPLY[@]}" """
    command = ["bash", "-c", script, "", SHELLS / "orrery.bash", BIN / "orrery", *line.split(" ")]
    assert subprocess.check_output(command, text=True).split() == choices


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["nope"],
        ["load", "t"],
        ["load", "t", "-", "--rejects=r"],
        ["sql", "--format", "xml"],
        ["--data=a", "--server=b", "check"],
    ],
)
def test_a_wrong_command_line_exits_with_2(arguments):
    done = orrery(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert "--help" in done.stderr


def test_a_server_that_is_away_is_named(tmp_path):
    address = f"unix:{tmp_path}/socket"
    done = orrery("sql", "SELECT 1", env=os.environ | {"ORRERY_SERVER": address})
    assert done.returncode == 1
    assert address in done.stderr


def test_a_private_server_keeps_data_and_leaves_nothing_behind(tmp_path_factory):
    folder, scratch = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("tmp")

    def private(name, *arguments, **options):
        environment = os.environ | {"TMPDIR": str(scratch)}
        return orrery("--data", folder / name, *arguments, env=environment, **options)

    assert private("shop", "load", "t", "-", "--create", input="a\n1\n2\n").returncode == 0
    assert private("shop", "compact").returncode == 0
    assert private("shop", "backup", folder / "copy").returncode == 0
    shutil.rmtree(folder / "shop")
    assert private("copy", "check").stderr.endswith("ok.\n")
    assert private("copy", "sql", "SELECT sum(a) AS s FROM t", "--format=csv").stdout == "s\n3\n"
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("command", [["check"], ["compact"], ["backup", "copy"]])
def test_a_mistyped_folder_is_not_taken_for_an_empty_database(tmp_path, command):
    done = orrery("--data", "shpo", *command, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (1, "Error: There is no data in shpo.\n")
    assert list(tmp_path.iterdir()) == []


def test_a_private_server_respects_the_lock(daemon):
    done = orrery("--data", daemon.data, "check")
    assert done.returncode == 1
    assert "another orreryd" in done.stderr
