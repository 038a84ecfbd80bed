import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import orrery
import psycopg
import pyarrow as pa
import pytest
import sqlalchemy

from harness.copies import (
    ENDLESS_ON_PRIMARY,
    WHO,
    await_statement,
    cancelling_waits,
    kill_during,
    left_behind,
    restart_in_place,
)

TOTAL = "SELECT sum(a) FROM t"


def connect(*servers, **options):
    return orrery.connect([server.address for server in servers], **options)


def value(connection, sql, parameters=None):
    return connection.execute(sql, parameters).fetchone()[0]


def test_reads_move_with_their_settings_and_writes_find_the_primary(copies):
    primary, replica = copies
    with connect(replica, primary) as connection:
        cursor = connection.cursor()
        writes = [
            lambda a: cursor.execute("/* SELECT /* nested */ */ INSERT INTO t VALUES (?)", [a]),
            lambda a: cursor.executemany("INSERT INTO t VALUES (?)", [[a], [a]]),
            lambda a: cursor.executescript(f"INSERT INTO t VALUES ({a})"),
            lambda a: connection.load("t", {"a": [a]}),
        ]
        for a, write in enumerate(writes * 3, start=2):
            write(a)
            assert cursor.execute(f"SELECT max(a), ({WHO}) FROM t").fetchall() == [(a, "on")]
        connection.execute("SET app.tenant = 'north'")
        connection.execute("SELECT set_config('TimeZone', 'Asia/Tokyo', false)")
        connection.execute("BEGIN")
        connection.execute("SET app.tenant = 'south'")
        connection.rollback()
        state = f"SELECT current_setting('app.tenant'), current_setting('TimeZone'), ({WHO})"
        assert cursor.execute(state).fetchall() == [("north", "Asia/Tokyo", "on")]
        connection.execute("RESET TimeZone")
        assert cursor.execute(state).fetchall() == [("north", "UTC", "on")]
        replica.kill()
        assert cursor.execute(state).fetchall() == [("north", "UTC", "off")]
        primary.kill()
        with pytest.raises(
            orrery.OperationalError, match=f"(?s){primary.address}.*{replica.address}"
        ):
            cursor.execute(TOTAL)
        restart_in_place(primary)
        assert cursor.execute(state).fetchall() == [("north", "UTC", "off")]


def test_without_a_primary_only_writes_fail(copies):
    primary, replica = copies
    primary.kill()
    with connect(primary, replica, autocommit=False) as connection:
        assert value(connection, f"{TOTAL} WHERE 'delete' <> ''") == 1
        with pytest.raises(orrery.OperationalError, match="nothing was written"):
            connection.execute("DELETE FROM t")
        connection.rollback()
        restart_in_place(replica)
        connection.load("t", {"a": [2]})
        connection.commit()
    assert replica.query(TOTAL) == [("3",)]


def test_a_query_moves_only_until_its_rows_are_given_out(copies):
    primary, replica = copies
    with connect(primary, replica) as connection, ThreadPoolExecutor() as pool:
        killing = pool.submit(kill_during, primary, "SELECT count")
        assert value(connection, f"{ENDLESS_ON_PRIMARY} WHERE ?", pa.table({"all": [True]})) == 3
        killing.result()

    restart_in_place(primary)
    with connect(primary, replica) as connection:
        cursor = connection.execute("SELECT * FROM generate_series(1, 1000000000)")
        cursor.fetch_record_batch().read_next_batch()
        primary.kill()
        with pytest.raises(orrery.OperationalError):
            cursor.fetchall()


def test_a_query_moves_if_a_shutdown_cancels_it_but_not_if_an_admin_does(copies):
    primary, replica = copies
    restart_in_place(primary, "--shutdown-grace", "0")
    with connect(primary, replica) as connection, ThreadPoolExecutor() as pool:
        answer = pool.submit(value, connection, ENDLESS_ON_PRIMARY)
        primary.run("cancel", await_statement(primary, "SELECT count"))
        with pytest.raises(orrery.OperationalError, match="cancelled"):
            answer.result()

        answer = pool.submit(value, connection, ENDLESS_ON_PRIMARY)
        await_statement(primary, "SELECT count")
        primary.stop()
        assert answer.result() == 3


