"""`orrery import --follow`: Orrery shows only states that the source had."""

import re
import shlex
import subprocess
import time
from collections import Counter

import pytest

from databases.follower import Follower
from harness.daemon import CommandError

TRAIL = """
CREATE TABLE product (id integer PRIMARY KEY, name text, price numeric(8,2));
CREATE TABLE sale (
  id integer PRIMARY KEY, at timestamptz NOT NULL DEFAULT clock_timestamp(),
  product integer REFERENCES product ON UPDATE CASCADE ON DELETE CASCADE);
INSERT INTO product VALUES (1, 'tea', 2), (2, 'bun', 1), (3, 'jam', 4);
INSERT INTO sale (id, product) VALUES (1, 1), (2, 2), (3, 3);
"""
# It does not compress, so the source stores it out of line and leaves it out of updates.
LARGE = "(SELECT string_agg(md5(n::text || '{}'), '') FROM generate_series(1, 200) n)"


def assert_copied(follower, *tables):
    """Each is a table's name, or a query."""
    follower.catch_up()
    for table in tables:
        sql = table if " " in table else f"SELECT * FROM {table}"
        wanted = follower.source.texts(sql)
        assert Counter(follower.daemon.query(sql)) == Counter(wanted), sql


def run_each(source, script):
    """Each line is a transaction."""
    with source.connect() as connection:
        for line in script.strip().splitlines():
            connection.execute(line)


def copied_again(follower):
    return sorted(re.findall(r"(?m)^Copying (\w+) again", follower.log))


def created_in(source):
    return source.query("""SELECT pubname FROM pg_publication UNION ALL
        SELECT slot_name FROM pg_replication_slots WHERE database = current_database()""")


def offered(error, start):
    return re.findall(rf"(?m)^ +({start} .*)$", str(error))


def test_every_kind_of_change_is_streamed(daemon, libpq):
    libpq.execute(f"""{TRAIL}
        CREATE TABLE note (id text PRIMARY KEY, stars integer, body text, tags text[],
          size integer GENERATED ALWAYS AS (length(body) + stars) STORED);
        INSERT INTO note VALUES ('a', 1, {LARGE.format("a")}), ('b', 2, {LARGE.format("b")}),
          ('c', 3, E'it''s\\t\\\\U\\n');
        CREATE TABLE hit (page text, took float8, extra jsonb, body text);
        ALTER TABLE hit REPLICA IDENTITY FULL;
        INSERT INTO hit SELECT 'home', NULL, '1.0' FROM generate_series(1, 4);
        INSERT INTO hit VALUES ('home', NULL, '1.00', NULL), ('', 'NaN', NULL, {LARGE.format("c")});
        CREATE TABLE member (id integer PRIMARY KEY, email text NOT NULL UNIQUE, fee money);
        ALTER TABLE member REPLICA IDENTITY USING INDEX member_email_key;
        INSERT INTO member VALUES (1, 'a@x', 5), (2, 'b@x', 1234.5);
        CREATE TABLE rank (place integer PRIMARY KEY DEFERRABLE, who text);
        ALTER TABLE rank REPLICA IDENTITY FULL;
        INSERT INTO rank VALUES (1, 'a'), (2, 'b'), (3, 'c');
        CREATE TABLE day (id integer, at date, units integer, PRIMARY KEY (id, at))
          PARTITION BY RANGE (at);
        CREATE TABLE day_old PARTITION OF day FOR VALUES FROM (MINVALUE) TO ('2024-01-01');
        CREATE TABLE day_new (units integer, at date NOT NULL, id integer NOT NULL);
        ALTER TABLE day ATTACH PARTITION day_new DEFAULT;
        INSERT INTO day VALUES (1, '2023-05-05', 1), (2, '2024-05-05', 2);
        CREATE TABLE city (name text PRIMARY KEY);
        CREATE TABLE capital (state text, PRIMARY KEY (name)) INHERITS (city);
        INSERT INTO city VALUES ('Lyon'); INSERT INTO capital VALUES ('Paris', 'FR')""")
    tables = ["product", "sale", "note", "hit", "rank", "day", "city", "capital"]
    tables.append("SELECT id, email, fee::numeric(9,2) FROM member")
    with Follower(daemon, libpq, "--dimension", "member") as follower:
        assert_copied(follower, *tables)
        run_each(
            libpq,
            f"""
            INSERT INTO product VALUES (4, NULL, 9); INSERT INTO sale (id, product) VALUES (4, 4)
            UPDATE product SET id = 10 WHERE id = 1; UPDATE product SET id = 1 WHERE id = 2
            DELETE FROM product WHERE id = 3
            BEGIN; DELETE FROM sale; ROLLBACK
            UPDATE note SET id = 'z' WHERE id = 'a'; UPDATE note SET id = 'a' WHERE id = 'b'
            UPDATE note SET stars = stars + 10, tags = '{{"x,y",NULL}}'
            INSERT INTO note VALUES ('d', 4, {LARGE.format("d")}); UPDATE note SET stars = -stars
            DELETE FROM hit WHERE ctid IN ('(0,1)', '(0,5)')
            UPDATE hit SET took = 2 WHERE ctid IN ('(0,2)', '(0,6)')
            UPDATE member SET id = 7 WHERE id = 1; UPDATE member SET email = 'c@x' WHERE id = 2
            UPDATE rank SET place = place + 1
            UPDATE day SET at = at + 300; INSERT INTO day VALUES (3, '2020-01-01', 3)
            UPDATE city SET name = upper(name)""",
        )
        assert_copied(follower, *tables)
        libpq.execute("""INSERT INTO hit VALUES ('lost'); TRUNCATE product, hit, day CASCADE;
            INSERT INTO product VALUES (1, 'a', 1); INSERT INTO day VALUES (1, '2020-01-01', 1)""")
        libpq.execute("VACUUM FULL note")
        assert_copied(follower, *tables)
        assert copied_again(follower) == []
        assert re.search(r"Applied \d+ changes with a lag of up to", follower.log)


