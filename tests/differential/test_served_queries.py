"""Which queries rollups serve. Their rows, types and errors are those of a server that has none."""

import math
from random import Random

import psycopg
import pytest

from harness.access import add_token
from harness.daemon import Daemon
from harness.waiting import wait_until

TABLES = """
CREATE TABLE region (id integer PRIMARY KEY, name text);
CREATE TABLE shop (id integer PRIMARY KEY, city text, size integer,
  region integer REFERENCES region);
CREATE TABLE item (id text PRIMARY KEY, since timestamp, price numeric(8,2), kind text)
  WITH (time_key = 'since');
CREATE TABLE allowed (who text, city text);
CREATE TABLE sale (
  at timestamptz, local timestamp, day date, shop integer REFERENCES shop, item text,
  buyer text, card bigint, device uuid, units integer, price numeric(12,2), wide numeric(30,4),
  weight double precision, light real, wait interval, extra jsonb,
  FOREIGN KEY (item, local) REFERENCES item (id, since)
) WITH (sort_key = 'at');
INSERT INTO region VALUES (1, 'north'), (2, 'south');
INSERT INTO shop SELECT i, 'city' || i % 4, i % 3, i % 4 FROM generate_series(1, 10) n(i);
INSERT INTO item SELECT 'i' || i % 5, TIMESTAMP '2023-01-01' + i * INTERVAL '31 days', i,
  'k' || i % 3 FROM generate_series(1, 15) n(i);
INSERT INTO allowed VALUES ('limited', 'city1'), ('limited', 'city2'), ('other', 'city3');
"""


def sales(first, last):
    return f"""
    INSERT INTO sale SELECT t, t AT TIME ZONE 'UTC', t AT TIME ZONE 'UTC', nullif(i % 13, 0),
      'i' || i % 6, nullif('b' || i * 7 % 50, 'b7'),
      CASE i % 3 WHEN 0 THEN i * 31 % 900 - 450
        WHEN 1 THEN i::bigint * 999999999999 % 77777777777777 END,
      md5((i % 9)::text)::uuid, nullif(i % 11, 5), i % 1000 * 1.01, i * 100000000000000000.0001,
      i % 4 * 0.25, i % 5, i % 3 * INTERVAL '1 hour', jsonb_build_object('plan', 'p' || i % 3)
    FROM (SELECT i, CASE WHEN i % 997 > 0 THEN TIMESTAMPTZ '2023-02-20 00:00+00'
      + i::bigint * 7919 % 36000 * INTERVAL '1013 seconds' END AS t
      FROM generate_series({first}, {last}) n(i)) s"""


VIEWS = """
CREATE MATERIALIZED VIEW hourly AS SELECT date_trunc('hour', at) AS hour, s.shop.city,
    s.shop.region.name, count(*) AS n, avg(units) AS a, sum(price) AS p, min(price) AS least,
    stddev(units) AS d, count(DISTINCT buyer) AS buyers
  FROM sale s GROUP BY 1, 2, 3;
CREATE MATERIALIZED VIEW monthly AS SELECT date_trunc('month', local) AS month, shop, weight,
    sum(units) AS u, sum(wide) AS w, avg(wait) AS a, sum(light) AS l, var_pop(weight) AS v,
    var_samp(card) AS c, corr(price, units) AS r, count(DISTINCT card) AS cards, bit_or(units) AS b
  FROM sale GROUP BY 1, 2, 3;
CREATE MATERIALIZED VIEW kinds AS SELECT s.item.kind, extra ->> 'plan' AS plan, day,
    sum(units * s.item.price) AS amount, count(DISTINCT device) AS devices
  FROM sale s WHERE units > 2 GROUP BY 1, 2, 3;
"""
SHOPS = "FROM sale s JOIN shop h ON h.id = s.shop"