def test_a_server_that_cancels_the_question_whether_it_is_up_is_passed_over(copies):
    primary, replica = copies
    with left_behind(replica), connect(replica, primary) as connection:
        connection.execute("INSERT INTO t VALUES (2)")
        with cancelling_waits(replica):
            assert value(connection, TOTAL) == 3


@pytest.mark.parametrize("write", ["UPDATE t SET a = 2", "WITH w AS (SELECT 1) UPDATE t SET a = 2"])
def test_a_write_is_not_sent_again(copies, write):
    primary, other = copies
    restart_in_place(other)
    with (
        connect(primary, other) as connection,
        closing(psycopg.connect(primary.dsn)) as in_the_way,
        ThreadPoolExecutor() as pool,
    ):
        in_the_way.execute("DELETE FROM t")
        killing = pool.submit(kill_during, primary, write)
        with pytest.raises(orrery.OperationalError):
            connection.execute(write)
        killing.result()
        assert value(connection, TOTAL) == 1


@pytest.mark.parametrize(
    ("hold", "let_go"),
    [
        (["BEGIN", "DELETE FROM t", "SAVEPOINT s", "ROLLBACK TO s"], "ROLLBACK"),
        (["CREATE TEMP TABLE t (a integer)"], "DISCARD TEMP"),
        (
            ["BEGIN", "SET LOCAL search_path = pg_temp", "CREATE TABLE t (a int)", "END"],
            "DISCARD ALL",
        ),
    ],
)
def test_a_session_stays_with_what_it_holds_until_it_lets_go(copies, hold, let_go):
    primary, replica = copies
    with connect(replica, primary) as connection:
        for statement in hold:
            connection.execute(statement)
        assert value(connection, TOTAL) is None
        primary.kill()
        with pytest.raises(orrery.OperationalError):
            value(connection, TOTAL)
        with pytest.raises(orrery.ConflictError, match="lost with"):
            value(connection, TOTAL)
        connection.execute(let_go)
        assert value(connection, TOTAL) == 1


def test_a_lost_transaction_does_not_commit(copies):
    primary, replica = copies
    with connect(primary, replica, autocommit=False) as connection:
        connection.execute("DELETE FROM t")
        primary.kill()
        restart_in_place(replica)
        with pytest.raises(orrery.OperationalError):
            connection.execute("INSERT INTO t VALUES (2)")
        with pytest.raises(orrery.ConflictError):
            connection.commit()
        assert value(connection, TOTAL) == 1


def test_a_frozen_server_is_passed_over(copies):
    primary, replica = copies
    primary.process.send_signal(signal.SIGSTOP)
    with connect(primary, replica) as connection:
        assert value(connection, WHO) == "on"


def test_own_writes_are_read_or_their_loss_is_reported(copies):
    primary, replica = copies
    with (
        left_behind(replica),
        connect(replica, primary) as strict,
        connect(replica, primary, read_own_writes=False) as lax,
    ):
        for connection in (strict, lax):
            connection.execute("INSERT INTO t VALUES (2)")
        assert (value(strict, TOTAL), value(lax, TOTAL)) == (5, 1)
        primary.kill()
        restart_in_place(replica)
        with pytest.raises(orrery.Error, match="lost in a failover"):
            value(strict, TOTAL)
        assert value(strict, TOTAL) == 1


def test_a_commit_passes_from_one_connection_to_another(copies):
    primary, replica = copies
    with connect(primary) as writer, connect(replica) as reader:
        writer.execute("INSERT INTO t VALUES (2)")
        reader.execute(f"SET min_commit = '{value(writer, 'SHOW last_commit')}'")
        assert value(reader, TOTAL) == 3


def test_sqlalchemy_takes_replicas(copies):
    primary, replica = copies
    engine = sqlalchemy.create_engine(f"orrery://{primary.address}?replicas={replica.address}")
    for answer in ("off", "on"):
        with engine.connect() as connection:
            assert connection.exec_driver_sql(WHO).scalar() == answer
        primary.kill()
    engine.dispose()


def test_lists_that_make_no_sense_are_refused(start_daemon):
    one, stranger = start_daemon(), start_daemon()
    with pytest.raises(orrery.ProgrammingError, match="empty address"):
        orrery.connect(f"{one.address},")
    with connect(one, stranger) as connection:
        one.kill()
        with pytest.raises(orrery.ProgrammingError, match="holds another database"):
            value(connection, WHO)
