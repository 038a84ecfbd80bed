"""The shell, progress and completion, in tmux."""

import os
import time
from contextlib import ExitStack, closing

import pytest

from cli.terminal import PATIENCE_SECONDS, Terminal
from harness.daemon import BIN, ROOT

SHELLS = ROOT / "client" / "cli" / "help" / "shells"


@pytest.fixture
def home(tmp_path_factory):
    """Its path is short enough for a socket."""
    return tmp_path_factory.mktemp("home")


@pytest.fixture
def terminal(home):
    with ExitStack() as stack:
        yield lambda command: stack.enter_context(closing(Terminal(home, command)))


@pytest.fixture
def shell(daemon, terminal):
    daemon.execute(
        "CREATE TABLE category (id integer PRIMARY KEY, title text);"
        "CREATE TABLE product (id integer PRIMARY KEY, kind integer REFERENCES category);"
        'CREATE TABLE sales (item integer REFERENCES product, "Unit price" integer, units integer);'
        "INSERT INTO category VALUES (1, '緑茶'); INSERT INTO product VALUES (1, 1);"
        "INSERT INTO sales VALUES (1, 2, 3)"
    )
    shell = terminal(daemon.command("sql"))
    shell.expect("with 3 tables.*\norrery>$")
    return shell


def enter(shell, line, pattern):
    """Also waits for the next prompt, before which keys would reach the terminal's own editor."""
    shell.type(line + "\r")
    return shell.expect(f"(?s){pattern}.*>$")


def test_lines_are_edited_and_recalled_as_one_statement(shell, home):
    enter(shell, "SELECT count(*) + 40 FROM category", r"\n   \.\.\.")
    shell.type("HERE title = '緑茶茶")
    shell.press("BSpace", "C-a", "W", "C-e")
    enter(shell, "';", r" 41\n\(1 row\)")
    shell.press("C-l", "Up")
    shell.expect(r"^orrery> SELECT count\(\*\) \+ 40 FROM category\s+WHERE title = '緑茶';$")
    enter(shell, "", r" 41\n\(1 row\)")
    shell.press("C-d")
    shell.expect(r"\[exit 0\]")
    assert (home / ".orrery_history").stat().st_mode & 0o077 == 0


def test_history_outlives_the_shell(daemon, terminal):
    shell = terminal(["sh", "-c", '"$@"; clear; echo again; "$@"', "", *daemon.command("sql")])
    shell.expect("orrery>$")
    enter(shell, "SELECT 6 * 7;", "42")
    enter(shell, "help", "list the tables")
    enter(shell, "exit", "again")
    shell.press("C-r", "6")
    shell.expect(r"orrery> SELECT 6 \* 7;")


def test_tab_completes_tables_columns_and_paths(shell):
    shell.type("sel\t  from sa\t s")
    shell.expect("> select  from sales s$")
    shell.press(*["Left"] * 13)
    shell.type("s.it\t.k\t.t\t, uni\t\t")
    shell.expect(r'"Unit price" +union +units')
    shell.type("ts")
    shell.press("C-e")
    screen = enter(shell, ";", "緑茶 +. +3")
    assert "select s.item.kind.title, units from sales s;" in screen


def test_schemas_are_completed_listed_and_described(shell, daemon):
    daemon.execute(
        "CREATE SCHEMA archive; CREATE TABLE archive.sales AS SELECT 41 AS earlier;"
        " COMMENT ON SCHEMA archive IS 'Old'; COMMENT ON TABLE archive.sales IS 'Closed'"
    )
    shell.type("select  from arch\t s")
    shell.expect("> select  from archive.sales s$")
    shell.press(*["Left"] * 21)
    shell.type("1 + s.e\t")
    shell.press("C-e")
    enter(shell, ";", r"42\n")
    enter(shell, "\\dn", r"archive +\| Old")
    enter(shell, "\\d archive.sales", "COMMENT ON TABLE archive.sales IS 'Closed';")


def test_commands_and_errors(shell):
    enter(shell, "\\d", r"sales +\| composite +\| +1")
    enter(shell, "\\d product", r"FOREIGN KEY \(kind\) REFERENCES category")
    enter(shell, "SELECT unit FROM sales;", r"LINE 1: SELECT unit FROM sales\n {15}\^")
    enter(shell, "\\timing", "Timing is on")
    enter(shell, "\\format chart", "chart\norrery")
    enter(shell, "SELECT units FROM sales;", r"3  █{92}\nTime: ")


def test_a_long_result_is_paged(shell, daemon):
    daemon.load_text("t", "n\n" + "".join(f"{n}\n" for n in range(100_000)), "--create")
    shell.type("SELECT n FROM t ORDER BY n;\r")
    shell.expect(r" 26\n:$")
    shell.type("q")
    shell.expect("orrery>$")
    enter(shell, "SELECT 6 * 7;", r"42\n\(1 row\)")


def test_control_c_drops_a_statement_or_cancels_it_on_the_server(shell, daemon):
    def await_running(count):
        deadline = time.monotonic() + PATIENCE_SECONDS
        running = """SELECT count(*) FROM system.queries
            WHERE query LIKE 'SELECT sum%' AND state = 'running'"""
        while daemon.query(running) != [(str(count),)]:
            assert time.monotonic() < deadline
            time.sleep(0.02)

    enter(shell, "SELECT 'unfinished", r"\.\.\.")
    shell.press("C-c")
    shell.expect("orrery>$")
    daemon.load_text("t", "n\n" + "".join(f"{n}\n" for n in range(10_000)), "--create")
    shell.type("SELECT sum(a.n * b.n % (c.n + 1)) FROM t a, t b, t c;\r")
    await_running(1)
    shell.press("C-c")
    shell.expect("(?s)cancel.*orrery>$")
    await_running(0)
    enter(shell, "SELECT 6 * 7;", r"42\n\(1 row\)")


def test_a_load_shows_progress_and_leaves_one_line(daemon, terminal, home):
    daemon.execute("CREATE TABLE t (n integer)")
    os.mkfifo(home / "rows")
    load = terminal(daemon.command("load", "t", "rows"))
    with (home / "rows").open("w") as rows:
        rows.write("n\n" + "1\n" * 1_500_000)
        time.sleep(0.2)  # Longer than the interval between redrawings.
        rows.write("1\n" * 1_500_000)
        rows.flush()
        load.expect(r"^t: [\d.]+[kM] rows, [\d.]+[kM] rows/s$")
    load.expect(r"\[exit 0\]")
    assert daemon.query("SELECT count(*) FROM t") == [("3000000",)]


@pytest.mark.parametrize(
    ("program", "setup"),
    [
        (["bash", "--norc"], f"source {SHELLS}/orrery.bash"),
        (["zsh", "-f"], "fpath+=($HOME); autoload compinit; compinit -u -D"),
        (["fish", "--no-config"], f"source {SHELLS}/orrery.fish"),
    ],
)
def test_shells_complete_commands_flags_and_files(terminal, home, program, setup):
    (home / "_orrery").write_text((SHELLS / "orrery.zsh").read_text())
    (home / "january.csv").touch()
    shell = terminal(["env", f"PATH={BIN}:{os.environ['PATH']}", *program])
    shell.type(f"{setup}; expr 6 '*' 7\r")
    shell.expect("\n42\n.")
    shell.type("orrery lo\tt janu\t--date-o\td\t")
    shell.expect(r"orrery load t january\.csv --date-order dmy")