def test_a_transaction_that_exceeds_the_buffer_is_written_in_parts(daemon, libpq):
    libpq.execute(f"""{TRAIL} UPDATE product SET name = {LARGE.format("")};
        CREATE TABLE page (id integer PRIMARY KEY, body text)""")
    with Follower(daemon, libpq, "--time-key", "product.since") as follower:
        follower.catch_up()
        libpq.execute(f"""DELETE FROM product WHERE id = 1; UPDATE product SET price = 7;
            INSERT INTO page VALUES (0, {LARGE.format("")});
            INSERT INTO page SELECT n, repeat('x', 1 << 20) FROM generate_series(1, 70) n;
            DELETE FROM page WHERE id > 1; UPDATE page SET id = id + 100;
            INSERT INTO product VALUES (1, 'back', 7); UPDATE product SET price = 8""")
        assert_copied(follower, "page", "sale", "SELECT id, name, price FROM product")
        assert copied_again(follower) == []
    history = "SELECT id, price::integer FROM product_history WHERE id < 3 ORDER BY 1, valid_from"
    assert daemon.query(history) == [("1", "2"), ("1", "8"), ("2", "1"), ("2", "8")]


def test_tables_may_swap_their_names(daemon, libpq):
    libpq.execute("""CREATE TABLE live (id integer PRIMARY KEY); INSERT INTO live VALUES (1);
        CREATE TABLE spare (id integer PRIMARY KEY); INSERT INTO spare VALUES (2)""")
    with Follower(daemon, libpq) as follower:
        follower.catch_up()
        libpq.execute("""INSERT INTO spare VALUES (3); ALTER TABLE live RENAME TO old;
            ALTER TABLE spare RENAME TO live; ALTER TABLE old RENAME TO spare""")
        assert_copied(follower, "live", "spare")
        libpq.execute("""INSERT INTO spare VALUES (4);
            DROP TABLE live; ALTER TABLE spare RENAME TO live""")
        assert_copied(follower, "live")


