"""What `load` commits, and what it reports."""

import csv

import pytest

from harness.daemon import CommandError


@pytest.fixture
def shop(daemon):
    daemon.execute(
        "CREATE TABLE product (id integer PRIMARY KEY, name text);"
        "CREATE TABLE sales (day integer, product integer REFERENCES product, units integer)"
        "  WITH (sort_key = 'day');"
        "INSERT INTO product VALUES (1, 'Tea'), (2, 'Jam'), (3, 'Rye');"
        "INSERT INTO sales VALUES (1, 1, 10), (2, 1, 20)"
    )
    return daemon


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def units(shop):
    return [int(value) for (value,) in shop.query("SELECT units FROM sales ORDER BY 1")]


def test_a_refresh_reports_each_count_on_standard_error(shop, file):
    done = shop.run("load", "product", file("p.csv", "id,name\n1,Tea\n2,Plum jam\n4,Oats\n"))
    assert done.stdout == ""
    assert "1 inserted, 1 updated, 1 unchanged, 1 kept" in done.stderr
    assert done.stderr.count("\n") == 1


def test_unknown_keys_are_counted_or_refused(shop):
    text = "day,product,units\n3,9,1\n3,9,2\n"
    with pytest.raises(CommandError, match="9"):
        shop.load_text("sales", text, "--strict")
    assert "2 rows with an unknown key" in shop.load_text("sales", text)
    assert units(shop) == [1, 2, 10, 20]


def test_files_of_different_shapes_replace_rows_once(shop, file):
    first = file("a.csv", "day,product,units\n2,1,21\n")
    second = file("b.csv", "units;day\n22;2\n")
    third = file("c.jsonl", '{"day": 2, "product": 1, "units": 23}\n')
    done = shop.run("load", "sales", first, second, third, "--replace-where", "day = 2")
    assert "1 deleted" in done.stderr
    assert units(shop) == [10, 21, 22, 23]


def test_a_file_without_rows_still_replaces(shop):
    shop.load_text("sales", "day,product,units\n", "--replace-where", "day = 2")
    assert units(shop) == [10]


def test_a_batch_is_loaded_once(shop):
    text = "day,product,units\n3,1,30\n"
    shop.load_text("sales", text, "--batch-id", "day 3")
    assert "already loaded" in shop.load_text("sales", text, "--batch-id", "day 3")
    shop.load_text("new", text, "--create", "--batch-id", "new")
    assert "already loaded" in shop.load_text("new", text, "--create", "--batch-id", "new")
    assert units(shop) == [10, 20, 30]


def test_tables_commit_together(shop, file):
    products = file("p.csv", "id,name\n9,Oats\n")
    bad, good = file("bad.csv", "day,units\n3,x\n"), file("good.csv", "product,units\n9,5\n")
    with pytest.raises(CommandError, match=r"bad\.csv, line 2"):
        shop.run("load", "product", products, "--and", "sales", good, bad)
    assert shop.query("SELECT count(*) FROM product") == [("3",)]
    shop.run("load", "--strict", "sales", good, "--and", "product", products)
    assert units(shop) == [5, 10, 20]


def test_flags_before_and_apply_to_every_table(shop, file):
    products, sales = file("p.csv", "9,Oats\n"), file("s.csv", "3,8,5\n")
    with pytest.raises(CommandError, match="8"):
        shop.run("load", "--strict", "--no-header", "product", products, "--and", "sales", sales)
    shop.run("load", "--no-header", "product", products, "--and", "sales", sales)
    assert units(shop) == [5, 10, 20]


def test_columns_leaves_others_out(shop):
    shop.load_text("sales", "day,clerk,units\n3,Ann,30\n", "--columns", "units,day")
    shop.load_text("sales", "40,4\n", "--no-header", "--columns", "units,day")
    assert units(shop) == [10, 20, 30, 40]


def test_bad_rows_are_set_aside_up_to_a_limit(shop, tmp_path):
    text = 'day,product,units\n3,1,1\n3,1,"a\nb"\n3,1,2\n3,1,4,5\n'
    with pytest.raises(CommandError, match=r"line 6.*--max-errors 1"):
        shop.load_text("sales", text, "--max-errors", "1")
    assert units(shop) == [10, 20]
    rejects = tmp_path / "rejects.csv"
    assert "Rejected 2 rows" in shop.load_text(
        "sales", text, "--max-errors=2", f"--rejects={rejects}"
    )
    assert units(shop) == [1, 2, 10, 20]
    with rejects.open(newline="") as lines:
        first, second = csv.DictReader(lines)
    assert (first["line"], first["column"], first["row"]) == ("3", "units", '3,1,"a\nb"')
    assert (second["line"], second["row"]) == ("6", "3,1,4,5")
    assert "4 fields" in second["reason"]


def test_wrong_names(shop, file):
    source = file("s.csv", "day\n1\n")
    with pytest.raises(CommandError, match=r'sale".*"sales"'):
        shop.run("load", "sale", source)
    with pytest.raises(CommandError, match=r"nope\.csv: No such file"):
        shop.run("load", "sales", source, source.with_name("nope.csv"))
    with pytest.raises(CommandError, match="would overwrite"):
        shop.run("load", "sales", source, "--max-errors=1", "--rejects", source)
    with pytest.raises(CommandError, match=r"line 2, column id: .*cannot be NULL"):
        shop.load_text("product", "id,name\n,Oats\n")
