"""The `orrery` package as pip installs it: DB-API, Arrow, pandas and loading."""

from datetime import UTC, date, datetime, timedelta

import orrery
import pandas as pd
import pyarrow as pa
import pytest

from harness.access import Credentials, certificate
from interop.samples import EVERY_ROW, EVERY_VALUE, MILLION, MILLION_SUM


def test_the_module_has_the_constructors_of_pep_249(connection):
    ticks = datetime(2024, 1, 2, 3, 4, 5).timestamp()
    made = [orrery.Date(2024, 1, 2), orrery.Time(3, 4, 5), orrery.Timestamp(2024, 1, 2, 3, 4, 5)]
    from_ticks = (orrery.DateFromTicks, orrery.TimeFromTicks, orrery.TimestampFromTicks)
    assert [make(ticks) for make in from_ticks] == made
    assert connection.execute("SELECT ?, ?, ?", made).fetchall() == [(made[0], "03:04:05", made[2])]


def test_each_fetch_goes_on_where_the_last_stopped(connection):
    cursor = connection.execute("SELECT i FROM generate_series(1, 4) s(i) ORDER BY i")
    assert (cursor.fetchone(), cursor.rownumber) == ((1,), 1)
    assert cursor.fetch_df()["i"].tolist() == [2, 3, 4]
    assert (cursor.fetchall(), cursor.rownumber) == ([], 4)
    cursor.execute("SELECT * FROM Product").fetchone()
    cursor.close()
    with pytest.raises(orrery.Error):
        cursor.fetchone()
    with pytest.raises(orrery.Error):
        cursor.execute("SELECT 1")


def test_rows_come_one_some_or_all_at_a_time(connection):
    cursor = connection.execute("SELECT * FROM EveryType ORDER BY id")
    assert [column[0] for column in cursor.description] == EVERY_VALUE.column_names
    kinds = [cursor.description[at][1] for at in (0, 6, 8, 11)]
    assert kinds == [orrery.NUMBER, orrery.NUMBER, orrery.STRING, orrery.DATETIME]
    assert [cursor.fetchone(), *cursor.fetchmany(), *cursor.fetchall()] == EVERY_ROW
    assert cursor.fetchone() is None
    assert list(cursor.execute("SELECT * FROM EveryType ORDER BY id")) == EVERY_ROW


def test_a_write_has_a_count_and_no_description(connection):
    cursor = connection.execute("DELETE FROM Sales WHERE ProductID = ?", [1])
    assert (cursor.rowcount, cursor.description) == (2, None)
    cursor.executemany("INSERT INTO Product VALUES (?, ?)", ((n, None) for n in (3, 4)))
    connection.commit()
    connection.rollback()
    assert cursor.execute("SELECT count(*) FROM Product").fetchall() == [(4,)]


def test_times_that_python_lacks(connection):
    sql = "SELECT 'infinity'::date, '-infinity'::timestamptz, interval '1 month 2 hours'"
    assert connection.execute(sql).fetchall() == [
        (date.max, datetime.min.replace(tzinfo=UTC), timedelta(days=30, hours=2))
    ]
    with pytest.raises(orrery.DataError, match='"far"'):
        connection.execute("SELECT date '9999-12-31' + 1 AS far").fetchall()


def test_a_million_rows_go_through_pandas_and_back(connection):
    frame = connection.execute(MILLION).fetch_df()
    assert connection.load("Million", frame, mode="create") == 1_000_000
    total = connection.execute(
        "SELECT sum(i), count(*) FILTER (WHERE label = 'row ' || i) FROM Million"
    )
    assert total.fetchall() == [(MILLION_SUM, 1_000_000)]


def test_every_type_loads(connection):
    assert connection.load("EveryType", EVERY_VALUE, mode="replace") == 3
    assert (
        connection.execute("SELECT * FROM EveryType ORDER BY id").fetch_arrow_table() == EVERY_VALUE
    )


def test_a_frame_loads_as_pandas_leaves_it(connection):
    frame = pd.DataFrame(
        {
            "time": pd.to_datetime(["2025-01-01 10:00", None]),
            "productid": [2, None],
            "land": pd.Categorical(["SE", None]),
            "quantity": [100, 200],
        }
    )
    assert connection.load("Sales", frame.set_index("quantity")) == 2
    assert connection.load("Sales", frame[frame.quantity > 500]) == 0
    sql = "SELECT Time, ProductID.Name, Land FROM Sales WHERE Quantity >= 100 ORDER BY Quantity"
    assert connection.execute(sql).fetchall() == [
        (datetime(2025, 1, 1, 10), "Rice", "SE"),
        (None,) * 3,
    ]