def test_attached_rows_follow_their_parents(daemon, libpq):
    libpq.execute(f"""
        CREATE TABLE bill (id integer PRIMARY KEY, total integer);
        CREATE TABLE line (
          bill integer REFERENCES bill ON UPDATE CASCADE ON DELETE CASCADE, n integer, body text,
          PRIMARY KEY (bill, n));
        INSERT INTO bill SELECT n, 0 FROM generate_series(1, 3) n;
        INSERT INTO line SELECT id, n, {LARGE.format("")} FROM bill, generate_series(1, 2) n""")
    daemon.execute("""
        CREATE TABLE bill (id integer PRIMARY KEY, total integer) WITH (sort_key = 'id');
        CREATE TABLE line (bill integer REFERENCES bill, n integer, body text)
          WITH (parent = 'bill')""")
    with Follower(daemon, libpq) as follower:
        follower.catch_up()
        libpq.execute("""
            UPDATE bill SET total = 5 WHERE id = 1; UPDATE bill SET id = 9 WHERE id = 2;
            DELETE FROM bill WHERE id = 3; DELETE FROM line WHERE (bill, n) = (1, 1);
            INSERT INTO bill VALUES (4, 1); INSERT INTO line VALUES (4, 1, 'x')""")
        assert_copied(follower, "bill", "line")
        assert copied_again(follower) == []


def test_definitions_are_followed_though_no_row_changes(daemon, libpq):
    libpq.execute(f"""{TRAIL}
        CREATE TYPE mood AS ENUM ('low', 'high');
        CREATE TABLE poll (id integer PRIMARY KEY, mood mood, score integer);
        INSERT INTO poll VALUES (1, 'low', 1);
        CREATE TABLE day (id integer PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE day_0 PARTITION OF day FOR VALUES FROM (0) TO (10);
        INSERT INTO day VALUES (1), (2)""")
    with Follower(daemon, libpq) as follower:
        follower.catch_up()
        run_each(
            libpq,
            """
            ALTER TYPE mood ADD VALUE 'fair' BEFORE 'high'; ALTER TABLE sale ADD note text
            INSERT INTO poll VALUES (2, 'fair', 2); UPDATE sale SET note = 'x' WHERE id = 1
            CREATE TABLE day_1 PARTITION OF day DEFAULT; UPDATE day SET id = 12 WHERE id = 2""",
        )
        assert_copied(follower, "SELECT * FROM poll WHERE mood < 'high'", "sale", "day")
        assert not {"poll", "day"} & set(copied_again(follower))

        libpq.execute("""ALTER TABLE product ADD stock integer DEFAULT 7;
            ALTER TABLE poll ALTER score TYPE integer USING score * 2;
            ALTER TABLE sale RENAME note TO remark; ALTER TABLE day DETACH PARTITION day_0;
            CREATE TABLE bare AS SELECT 1 AS id""")
        assert_copied(follower, "product", "poll", "sale", "day", "day_0")
        assert "The new table bare is left out" in follower.log

        run_each(
            libpq,
            """
            UPDATE bare SET id = 2
            ALTER TABLE bare ADD PRIMARY KEY (id); ALTER TABLE product RENAME TO item
            ALTER TABLE sale DROP remark; INSERT INTO day VALUES (20); TRUNCATE day_0""",
        )
        assert_copied(follower, "bare", "item", "sale", "day", "day_0")

        libpq.execute("""INSERT INTO day_0 VALUES (3); DROP TABLE bare; TRUNCATE day_1;
            ALTER TABLE day ATTACH PARTITION day_0 FOR VALUES FROM (0) TO (10);
            ALTER TYPE mood RENAME VALUE 'low' TO 'poor';""")
        assert_copied(follower, "day", "poll")
        copies = daemon.query("SELECT table_name FROM orrery_imports ORDER BY 1")
        assert copies == [("day",), ("item",), ("poll",), ("sale",)]
        assert "DROP TABLE day_0, bare;" in follower.log


def test_a_column_is_known_whatever_it_was_called_in_between(daemon, libpq):
    libpq.execute("""CREATE TABLE box (id integer PRIMARY KEY, a integer, b integer);
        INSERT INTO box VALUES (1, 1, 2), (2, 3, 4)""")
    swap = "ALTER TABLE box RENAME a TO x; ALTER TABLE box RENAME b TO a;"
    swap += "ALTER TABLE box RENAME x TO b;"
    with Follower(daemon, libpq) as follower:
        follower.catch_up()
        for change in [
            f"{swap} UPDATE box SET a = 9 WHERE id = 1; {swap}",
            "ALTER TABLE box ADD x int; UPDATE box SET x = a; ALTER TABLE box RENAME x TO c",
            "ALTER TABLE box ADD d int; UPDATE box SET d = 1; ALTER TABLE box DROP d, ADD d int",
        ]:
            libpq.execute(change)
            assert_copied(follower, "box")


