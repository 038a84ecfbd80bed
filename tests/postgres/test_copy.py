"""COPY gives and takes what PostgreSQL's does."""

import random
from concurrent.futures import ThreadPoolExecutor, wait

import psycopg
import pytest

from harness.daemon import CommandError

CSV = "(FORMAT csv)"
OPTIONS = [
    "",
    "(DELIMITER '|', NULL 'nil', HEADER)",
    "(DELIMITER '-')",
    CSV,
    "(FORMAT csv, HEADER, DELIMITER ';', NULL 'NULL', QUOTE '''', ESCAPE '\\')",
    "WITH CSV HEADER DELIMITER AS ' ' NULL AS '-'",
    "(FORMAT binary)",
]


def copy_out(connection, sql):
    with connection.cursor().copy(sql) as copy:
        return [bytes(message) for message in copy]


def copy_in(connection, sql, data, piece=1 << 16):
    cursor = connection.cursor()
    with cursor.copy(sql) as copy:
        for start in range(0, len(data), piece):
            copy.write(data[start : start + piece])
    return cursor.rowcount


def rows(connection, table="t"):
    return connection.execute(f"SELECT * FROM {table} ORDER BY 1, 2").fetchall()


@pytest.mark.parametrize("options", OPTIONS)
def test_every_type_goes_out_and_comes_back(twins, options):
    # The last column holds an enum's OID in binary format.
    names = [c.name for c in twins.postgres.execute("TABLE every LIMIT 0").description][:-1]
    listed = ", ".join(names)
    sql = f"COPY (SELECT {listed} FROM {{}} ORDER BY id) TO STDOUT {options}"
    ours, theirs = (copy_out(connection, sql.format("every")) for connection in twins)
    assert ours == theirs
    twins.orrery.execute("CREATE TEMP TABLE echo (LIKE every)")
    count = copy_in(twins.orrery, f"COPY echo ({listed}) FROM STDIN {options}", b"".join(theirs), 7)
    assert (count,) == twins.postgres.execute("SELECT count(*) FROM every").fetchone()
    assert copy_out(twins.orrery, sql.format("echo")) == theirs


@pytest.mark.parametrize(
    "sql",
    [
        "COPY t TO STDOUT",
        "COPY t (b) TO STDOUT CSV",
        "COPY t TO STDOUT (FORMAT csv, FORCE_QUOTE *, HEADER)",
        "COPY t TO STDOUT (FORMAT csv, FORCE_QUOTE (a), ENCODING 'utf-8')",
        "COPY BINARY t TO STDOUT",
        "COPY (SELECT * FROM t WHERE false) TO STDOUT (FORMAT binary)",
        "COPY (DELETE FROM t RETURNING a) TO STDOUT",
    ],
)
def test_forms_of_copy_to(twins, sql):
    twins.execute("CREATE TEMP TABLE t (a integer, b text); INSERT INTO t VALUES (1, '\\.')")
    assert copy_out(twins.orrery, sql) == copy_out(twins.postgres, sql)
    assert rows(twins.orrery) == rows(twins.postgres)


@pytest.mark.parametrize(
    ("options", "alphabet"),
    [
        (
            "",
            ["\\t", "\\\t", "\\\\", "\\N", "\\101", "\\x41", "\\x", "\\7", "\\q", "\\\n", "8", "é"],
        ),
        (CSV, ['"', '""', '","', '"\n"', '"\r"', "\\", "a", " "]),
        ("(FORMAT csv, ESCAPE '\\')", ['"', '"\\""', '"\\\\"', "\\", "a"]),
        ("(FORMAT csv, NULL 'a', FORCE_NULL (a), FORCE_NOT_NULL (b))", ['"a"', '""', "a"]),
    ],
)
def test_random_lines(twins, options, alphabet):
    chance = random.Random(options)
    twins.execute("CREATE TEMP TABLE t (a text, b text)")
    for _ in range(25):
        fields = ["".join(chance.choices(alphabet, k=chance.randint(0, 3))) for _ in range(4)]
        end = chance.choice(["\n", "\r\n", "\r"])
        data = end.join(("," if options else "\t").join(fields[at : at + 2]) for at in (0, 2))
        data = (data + chance.choice(["", end, f"{end}\\.{end}"])).encode()
        outcomes = []
        for connection in twins:
            try:
                outcomes.append(copy_in(connection, f"COPY t FROM STDIN {options}", data, 1))
            except psycopg.DataError as error:
                outcomes.append(error.sqlstate)
        assert outcomes[0] == outcomes[1], data
    assert rows(twins.orrery) == rows(twins.postgres) != []


def test_it_inserts_as_a_statement_does(twins):
    twins.execute(
        "CREATE TEMP TABLE t (id integer PRIMARY KEY, price numeric(4,1) CHECK (price > 0),"
        " note text DEFAULT upper('x'))"
    )
    for connection in twins:
        copy_in(connection, "COPY t (price, id) FROM STDIN (HEADER match)", b"price\tid\n1.25\t1\n")
        for data, error in (b"2\t1\n1\t1\n", "UniqueViolation"), (b"2\t0\n", "CheckViolation"):
            with pytest.raises(getattr(psycopg.errors, error)):
                copy_in(connection, "COPY t (id, price) FROM STDIN", data)
        with connection.transaction(force_rollback=True):
            copy_in(connection, "COPY t (id) FROM STDIN", b"3\n")
            assert len(rows(connection)) == 2
        with pytest.raises(KeyError), connection.cursor().copy("COPY t (id) FROM STDIN") as copy:
            copy.write(b"4\n")
            raise KeyError
    assert rows(twins.orrery) == rows(twins.postgres)


