"""Scripts, errors and the formats of `orrery sql`."""

import json
import re
import subprocess
from decimal import Decimal

import pytest

from harness.daemon import CommandError

VALUES = (
    "SELECT 12.50 AS price, NULL::text AS nothing, '' AS blank, 'a,\"b\"' AS quote, true AS ok,"
    " timestamp '2022-06-01 10:20:00.5' AS seen, 'NaN'::float8 AS odd"
)


def shown(daemon, sql, style="table"):
    return daemon.run("sql", sql, "--format", style).stdout


def test_csv_is_exact_and_loads_back(daemon):
    text = shown(daemon, VALUES, "csv")
    assert text.splitlines() == [
        "price,nothing,blank,quote,ok,seen,odd",
        '12.50,,"","a,""b""",true,2022-06-01 10:20:00.5,NaN',
    ]
    daemon.execute(f"CREATE TABLE t AS {VALUES}; TRUNCATE t")
    daemon.load_text("t", text)
    assert shown(daemon, "SELECT * FROM t", "csv") == text


def test_json(daemon):
    row = {"price": Decimal("12.50"), "nothing": None, "blank": "", "quote": 'a,"b"', "ok": True}
    row |= {"seen": "2022-06-01 10:20:00.5", "odd": "NaN"}
    assert json.loads(shown(daemon, VALUES, "json"), parse_float=Decimal) == [row]
    assert json.loads(shown(daemon, VALUES, "jsonl"), parse_float=Decimal) == row
    assert json.loads(shown(daemon, "SELECT 1 WHERE false", "json")) == []
    assert shown(daemon, "SELECT 1 AS a, E'\\t' AS a", "jsonl") == '{"a":1,"a_2":"\\t"}\n'


@pytest.fixture
def towns(daemon):
    daemon.execute(
        "CREATE TABLE t (town text, n integer);"
        "INSERT INTO t VALUES ('東京', 1000), (E'a|\\x1b[2J\\n', 500), (NULL, -250)"
    )
    return lambda style: shown(daemon, "SELECT * FROM t ORDER BY n DESC", style).splitlines()


def test_a_table_aligns_and_shows_control_characters(towns):
    assert towns("table") == [
        " town        |    n",
        "-------------+------",
        " 東京        | 1000",
        r" a|\x1b[2J\n |  500",
        " NULL        | -250",
        "(3 rows)",
    ]


def test_markdown(towns):
    assert towns("markdown")[:4] == [
        "| town            |    n |",
        "|-----------------|-----:|",
        "| 東京            | 1000 |",
        r"| a\|\\x1b\[2J\\n |  500 |",
    ]


def test_chart(towns, daemon):
    _, most, half, negative = towns("chart")
    assert [line.count("█") for line in (most, half, negative)] == [48, 24, 12]
    assert negative.rindex("█") + 1 == half.index("█")
    with pytest.raises(CommandError, match="needs a column of numbers"):
        shown(daemon, "SELECT 'a'", "chart")


def test_a_spreadsheet_gets_no_formulas(daemon):
    sql = """SELECT '=1+1' AS "@a", ' -2' AS b, -2 AS c, 'x;=1' AS d, 'plain' AS e"""
    assert (
        shown(daemon, sql, "spreadsheet") == """"'@a",b,c,d,e\n"'=1+1","' -2",-2,"x;=1",plain\n"""
    )


def test_semicolons_inside_strings_names_and_comments(daemon):
    script = """-- one; two
        SELECT 'a;''' AS "b;";; /* x; /* y; */ z; */ SELECT E'\\';' AS c;
        SELECT $q$;
        \\q $q$ AS d -- no semicolon"""
    assert shown(daemon, script, "csv") == "b;\na;'\nc\n';\nd\n\";\n        \\q \"\n"


def test_a_script_stops_at_its_first_error_and_points_at_it(daemon, tmp_path):
    script = tmp_path / "script.sql"
    script.write_bytes(
        "\ufeffCREATE TABLE t (a int);\r\nSELECT a,\r\n '語', b FROM t;\r\nDROP TABLE t;".encode()
    )
    with pytest.raises(CommandError) as error:
        daemon.run("sql", "-f", script)
    *_, message, line, caret = str(error.value).splitlines()
    assert "script.sql, line 3: " in message
    assert (line, caret) == ("LINE 3:  '語', b FROM t", " " * 15 + "^")
    assert daemon.query("SELECT count(*) FROM t") == [("0",)]


def test_parameters_stay_values(daemon):
    done = daemon.run(
        "sql", "SELECT $1 AS a, $2 + 1 AS b", "--param", "'; --", "--param=-3", "--format=csv"
    )
    assert done.stdout == "a,b\n'; --,-2\n"


def test_only_results_go_to_standard_output(daemon):
    done = daemon.run(
        "sql", "--timing", "--format=csv", stdin="CREATE TABLE t (a integer); SELECT a FROM t"
    )
    assert done.stdout == "a\n"
    assert re.fullmatch(r"CREATE TABLE\n(Time: \d+\.\d{3} ms\n){2}", done.stderr)


def test_a_reader_that_leaves_and_a_full_disk(daemon):
    daemon.load_text("t", "a\n" + "1\n" * 500_000, "--create")
    command = daemon.command("sql", "SELECT a FROM t", "--format=csv")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert "No space left" in done.stderr


def test_a_script_is_kept_only_as_far_as_its_last_commit(daemon):
    daemon.execute("BEGIN; CREATE TABLE t (n integer); INSERT INTO t VALUES (1); COMMIT")
    daemon.execute("BEGIN; DELETE FROM t; ROLLBACK")
    with pytest.raises(CommandError, match="without COMMIT"):
        daemon.execute("BEGIN; DELETE FROM t")
    with pytest.raises(CommandError, match="division by zero"):
        daemon.execute("BEGIN; DELETE FROM t; SELECT 1 / 0; COMMIT")
    assert daemon.query("SELECT n FROM t") == [("1",)]
    assert daemon.query("SELECT count(*) FROM system.queries") == [("1",)]