def test_a_transaction_that_is_open_during_a_copy_counts_once(daemon, libpq):
    libpq.execute("CREATE TABLE hit (n integer); ALTER TABLE hit REPLICA IDENTITY FULL")
    with Follower(daemon, libpq) as follower, libpq.connect() as slow:
        follower.catch_up()
        slow.execute("BEGIN; INSERT INTO hit VALUES (1)")
        libpq.execute("INSERT INTO hit VALUES (2); CREATE TABLE late (id integer PRIMARY KEY)")
        assert_copied(follower, "hit", "late")

        follower.kill()
        libpq.execute("CREATE TABLE later (id integer PRIMARY KEY)")
        slow.execute("INSERT INTO later VALUES (1)")
        follower.start()
        follower.wait_until(lambda: "Waiting for the transactions that write" in follower.log)
        slow.execute("COMMIT")
        assert_copied(follower, "hit", "later")


def test_each_change_is_a_version_at_its_commit_time(daemon, libpq):
    libpq.execute(f"{TRAIL} UPDATE product SET name = {LARGE.format('')} WHERE id = 1")
    paid = dict(libpq.texts("SELECT sale.id, price FROM sale JOIN product p ON product = p.id"))

    def reprice(key, price):
        libpq.execute(f"""INSERT INTO product VALUES ({key}, 'new', {price})
            ON CONFLICT (id) DO UPDATE SET price = {price}""")
        libpq.execute(f"INSERT INTO sale (id, product) VALUES ({len(paid) + 1}, {key})")
        paid[str(len(paid) + 1)] = f"{price}.00"

    with Follower(daemon, libpq, "--time-key", "product.since") as follower:
        follower.catch_up()
        for key, price in [(1, 5), (1, 6), (1, 6), (4, 1), (1, 5), (4, 2)]:
            reprice(key, price)
        libpq.execute("INSERT INTO product VALUES (5, 'brief', 1)")
        libpq.execute("DELETE FROM product WHERE id IN (3, 5)")
        paid["3"] = None
        assert_copied(follower, "SELECT id, name, price FROM product")
        assert copied_again(follower) == []

        # The history that waits in the stream outlasts a new copy of the table.
        follower.kill()
        reprice(2, 8)
        libpq.execute("ALTER TABLE product ADD stock integer DEFAULT 7")
        reprice(2, 9)
        libpq.execute("ALTER TABLE product ALTER price TYPE numeric(9,2)")
        reprice(2, 10)
        reprice(2, 11)
        libpq.execute("ALTER TABLE product RENAME price TO cost")
        follower.start()
        assert_copied(follower, "SELECT id, name, cost, stock FROM product")
    del paid["3"]
    far_away = "SET TIME ZONE 'Asia/Tokyo'; SELECT id, product.cost FROM sale"
    assert dict(daemon.query(far_away)) == paid
    history = "SELECT cost::integer FROM product_history WHERE id = 1 ORDER BY valid_from"
    assert daemon.query(history)[:4] == [("2",), ("5",), ("6",), ("5",)]


def test_a_time_key_of_the_source_dates_the_changes_that_move_it(daemon, libpq):
    libpq.execute("""CREATE TABLE rate (id integer PRIMARY KEY, since timestamp, value integer);
        INSERT INTO rate VALUES (1, '2020-01-01', 1);
        CREATE TABLE tax (id integer, since date, value integer, PRIMARY KEY (id, since));
        INSERT INTO tax VALUES (1, '2020-01-01', 1), (1, '2021-01-01', 2)""")
    with Follower(daemon, libpq, "--time-key", "rate.since", "--time-key", "tax.since") as follower:
        follower.catch_up()
        run_each(
            libpq,
            """
            UPDATE rate SET since = '2021-01-01', value = 2
            UPDATE rate SET value = 3
            UPDATE tax SET since = '2022-01-01' WHERE value = 2
            UPDATE tax SET value = value + 5""",
        )
        follower.catch_up()
        assert copied_again(follower) == []
    assert daemon.query("""SELECT value, CASE WHEN since < '2022-01-01' THEN since::date END
        FROM rate_history ORDER BY valid_from""") == [
        ("1", "-infinity"),
        ("1", "2020-01-01"),
        ("2", "2021-01-01"),
        ("3", None),
    ]
    taxes = "SELECT id, since, value FROM {} ORDER BY since"
    assert daemon.query(taxes.format("tax_history")) == libpq.texts(taxes.format("tax"))