def test_load_options(connection):
    rows = {"ProductID": [9], "Quantity": [1000]}
    with pytest.raises(orrery.IntegrityError, match="9"):
        connection.load("Sales", rows, strict=True)
    assert [connection.load("Sales", rows, batch_id="b") for _ in range(2)] == [1, 0]
    connection.load("Sales", rows, replace_where="ProductID = 1")
    assert connection.execute("SELECT sum(Quantity) FROM Sales").fetchall() == [(2007,)]

    connection.execute(
        "CREATE TABLE Rate (id int PRIMARY KEY, t date, r int) WITH (time_key = 't')"
    )
    connection.load("Rate", {"id": [1], "r": [5]}, as_of=date(2020, 5, 1))
    assert connection.execute("SELECT t FROM Rate").fetchall() == [(date(2020, 5, 1),)]


def test_errors_have_their_classes(connection):
    with pytest.raises(orrery.DataError, match="by zero"):
        connection.execute("SELECT 1 / (Quantity - 7) FROM Sales").fetchall()
    with pytest.raises(orrery.DataError, match="by zero"):
        connection.execute(
            "SELECT 1 / (i - 3000000) FROM generate_series(1, 3000000) s(i)"
        ).fetchall()
    with pytest.raises(orrery.IntegrityError, match="already"):
        connection.execute("INSERT INTO Product VALUES (1, 'Tea')")
    with pytest.raises(orrery.ProgrammingError, match="positions"):
        connection.execute("SELECT ?", {"a": 1})
    with pytest.raises(orrery.DataError, match="Quantity"):
        connection.load("Sales", {"Quantity": ["many"]})
    with pytest.raises(orrery.ProgrammingError, match="Colour"):
        connection.load("Sales", pa.table({"Colour": ["red"]}))


def test_a_deadline_and_a_stopped_server(daemon):
    with orrery.connect(daemon.address, timeout=0.5) as connection:
        with pytest.raises(orrery.OperationalError, match=r"(?i)deadline"):
            connection.execute(
                "SELECT sum(i % 7) FROM generate_series(1, 1e15::bigint) s(i)"
            ).fetchall()
        daemon.stop()
        with pytest.raises(orrery.OperationalError):
            connection.execute("SELECT 1")


def test_tokens_certificates_and_a_zone(start_daemon, tmp_path):
    credentials = Credentials(tmp_path)
    _, crt, _, key = certificate(tmp_path, "etl", "ca")
    daemon = start_daemon(*credentials.daemon_flags, "--tls-client-ca", credentials.ca)
    tls = {"tls_ca": credentials.ca, "tls_certificate": crt, "tls_key": key}

    def run(**options):
        with orrery.connect(daemon.address, **options) as connection:
            return connection.execute("SELECT timestamptz '2024-07-01 12:00+00'::text").fetchone()[
                0
            ]

    token = credentials.reader + "\n"
    assert run(token=token, time_zone="Europe/Oslo", **tls).startswith("2024-07-01 14:00")
    with pytest.raises(orrery.Error, match="token"):
        run(**tls)
    with pytest.raises(orrery.OperationalError):
        run(token=token, tls_ca=credentials.ca)


def test_returning_gives_rows_and_a_count(connection):
    connection.execute("CREATE TABLE tally (n integer, word text DEFAULT 'new')")
    insert = "INSERT INTO tally (n) VALUES (?) RETURNING *"
    cursor = connection.execute(insert, [1])
    assert (cursor.rowcount, cursor.fetchall()) == (1, [(1, "new")])

    cursor.executemany(insert, [[2], [3]])
    assert cursor.rowcount == 2
    assert cursor.adbc_execute_schema(insert).names == ["n", "word"]
    # The write does not wait for its rows to be fetched.
    connection.execute("DELETE FROM tally WHERE n < 3 RETURNING n").close()
    assert connection.execute("SELECT n FROM tally").fetchall() == [(3,)]


def test_notices(connection):
    cursor = connection.execute("DROP TABLE IF EXISTS one, other")
    assert cursor.notices == ['There is no table "one".', 'There is no table "other".']
    assert cursor.execute("SELECT 1").notices == []
