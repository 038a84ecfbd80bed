"""`load --create` finds types that hold every value, and shapes the table as its flags say."""

import re

import pytest

from harness.csv_text import format_csv
from harness.daemon import CommandError
from sources.loading import load, rows


@pytest.mark.parametrize(
    ("texts", "kind", "values"),
    [
        (["1", "-20", None], "bigint", ["1", "-20", None]),
        (["1", "007"], "text", ["1", "007"]),
        (["+441234", "5"], "text", ["+441234", "5"]),
        (["1", "9223372036854775808"], "numeric(38,0)", ["1", "9223372036854775808"]),
        (["1", "9" * 39], "text", ["1", "9" * 39]),
        (["1", "2.50"], "numeric(18,2)", ["1.00", "2.50"]),
        (["1.234,5", "2"], "numeric(18,1)", ["1234.5", "2.0"]),
        (["1 234,5", "12\u00a0000"], "numeric(18,1)", ["1234.5", "12000.0"]),
        (["555 123", "7"], "text", ["555 123", "7"]),
        (["0.30000000000000004", "1e3"], "double precision", ["0.30000000000000004", "1000"]),
        (["TRUE", "no"], "boolean", ["true", "false"]),
        (["2024-02-29", None], "date", ["2024-02-29", None]),
        (["2024-02-29", "2023-02-29"], "text", ["2024-02-29", "2023-02-29"]),
        (["01/02/2024", "13/02/2024"], "date", ["2024-02-01", "2024-02-13"]),
        (["1.2.10", "10-12-14"], "text", ["1.2.10", "10-12-14"]),
        (
            ["2024-01-01", "2024/1/2 3:04"],
            "timestamp",
            ["2024-01-01 00:00:00", "2024-01-02 03:04:00"],
        ),
        (["2024-01-01T12:00:00+02:00"], "timestamptz", ["2024-01-01 10:00:00+00"]),
        ([None], "text", [None]),
    ],
)
def test_types(daemon, texts, kind, values):
    report = load(daemon, format_csv([("id", "v"), *enumerate(texts)]), "--create")
    assert f"  v {kind}\n" in report
    assert [value for _, value in rows(daemon)] == values


@pytest.mark.parametrize("pipe", [False, True])
def test_the_last_row_can_change_a_type(daemon, pipe):
    report = load(daemon, "a,b\n" + "1,2\n" * 600_000 + "007,0.5\n", "--create", pipe=pipe)
    assert "a text" in report
    assert daemon.query("SELECT min(a), sum(b) FROM t") == [("007", "1200000.5")]


def test_a_stray_value_that_makes_a_column_text_is_named(daemon):
    report = load(daemon, "id,price,name\n1,n/a,a\n2,2.5,b\n3,4,7\nnone,6.5,\n", "--create")
    assert re.findall(r'Column (\w+) is text because of values such as "(.*)"', report) == [
        ("id", "none"),
        ("price", "n/a"),
    ]


def test_a_failed_load_creates_nothing(daemon):
    with pytest.raises(CommandError, match="--date-order"):
        load(daemon, "id,day\n1,01/02/2024\n", "--create")
    with pytest.raises(CommandError, match="1"):
        load(daemon, "id,v\n1,a\n1,b\n", "--create", "--key", "id")
    assert daemon.query("\\d") == []


def test_a_dry_run_prints_ddl_that_fits_the_file(daemon):
    text = 'Order ID,select,"a""); DROP TABLE x; --"\n1,2,x\n2,3,y\n'
    ddl = load(daemon, text, "--create", "--dry-run")
    assert daemon.query("\\d") == []
    daemon.execute(ddl)
    load(daemon, text)
    assert rows(daemon) == [("1", "2", "x"), ("2", "3", "y")]
    assert daemon.execute("\\d t") == ddl


def test_sort_keys(daemon):
    def proposed(text, *flags):
        return re.findall("sort_key = '(.*)'", load(daemon, text, "--create", "--dry-run", *flags))

    people = "id,city,sex\n" + "".join(f"{i},c{i % 7},s{i % 2}\n" for i in range(100))
    assert proposed(people) == ["sex, city, id"]
    assert proposed(people, "--sort-key", "city,id") == ["city, id"]
    assert proposed(people, "--sort-key", "none") == []
    assert proposed(people, "--key", "id") == []
    assert proposed("kind,seen\na,2024-01-01 10:00\nb,2024-01-01 09:00\n") == ["seen"]


def test_a_star_in_one_command(daemon, tmp_path):
    (tmp_path / "product.csv").write_text("code,name\n007,Tea\n12,Jam\n")
    (tmp_path / "sales.csv").write_text("product,units\n12,3\n12,4\n")
    daemon.run(
        *("load", "--create", "product", tmp_path / "product.csv", "--key", "code"),
        *("--and", "sales", tmp_path / "sales.csv", "--references", "product=product"),
    )
    assert daemon.query("SELECT product.name, sum(units) FROM sales GROUP BY 1") == [("Jam", "7")]


def test_versions_and_detail(daemon):
    daemon.load_text("price", "id,cost\n1,5\n", "--create", "--key", "id", "--time-key", "since")
    daemon.load_text("price", "id,cost\n1,6\n", "--as-of", "2024-02-01")
    daemon.load_text("head", "id\n1\n", "--create", "--key", "id", "--sort-key", "id")
    daemon.load_text(
        "line",
        "head,item,sold\n1,1,2024-01-15 10:00\n1,1,2024-02-15 10:00\n",
        *("--create", "--parent", "head", "--references", "head=head"),
        *("--references", "item,sold=price"),
    )
    assert daemon.query("SELECT sum(item.cost) FROM line") == [("11",)]
    assert ("line", "attached", "2") in daemon.query("\\d")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--key", "id"], "need --create"),
        (["--create", "--key", "nope"], '--key names "nope"'),
        (["--create", "--references", "id"], "COLUMN=TABLE"),
        (["--create", "--references", "id=nope"], "nope"),
    ],
)
def test_wrong_shapes(daemon, flags, message):
    with pytest.raises(CommandError, match=message):
        load(daemon, "id\n1\n", *flags)


def test_an_existing_table_is_not_replaced(daemon):
    load(daemon, "id\n1\n", "--create")
    with pytest.raises(CommandError, match="already exists"):
        load(daemon, "id\n2\n", "--create")
    assert rows(daemon) == [("1",)]


def test_a_description_makes_the_same_table_again(daemon):
    daemon.execute(
        """CREATE SCHEMA "a.b"; CREATE TYPE "a.b".size AS ENUM ('small', 'large');
        CREATE TABLE "a.b"."c.d" (id integer PRIMARY KEY) WITH (sort_key = 'id')"""
    )
    ddl = """CREATE TABLE t (
  id integer NOT NULL DEFAULT -1,
  size "a.b".size DEFAULT 'large',
  sizes "a.b".size[],
  note text DEFAULT 'it''s',
  day date DEFAULT now(),
  FOREIGN KEY (id) REFERENCES "a.b"."c.d" (id)
) WITH (parent = '"a.b"."c.d"');
"""
    daemon.execute(ddl)
    assert daemon.execute("\\d t") == ddl