def test_a_time_in_the_future_does_not_hide_later_changes(daemon, libpq):
    libpq.execute("""CREATE TABLE rate (id integer PRIMARY KEY, n integer, since timestamptz);
        INSERT INTO rate VALUES (1, 1, '2020-01-01')""")
    with Follower(daemon, libpq, "--time-key", "rate.since") as follower:
        follower.catch_up()
        libpq.execute("UPDATE rate SET n = 2, since = '2204-01-01'")
        follower.catch_up()
        for since in ["2024-01-01", "infinity"]:
            libpq.execute(f"UPDATE rate SET n = n + 1, since = '{since}'")
            assert_copied(follower, "SELECT id, n FROM rate")


def test_tables_that_cannot_be_streamed_are_named_before_anything_is_created(daemon, libpq):
    libpq.execute(f"""{TRAIL} CREATE TABLE "a log" (line text);
        CREATE UNLOGGED TABLE cache (id integer PRIMARY KEY)""")
    with pytest.raises(CommandError, match="changes of a log, cache cannot be followed") as refusal:
        daemon.run("import", libpq.url(), "--follow")
    assert created_in(libpq) == []
    assert daemon.query("SHOW TABLES") == []

    libpq.execute("\n".join(offered(refusal.value, "ALTER")))
    assert "would create" in daemon.run("import", libpq.url(), "--follow", "--dry-run").stderr
    assert created_in(libpq) == []
    with Follower(daemon, libpq) as follower:
        follower.catch_up()
        libpq.execute("ALTER TABLE cache DROP CONSTRAINT cache_pkey; INSERT INTO cache VALUES (1)")
        with pytest.raises(CommandError, match="changes of cache cannot be followed") as refusal:
            follower.catch_up()
        libpq.execute("UPDATE cache SET id = 2")
        libpq.execute("\n".join(offered(refusal.value, "ALTER")))
        follower.start()
        assert_copied(follower, "cache")


def test_a_first_copy_that_fails_leaves_nothing_and_an_owner_needs_no_superuser(daemon, libpq):
    role = f"owner_of_{libpq.name}"
    libpq.execute(f"""CREATE ROLE {role} LOGIN; ALTER DATABASE {libpq.name} OWNER TO {role};
        ALTER ROLE {role} SET DateStyle = 'German'; SET ROLE {role}; {TRAIL}""")
    arguments = ["import", libpq.url(user=role), "--follow"]
    with pytest.raises(CommandError, match=r"(?s)Removed the publication.*replication role"):
        daemon.run(*arguments)
    libpq.execute(f"ALTER ROLE {role} REPLICATION")
    daemon.execute("CREATE TABLE product AS SELECT 1 AS id")
    with pytest.raises(CommandError, match=r"(?s)Removed the publication.*holds rows"):
        daemon.run(*arguments)
    assert created_in(libpq) == []

    with Follower(daemon, libpq, "--into", "shop", user=role) as follower:
        follower.catch_up()
        libpq.execute("INSERT INTO sale VALUES (4, '2024-02-01 10:00Z', 1)")
        follower.catch_up()
    assert daemon.query("SELECT at FROM shop.sale WHERE id = 4") == [("2024-02-01 10:00:00+00",)]
    daemon.run("import", libpq.url(user=role), "--unfollow", "--into", "shop")
    assert created_in(libpq) == []


def test_a_wrong_command_is_refused(daemon, libpq):
    with pytest.raises(CommandError, match="Only a postgresql:// URL can be followed"):
        daemon.run("import", "odbc:shop", "--follow")
    for slot, message in [
        ("standby", "not a slot of Orrery's"),
        ("orrery_x; SELECT 1", "not a slot of Orrery's"),
        ("orrery_0", "knows a slot orrery_0"),
    ]:
        with pytest.raises(CommandError, match=message):
            daemon.run("import", libpq.url(), "--unfollow", "--slot", slot)