SERVED = [
    ("hourly", "TABLE hourly"),
    ("monthly", "SELECT * FROM monthly WHERE month >= '2023-05-01' AND shop < 5"),
    ("kinds", "SELECT kind, sum(amount), max(devices) FROM kinds WHERE plan <> 'p1' GROUP BY 1"),
    ("hourly", "SELECT count(*), avg(units), var_pop(units), count(DISTINCT buyer) FROM sale"),
    ("hourly", f"SELECT city, sum(price) {SHOPS} GROUP BY 1 HAVING count(*) > 900"),
    ("hourly", f"SELECT sum(price), count(*), count(DISTINCT buyer) {SHOPS} WHERE city = 'none'"),
    ("hourly", "SELECT at::date, extract(hour FROM at), sum(price) FROM sale GROUP BY 1, 2"),
    (
        "hourly",
        "SELECT date_trunc('week', at), to_char(at, 'Dy'), count(*) FROM sale GROUP BY 1, 2",
    ),
    ("hourly", "SELECT (at AT TIME ZONE 'Asia/Tokyo')::date, avg(units) FROM sale GROUP BY 1"),
    (
        "hourly",
        f"""SELECT city, at::date, grouping(city), sum(price), stddev(units), count(DISTINCT buyer)
        {SHOPS} WHERE at BETWEEN '2023-03-12 01:17:03' AND '2023-11-05 06:40'
        GROUP BY CUBE (1, 2)""",
    ),
    (
        "hourly",
        "SELECT floor(extract(epoch FROM at) / 7200) * 7200, sum(price) FROM sale GROUP BY 1",
    ),
    ("hourly", "SELECT count(*), min(price) FROM sale WHERE at > '2023-06-01 10:10'"),
    ("hourly", "SELECT count(*) FROM sale WHERE at < '2023-06-01 10:00' OR at IS NULL"),
    (
        "hourly",
        f"""SELECT count(*) FILTER (WHERE city = 'city1'),
        sum(CASE city WHEN 'city2' THEN price ELSE 0 END),
        sum(CASE WHEN city > 'city1' THEN 1 ELSE 0 END), max(city), count(DISTINCT city),
        count(DISTINCT CASE WHEN city = 'city3' THEN buyer END) {SHOPS}""",
    ),
    (
        "hourly",
        """SELECT h.city, r.name, sum(price) FROM sale s LEFT JOIN shop h ON h.id = s.shop
        AND h.city <> 'city1' LEFT JOIN region r ON r.id = h.region GROUP BY 1, 2""",
    ),
    ("hourly", f"SELECT sum(price) {SHOPS} WHERE city NOT IN (SELECT city FROM allowed)"),
    ("hourly", f"SELECT sum(price) {SHOPS} WHERE 1 / (length(city) - 4) = 1"),
    ("hourly", f"SELECT sum(price) {SHOPS} WHERE 1 / (length(city) - 5) = 1"),
    ("monthly", "SELECT extract(year FROM local), sum(units), avg(wide) FROM sale GROUP BY 1"),
    ("monthly", "SELECT sum(units) FROM sale WHERE local IS NOT NULL"),
    ("monthly", "SELECT date_trunc('quarter', local), count(DISTINCT card) FROM sale GROUP BY 1"),
    ("monthly", "SELECT s.shop.size, s.shop.region.name, sum(units) FROM sale s GROUP BY 1, 2"),
    (
        "monthly",
        "SELECT stddev_samp(weight), regr_slope(price, units) FROM sale WHERE weight > 0.3",
    ),
    (
        "monthly",
        "SELECT avg(wait) FROM sale WHERE local >= '2023-04-17' AND local < '2024-01-09'",
    ),
    ("kinds", "SELECT avg(s.item.price * units) FROM sale s WHERE units > 2"),
    ("kinds", "SELECT extract(dow FROM day), count(*) FROM sale WHERE units > 2 GROUP BY 1"),
]
UNSERVED = [
    ("groups that decide sale.buyer", "SELECT buyer, count(*) FROM sale GROUP BY 1"),
    ("decide", "SELECT floor(extract(epoch FROM at) / 5400), sum(price) FROM sale GROUP BY 1"),
    ("decide", "SELECT floor(extract(epoch FROM at) / 3600.4), sum(price) FROM sale GROUP BY 1"),
    ("lacks max", "SELECT max(price) FROM sale"),
    ("groups that decide", "SELECT date_trunc('minute', at), sum(price) FROM sale GROUP BY 1"),
    (
        "groups that decide",
        "SELECT (at AT TIME ZONE 'Asia/Kolkata')::date, sum(price) FROM sale GROUP BY 1",
    ),
    ("groups that decide", "SELECT date_trunc('week', local), sum(wide) FROM sale GROUP BY 1"),
    ("groups that decide", "SELECT weight::text, sum(wide) FROM sale GROUP BY 1"),
    (
        "fit in the range",
        "SELECT sum(price) FROM sale WHERE at BETWEEN '2023-06-01 10:10' AND '2023-06-01 10:50'",
    ),
    ("the nearest", "SELECT day, count(*) FROM sale WHERE units > 1 GROUP BY 1"),
    ("all its rows at once", "SELECT median(units) FROM sale"),
    ("volatile", "SELECT count(*) FROM sale WHERE random() < 2"),
]