BINARY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ("", b"1\ta\n" * 70_000 + b"x\tb\n", 'line 70001, column "a": "x" is not a valid integer'),
        (CSV, b'1,"a\nb"\n2\n', 'line 3: The line ends before column "b"'),
        (CSV, b"1,a,\n", "line 1: The line goes on after the last column"),
        (CSV, b'1,a\n2,"b\n3,c\n', "line 2: A quote is never closed"),
        (CSV, b"1,a\n,b\n", 'line 2, column "a": It cannot be NULL'),
        (CSV, b"1,a\n\\.\n2,b\n", "More data follows the end mark"),
        ("", b"1\ta\n2\tb\rc\n", "line 2: A value holds a bare carriage return"),
        ("", b"1\t\\377\n", 'column "b": The text is not valid UTF-8'),
        ("(HEADER match)", b"b\ta\n", 'The header has "b" where the column is "a"'),
        ("(FORMAT binary)", b"1\ta\n", "does not start as a binary COPY does"),
        ("(FORMAT binary)", BINARY_HEADER + b"\0\1", "row 1: The row has 1 fields for 2 columns"),
        ("(FORMAT binary)", BINARY_HEADER + b"\0\2\x7f\xff\xff\xff", "ends inside a row"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_data_is_placed_and_nothing_is_kept(twins, options, data, message):
    twins.orrery.execute("CREATE TEMP TABLE t (a integer NOT NULL, b text)")
    with pytest.raises(psycopg.DatabaseError, match=message):
        copy_in(twins.orrery, f"COPY t FROM STDIN {options}", data)
    assert rows(twins.orrery) == []


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("COPY every FROM 'every.csv'", r"Use psql's \\copy"),
        ("COPY every TO PROGRAM 'true'", r"Use psql's \\copy"),
        ("COPY every FROM STDIN WHERE id > 0", "temporary table"),
        ("COPY evry FROM STDIN", 'Did you mean "every"'),
        ("COPY every (id, id) FROM STDIN", "twice"),
        ("COPY every TO STDOUT (QUOTE '|')", "only for FORMAT csv"),
        ("COPY every TO STDOUT (FORMAT binary, HEADER)", "only for FORMAT text and csv"),
        ("COPY every TO STDOUT (DELIMITER 'n')", "another meaning"),
        ("COPY every TO STDOUT (FORMAT csv, FORCE_QUOTE (x))", "not a column of this COPY"),
        ("COPY (DELETE FROM every) TO STDOUT", "RETURNING"),
    ],
)
def test_refusals(twins, sql, message):
    with pytest.raises(psycopg.DatabaseError, match=message):
        twins.orrery.execute(sql)


@pytest.mark.parametrize("layout", ["", "WITH (sort_key = 'id')"])
def test_a_key_that_arrives_meanwhile_is_not_replaced(twins, twin_servers, layout):
    def insert():
        with psycopg.connect(twin_servers[0], autocommit=True) as other:
            other.execute("INSERT INTO raced VALUES (1, 'inserted')")

    twins.orrery.execute(f"CREATE TABLE raced (id integer PRIMARY KEY, how text) {layout}")
    with ThreadPoolExecutor() as pool:
        try:
            with twins.orrery.cursor().copy("COPY raced FROM STDIN") as copy:
                copy.write(b"1\tcopied\n")
                inserting = pool.submit(insert)
                wait([inserting], timeout=0.2)
        except psycopg.errors.UniqueViolation:
            assert inserting.exception() is None
            winner = "inserted"
        else:
            assert isinstance(inserting.exception(), psycopg.errors.UniqueViolation)
            winner = "copied"
    assert rows(twins.orrery, "raced") == [(1, winner)]
    twins.orrery.execute("DROP TABLE raced")


def test_more_than_fits_in_memory_with_a_single_turn(start_daemon):
    daemon = start_daemon("--memory-limit", "32M", "--max-running", "1")
    text = random.Random(0).randbytes(1000).hex()
    data = "".join(f"{n}\t{n}{text}\n" for n in range(17_000)).encode()
    with psycopg.connect(daemon.dsn, autocommit=True) as connection:
        connection.execute("CREATE TABLE t (a integer, b text) WITH (sort_key = 'a')")
        assert copy_in(connection, "COPY t FROM STDIN", data) == 17_000
        assert sum(map(len, copy_out(connection, "COPY t TO STDOUT"))) == len(data)
        connection.execute("DECLARE c SCROLL CURSOR WITH HOLD FOR SELECT * FROM t")
        first = connection.execute("FETCH c").fetchall()
        assert connection.execute("MOVE ALL c").statusmessage == "MOVE 16999"
        assert connection.execute("FETCH FIRST c").fetchall() == first
        with pytest.raises(psycopg.DatabaseError, match="The rows of a COPY"):
            copy_in(connection, "COPY t FROM STDIN CSV", b'1,"' + data)


def test_a_row_past_the_limit(twins):
    with pytest.raises(psycopg.DatabaseError, match="line 1: The row is longer than 64 MiB"):
        copy_in(twins.orrery, "COPY every FROM STDIN CSV", b'"' + b"a" * (65 << 20))


def test_other_protocols_say_what_to_use(daemon):
    with pytest.raises(CommandError, match="Use `orrery load`"):
        daemon.execute("COPY (SELECT 1) TO STDOUT")