def test_what_the_stream_cannot_tell_is_copied_again(daemon, libpq):
    libpq.execute("""CREATE TABLE pay (id integer, zone integer) PARTITION BY LIST (zone);
        CREATE TABLE pay_1 PARTITION OF pay (PRIMARY KEY (id)) FOR VALUES IN (1);
        CREATE TABLE pay_2 PARTITION OF pay (PRIMARY KEY (id)) FOR VALUES IN (2);
        INSERT INTO pay VALUES (1, 1), (1, 2), (2, 1), (3, 2);
        CREATE TABLE grid (id integer PRIMARY KEY, cells integer[]);
        CREATE TABLE tax (id integer, since date, rate integer);
        ALTER TABLE tax REPLICA IDENTITY FULL;
        INSERT INTO tax VALUES (1, '2020-01-01', 1), (1, '2021-01-01', 2)""")
    daemon.execute("""CREATE TABLE grid (id integer PRIMARY KEY, cells jsonb);
        CREATE TABLE tax (id integer PRIMARY KEY, since date, rate integer)
          WITH (time_key = 'since')""")
    with Follower(daemon, libpq) as follower:
        follower.catch_up()
        libpq.execute("DELETE FROM pay WHERE id = 2; INSERT INTO grid VALUES (1, '{{1},{2}}')")
        assert_copied(follower, "pay", "SELECT to_jsonb(cells) FROM grid")
        assert copied_again(follower) == []
        for change in ["DELETE FROM pay_1 WHERE id = 1", "TRUNCATE pay_1"]:
            libpq.execute(f"INSERT INTO pay VALUES (4, 1) ON CONFLICT DO NOTHING; {change}")
            assert_copied(follower, "pay")
        assert copied_again(follower) == ["pay", "pay"]
        libpq.execute("UPDATE tax SET rate = 5 WHERE rate = 1")
        follower.catch_up()
    assert daemon.query("SELECT rate FROM tax_history ORDER BY since") == [("5",), ("2",)]


def test_a_value_that_does_not_fit_stops_it_until_the_source_is_put_right(daemon, libpq):
    libpq.execute(TRAIL)
    with Follower(daemon, libpq) as follower:
        follower.catch_up()
        libpq.execute("DELETE FROM sale; UPDATE product SET price = 'NaN' WHERE id = 1")
        with pytest.raises(CommandError, match="NaN"):
            follower.catch_up()
        assert daemon.query("SELECT count(*) FROM sale") == [("3",)]
        libpq.execute("UPDATE product SET price = 3 WHERE id = 1")
        follower.start()
        assert_copied(follower, "product", "sale")


def test_one_writer_at_a_time_and_the_way_out(daemon, libpq):
    libpq.execute(TRAIL)
    with Follower(daemon, libpq) as follower:
        follower.catch_up()
        [(slot,), _] = created_in(libpq)
        assert f"Creating the publication and the replication slot {slot}" in follower.log
        with pytest.raises(CommandError, match="Another process is following"):
            daemon.run(*follower.arguments)
        with pytest.raises(CommandError, match="kept current by --follow") as refusal:
            daemon.run("import", libpq.url())

        libpq.execute("CREATE SCHEMA other; CREATE TABLE other.noise AS SELECT 1 AS n")
        [(written,)] = libpq.query("SELECT pg_current_wal_flush_lsn()")
        moved = f"SELECT 1 FROM pg_replication_slots WHERE confirmed_flush_lsn >= '{written}'"
        follower.wait_until(lambda: libpq.query(moved))

        follower.process.terminate()
        assert follower.process.wait() == 0
        libpq.execute("DELETE FROM sale")
        for command in offered(refusal.value, "orrery"):
            daemon.run(*shlex.split(command)[3:])
        assert created_in(libpq) == []
        assert daemon.query("SELECT count(*) FROM sale") == [("0",)]
        with pytest.raises(CommandError, match="no record of following"):
            daemon.run("import", libpq.url(), "--unfollow")