def connect(daemon, token=""):
    return psycopg.connect(daemon.dsn, password=token, autocommit=True, prepare_threshold=None)


class Double(float):
    """It may have been summed in another order."""

    __hash__ = None

    def __eq__(self, other):
        return isinstance(other, float) and math.isclose(self, other, rel_tol=1e-9, abs_tol=1e-12)

    def __ne__(self, other):
        return not self == other


def outcome(connection, sql):
    """The types and the rows, or the error. Each row has its doubles after the text of the rest."""
    try:
        cursor = connection.execute(sql)
    except psycopg.Error as error:
        return str(error)
    rows = [
        (
            ["double" if isinstance(value, float) else str(value) for value in row],
            [Double(value) for value in row if isinstance(value, float)],
        )
        for row in cursor
    ]
    return [(c.type_code, c.precision, c.scale) for c in cursor.description], sorted(rows)


def note(connection, sql):
    lines = [line for (line,) in connection.execute(f"EXPLAIN {sql}")]
    return "\n".join(line for line in lines if line.startswith("Rollup:"))


class Twins:
    def __init__(self, folder, *flags):
        tokens = folder / "tokens"
        self.tokens = {role: add_token(tokens, role, role) for role in ("admin", "limited")}
        self.daemons = [
            Daemon(folder / "served", "--tokens", str(tokens), "--no-maintenance", *flags),
            Daemon(folder / "plain", "--tokens", str(tokens), "--rollup-budget", "0"),
        ]
        self.sign_in("admin")

    def sign_in(self, role):
        self.served, self.plain = (connect(one, self.tokens[role]) for one in self.daemons)

    def execute(self, sql):
        self.served.execute(sql)
        self.plain.execute(sql.replace("MATERIALIZED ", ""))

    def settle(self, *views):
        """Merges the segments, and builds the views' rollups."""
        self.daemons[0].signed_in(self.tokens["admin"]).run("compact")
        for view in views:
            self.served.execute(f"REFRESH MATERIALIZED VIEW {view}")

    def check(self, sql):
        assert outcome(self.served, sql) == outcome(self.plain, sql), sql
        return note(self.served, sql)

    def rollups(self):
        return self.served.execute("SELECT shape FROM system.rollups ORDER BY 1").fetchall()


@pytest.fixture
def twins(tmp_path):
    started = []

    def start(*flags):
        started.append(Twins(tmp_path, *flags))
        return started[-1]

    yield start
    for daemon in started[0].daemons:
        daemon.kill()


@pytest.fixture
def declared(twins):
    both = twins("--block-rows", "64", "--rollup-budget", "0")
    both.execute(TABLES + sales(1, 6000))
    both.execute(VIEWS)
    both.settle("hourly", "monthly", "kinds")
    return both


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
def test_declared_rollups_serve_what_their_groups_decide(declared, zone):
    declared.execute(f"SET TIME ZONE '{zone}'")
    for name, sql in SERVED:
        assert f"Rollup: {name} serves sale" in declared.check(sql), sql
    for reason, sql in UNSERVED:
        assert reason in declared.check(sql), sql

    # The background cannot cover what is not committed.
    declared.execute(
        f"BEGIN; {sales(6001, 6300)}; DELETE FROM sale WHERE price = 505 AND at < '2023-08-01'"
    )
    for _, sql in SERVED:
        if "- 5)" not in sql:
            assert "the rows that it does not cover" in declared.check(sql), sql


def test_inserts_and_new_tables_are_served(declared):
    def uses():
        return declared.served.execute("SELECT sum(use_count) FROM system.rollups").fetchone()[0]

    totals = f"""SELECT coalesce(city, '') AS city, sum(price) AS total,
        count(DISTINCT buyer) AS buyers {SHOPS} GROUP BY 1"""
    declared.execute("CREATE TABLE kept (city text PRIMARY KEY, total numeric(20,2), buyers int)")
    for sql in [
        f"CREATE TABLE made AS {totals}",
        f"INSERT INTO kept {totals}",
        f"BEGIN; {sales(6001, 6100)}; INSERT INTO made {totals}",
        # It must not see what it writes.
        "INSERT INTO sale (shop, price) SELECT 1, sum(price) FROM sale",
        f"""INSERT INTO kept {totals}
            ON CONFLICT (city) DO UPDATE SET total = kept.total + excluded.total""",
    ]:
        before = uses()
        declared.execute(sql)
        assert uses() == before + 1, sql
        for table in ("made", "kept"):
            declared.check(f"TABLE {table}")