def test_a_slot_that_is_gone_or_has_moved_on_means_a_new_copy(daemon, libpq):
    libpq.execute(TRAIL)
    losses = [
        "SELECT pg_drop_replication_slot('{}')",
        "SELECT pg_replication_slot_advance('{}', pg_current_wal_lsn())",
    ]
    with Follower(daemon, libpq) as follower:
        follower.catch_up()
        [(slot,), _] = created_in(libpq)
        for loss in losses:
            follower.kill()
            libpq.execute("UPDATE product SET price = price + 1")
            while libpq.query("SELECT 1 FROM pg_replication_slots WHERE active"):
                time.sleep(0.01)
            libpq.execute(loss.format(slot))
            follower.start()
            assert_copied(follower, "product")
        for loss in [
            f"ALTER PUBLICATION {slot} SET (publish = 'insert')",
            f"ALTER PUBLICATION {slot} SET TABLE product, sale WHERE (id < 0)",
            f"DROP PUBLICATION {slot}",
        ]:
            for change in [loss, "DELETE FROM sale WHERE id = (SELECT min(id) FROM sale)"]:
                libpq.execute(change)
                assert_copied(follower, "sale")
        assert follower.log.count("Every table will be copied again") == 4


def test_pgbench_balances_in_every_snapshot_through_kills(daemon, libpq):
    libpq.execute("""
        CREATE TABLE pgbench_branches (bid integer PRIMARY KEY, bbalance integer);
        CREATE TABLE pgbench_tellers (tid integer PRIMARY KEY, tbalance integer);
        CREATE TABLE pgbench_accounts (aid integer PRIMARY KEY, abalance integer);
        CREATE TABLE pgbench_history (
          tid integer, bid integer, aid integer, delta integer, mtime timestamp);
        ALTER TABLE pgbench_history REPLICA IDENTITY FULL;
        INSERT INTO pgbench_branches VALUES (1, 0);
        INSERT INTO pgbench_tellers SELECT generate_series(1, 10), 0;
        INSERT INTO pgbench_accounts SELECT generate_series(1, 100000), 0""")
    balances = """SELECT (SELECT sum(abalance) FROM pgbench_accounts),
        (SELECT sum(tbalance) FROM pgbench_tellers), (SELECT sum(bbalance) FROM pgbench_branches),
        (SELECT coalesce(sum(delta), 0) FROM pgbench_history)"""
    seen = set()

    def watch(follower, states):
        def has_seen_enough():
            [sums] = daemon.query(balances)
            assert len(set(sums)) == 1, sums
            seen.add(sums)
            return len(seen) >= enough

        enough = len(seen) + states
        follower.wait_until(has_seen_enough)

    command = ["pgbench", "--no-vacuum", "--client=3", "--rate=300", "--time=600", libpq.url()]
    with subprocess.Popen(command) as pgbench, Follower(daemon, libpq) as follower:
        try:
            follower.wait_until(lambda: "Following" in follower.log)
            watch(follower, 2)
            follower.kill()
            follower.start()
            watch(follower, 2)
            libpq.execute("ALTER TABLE pgbench_history ADD memo text DEFAULT ''")
            watch(follower, 2)
            daemon.kill()
            daemon.start(daemon.address)
            watch(follower, 2)
            libpq.execute("""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                WHERE application_name = 'orrery'""")
            watch(follower, 2)
        finally:
            pgbench.kill()
        while libpq.query("SELECT 1 FROM pg_stat_activity WHERE application_name = 'pgbench'"):
            time.sleep(0.01)
        assert_copied(follower, balances, "pgbench_history")


def test_each_loss_of_history_stops_the_follower(daemon, libpq):
    libpq.execute(TRAIL)
    with Follower(daemon, libpq, "--time-key", "product.since") as follower:
        follower.catch_up()
        for column in ["name", "price"]:
            libpq.execute(f"ALTER TABLE product DROP {column}")
            with pytest.raises(
                CommandError, match=rf"(?s)dropped product.{column}.*--discard product"
            ):
                follower.catch_up()
            follower.arguments += ["--discard", "product"]
            follower.start()
            assert_copied(follower, "SELECT id FROM product")


def test_a_versioned_row_goes_with_facts_that_are_copied_again(daemon, libpq):
    libpq.execute(TRAIL)
    with Follower(daemon, libpq, "--time-key", "product.since") as follower:
        follower.catch_up()
        libpq.execute("ALTER TABLE sale ADD part int DEFAULT 1; DELETE FROM product WHERE id = 1")
        assert_copied(follower, "sale", "SELECT id FROM product")