def test_ragged_ends_and_infinities(declared):
    declared.execute(
        "INSERT INTO sale (at, local, units, price) VALUES ('infinity', 'infinity', 1, 1), "
        "('2023-05-05', '-infinity', 2, 2)"
    )
    declared.settle("hourly", "monthly")
    random = Random(1)
    times = [
        str(t)
        for (t,) in declared.plain.execute(
            "SELECT at::text FROM sale WHERE isfinite(at) ORDER BY 1"
        )
    ]
    for _ in range(40):
        column, measure = random.choice([("at", "price"), ("local", "units")])
        first, last = random.choice(times[:2000]), random.choice(times[-2000:])
        bounds = [
            f"{column} >{random.choice(['', '='])} '{first}'",
            f"{column} <{random.choice(['', '='])} '{last}'",
        ]
        where = " AND ".join(random.sample(bounds, random.randint(1, 2)))
        assert "ragged ends" in declared.check(
            f"SELECT count(*), sum({measure}) FROM sale WHERE {where}"
        )


def test_policies_hide_rows_of_rollups(declared):
    declared.execute(
        """GRANT SELECT ON sale, shop, allowed TO limited;
        CREATE POLICY p ON sale
        USING (sale.shop.city IN (SELECT city FROM allowed WHERE who = current_user))"""
    )
    queries = [
        f"SELECT city, sum(price), count(DISTINCT buyer) {SHOPS} GROUP BY 1",
        "SELECT count(*) FROM sale WHERE at >= '2023-06-01 10:10'",
        # These would fail on the hidden rows of city3.
        f"SELECT sum(price) {SHOPS} WHERE 6 / (right(city, 1)::integer - 3) < 0",
        f"SELECT 6 / (right(city, 1)::integer - 3), sum(price) {SHOPS} GROUP BY 1",
    ]
    declared.sign_in("limited")
    for sql in queries:
        assert declared.check(sql) == "Rollup: (hidden)", sql
    declared.sign_in("admin")
    declared.execute("GRANT SELECT ON hourly TO limited")
    declared.sign_in("limited")
    for sql in queries:
        assert "hourly serves" in declared.check(sql), sql
        assert not isinstance(outcome(declared.served, sql), str)


def test_a_calendar_joins_the_buckets(declared):
    declared.execute(
        """CREATE TABLE calendar (day date PRIMARY KEY, week integer);
        INSERT INTO calendar SELECT DATE '2023-03-01' + i, i / 7 FROM generate_series(0, 299) i"""
    )
    for change in ("SELECT 1", f"BEGIN; {sales(6001, 6300)}; DELETE FROM calendar WHERE week = 9"):
        declared.execute(change)
        for rows in [
            "sale s JOIN calendar c ON c.day = s.at::date",
            "calendar c, sale s WHERE c.day = s.at::date AND week > 3 AND at > '2023-05-05 05:05'",
            "sale s JOIN calendar c ON c.day IN (s.at::date, s.at::date + 1) AND week < 20",
            """sale s JOIN calendar c ON c.day = s.at::date LEFT JOIN region r ON r.id = week - 1
              WHERE r.name IS NULL AND s.shop.city <> 'city1'""",
        ]:
            sql = f"""SELECT week, count(*), avg(units), sum(price) FILTER (WHERE week > 5),
                count(DISTINCT buyer) FROM {rows} GROUP BY ROLLUP (1)"""
            assert "hourly serves" in declared.check(sql), sql
            declared.check(f"SELECT sum(week), sum(week * price) FROM {rows}")


def test_a_view_that_depends_on_the_request_is_served_or_refused(twins):
    both = twins("--block-rows", "64", "--rollup-budget", "0")
    both.execute(TABLES + sales(1, 3000))
    both.execute(
        """INSERT INTO sale (at, day, buyer, shop, units)
        SELECT now()::date - i + TIME '12:00', current_date - i, 'admin', 1, i
        FROM generate_series(0, 200) n(i) WHERE i NOT BETWEEN 28 AND 32 AND i NOT BETWEEN 5 AND 9"""
    )
    for sql, groups in [
        ("sum(units) FROM sale WHERE at > now() - INTERVAL '30 days'", "by day(at)"),
        ("sum(units) FROM sale WHERE lower(buyer) = current_user", "by lower(buyer)"),
        (
            "max(units) FROM sale WHERE units > 3 AND buyer IN (current_user, 'b1')",
            "by buyer where",
        ),
        ("sum(units) FILTER (WHERE day >= current_date - 7) FROM sale", "by day"),
    ]:
        both.execute(f"CREATE MATERIALIZED VIEW v AS SELECT {sql}")
        both.settle("v")
        assert "v serves sale" in both.check("TABLE v"), sql
        assert groups in both.rollups()[0][0]
        both.execute("DROP MATERIALIZED VIEW v")
    for sql in ["max(now() - at)", "count(*) FILTER (WHERE at > now())", "max(buyer || user)"]:
        refusal = outcome(both.served, f"CREATE MATERIALIZED VIEW v AS SELECT {sql} FROM sale")
        assert "depends on the current time or user" in refusal, sql


def test_nothing_that_may_fail_is_learned_under_a_policy(twins):
    both = twins("--rollup-mode", "frozen")
    both.execute(TABLES + sales(1, 500))
    both.execute("GRANT SELECT ON sale TO limited; CREATE POLICY p ON sale USING (units > 0)")
    both.sign_in("limited")
    assert "none serves" in both.check("SELECT sum(1000 / (units + 1)) FROM sale")
    assert "learned_" in both.check("SELECT sum(units + 1) FROM sale")


def test_a_measure_that_fails_fails_only_the_queries_that_read_its_row(twins):
    both = twins("--rollup-mode", "forced", "--block-rows", "8")
    both.execute(TABLES + sales(1, 100))
    for where in ("units > 0", "units >= 0", "units > 3"):
        both.check(f"SELECT sum(100 / units) FROM sale WHERE {where}")
    assert "division by zero" in outcome(both.served, "SELECT sum(100 / units) FROM sale").lower()


def test_texts_without_codes_are_counted_by_the_scan(twins):
    both = twins()
    both.execute(
        """CREATE TABLE mail (id text) WITH (sort_key = 'id');
        INSERT INTO mail SELECT md5(i::text) FROM generate_series(1, 100000) n(i)"""
    )
    both.execute("CREATE MATERIALIZED VIEW ids AS SELECT id, count(*) FROM mail GROUP BY 1")
    both.settle("ids")
    assert "the nearest lacks" in both.check("SELECT count(DISTINCT id) FROM mail")


def ask_until_served(both, make_query):
    wait_until(lambda: "learned_" in both.check(make_query()))


def test_learns_what_repeats_and_pays(twins):
    both = twins("--rollup-budget", "10MB")
    both.execute(
        f"""{TABLES}; CREATE TABLE visit (at timestamp, shop integer REFERENCES shop, who integer,
          seconds integer) WITH (sort_key = 'at');
        INSERT INTO visit SELECT TIMESTAMP '2024-01-01' + i * INTERVAL '20 seconds', i % 11,
          i::bigint * 7919 % 399989, i % 60 FROM generate_series(1, 400000) n(i)"""
    )
    random = Random(1)
    for _ in range(8):
        both.check("SELECT who, count(*) FROM visit GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3")
        both.check(f"SELECT count(*) FROM visit WHERE at < '2024-01-02 {random.randrange(24)}:00'")

    def tile(measure):
        start = f"2024-01-{random.randint(1, 20)} {random.randrange(24)}:{random.randrange(60)}"
        return f"""SELECT at::date, {measure} FROM visit v
            WHERE at >= '{start}' AND v.shop.city = 'city{random.randrange(4)}' GROUP BY 1"""

    ask_until_served(both, lambda: tile("sum(seconds)"))
    assert len(both.rollups()) == 1
    ask_until_served(both, lambda: tile("count(DISTINCT seconds)"))
    # The two shapes are merged.
    wait_until(lambda: len(both.rollups()) == 1)
    assert "learned_" in both.check(tile("sum(seconds)"))

    # Too many groups for any constant, but few for this one.
    ask_until_served(both, lambda: "SELECT who % 7, count(*) FROM visit WHERE who > 5 GROUP BY 1")
