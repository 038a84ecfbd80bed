"""Results and parameters are the same bytes as in PostgreSQL, in both formats."""

import random
import struct

import psycopg
import pytest

from harness.type_samples import literal

TEXT, BINARY = 0, 1
FIRST_USER_OID = 16384
formats = pytest.mark.parametrize("form", [TEXT, BINARY], ids=["text", "binary"])


def run(connection, sql, values=(), oids=(), sent=TEXT, form=TEXT):
    result = connection.pgconn.exec_params(sql.encode(), values, oids, [sent] * len(values), form)
    if result.error_message:
        raise psycopg.errors.error_from_result(result)
    return result


def columns(result):
    """Each server has its own numbers for enums, which binary arrays hold too."""
    described = []
    for column in range(result.nfields):
        oid = result.ftype(column)
        values = [result.get_value(row, column) for row in range(result.ntuples)]
        if oid >= FIRST_USER_OID:
            oid = "enum"
            if result.fformat(column) == BINARY and result.fsize(column) < 0:
                values = [value and value[:8] + value[12:] for value in values]
        described.append((oid, result.fsize(column), result.fmod(column), values))
    return described


@formats
@pytest.mark.parametrize("zone", ["UTC", "Europe/Amsterdam", "Asia/Kolkata"])
def test_results(twins, form, zone):
    for connection in twins:
        connection.execute(f"SET TIME ZONE '{zone}'")
    ours, theirs = (columns(run(c, "SELECT * FROM every ORDER BY id", form=form)) for c in twins)
    assert ours == theirs


@formats
def test_random_numbers(twins, form):
    chance = random.Random(16)
    for scale in range(13):
        digits = ["".join(chance.choices("0001259", k=chance.randint(1, 26))) for _ in range(40)]
        texts = ",".join(f"{chance.choice('+-')}{d}e-{chance.randint(0, scale)}" for d in digits)
        sql = f"SELECT unnest('{{{texts}}}'::numeric(38,{scale})[])"
        ours, theirs = (columns(run(c, sql, form=form))[0][3] for c in twins)
        assert ours == theirs
        places = ",".join(f"${n + 1}" for n in range(len(theirs)))
        echoed = run(twins.orrery, f"SELECT {places}", theirs, [1700] * len(theirs), form, form)
        assert [values[0] for *_, values in columns(echoed)] == theirs


@pytest.mark.parametrize(("name", "most_power"), [("real", 14), ("double precision", 25)])
def test_floats_with_few_digits(twins, name, most_power):
    chance = random.Random(name)
    texts = ",".join(
        f"{chance.randint(-9999, 9999)}e{chance.randint(most_power - 12, most_power)}"
        for _ in range(2000)
    )
    sql = f"SELECT unnest('{{{texts}}}'::{name}[]) UNION ALL SELECT 1e23::{name}"
    for query in sql + " ORDER BY 1", f"SELECT '{{{texts},NULL}}'::{name}[]":
        ours, theirs = (columns(run(connection, query)) for connection in twins)
        assert ours == theirs


@pytest.mark.parametrize(
    ("oid", "text"),
    [
        (19, "a name"),
        (701, "-inf"),
        (1082, "2024-01-01 +05:30"),
        (1082, "0044-03-15 BC +00"),
        (1083, "1970-01-01 10:00:00+01"),
        (1184, "0044-03-15T10:00:00.000+00:00 BC"),
        (1186, "-1 day 23:59:59.5"),
        (1186, "1 years 2 mons 3 days 4 hours 5 mins 6.5 secs"),
        (1700, "1E+3"),
    ],
)
def test_the_spellings_of_drivers(twins, oid, text):
    ours, theirs = (run(connection, "SELECT $1", [text.encode()], [oid]) for connection in twins)
    assert (ours.ftype(0), ours.get_value(0, 0)) == (oid, theirs.get_value(0, 0))


@formats
@pytest.mark.parametrize("is_declared", [False, True])
def test_parameters(twins, form, is_declared):
    connection = twins.orrery
    sent = run(connection, "SELECT * FROM every ORDER BY id", form=form)
    fields = range(sent.nfields)
    oids = [sent.ftype(column) if is_declared else 0 for column in fields]
    connection.execute("CREATE TEMP TABLE echo (LIKE every)")
    for row in range(sent.ntuples):
        values = [sent.get_value(row, column) for column in fields]
        places = ",".join(f"${column + 1}" for column in fields)
        run(connection, f"INSERT INTO echo VALUES ({places})", values, oids, form)
    assert columns(run(connection, "SELECT * FROM echo ORDER BY id", form=form)) == columns(sent)


@formats
def test_declared_types_win(twins, form):
    sent = run(twins.postgres, "SELECT * FROM every WHERE id = 0", form=form)
    fields = [c for c in range(sent.nfields) if sent.ftype(c) < FIRST_USER_OID]
    # Orrery has one type for text and a varchar without a length.
    oids = [{1043: 25, 1015: 1009}.get(sent.ftype(c), sent.ftype(c)) for c in fields]
    sql = "SELECT " + ",".join(f"${n + 1}" for n in range(len(fields)))
    result = run(twins.orrery, sql, [None] * len(fields), oids, form, form)
    assert [result.ftype(n) for n in range(len(fields))] == oids


@formats
@pytest.mark.parametrize(
    "value",
    [
        "4294967295::oid",
        "'pg_class'::name",
        "'r'::\"char\"",
        "''::\"char\"",
        "'1 2'::int2vector",
        "'23 25'::oidvector",
        "'{1,4294967295}'::oid[]",
        "'{a,b}'::name[]",
        "'{i,o}'::\"char\"[]",
        "'integer'::regtype",
        "'pg_class'::regclass",
    ],
)
def test_types_of_the_catalog(twins, form, value):
    ours, theirs = (columns(run(c, f"SELECT {value}", form=form)) for c in twins)
    assert ours == theirs
    ((oid, _, _, sent),) = theirs
    sql = "SELECT $1::" + value.split("::")[1]
    assert columns(run(twins.orrery, sql, sent, [oid], form, form)) == theirs


@pytest.mark.parametrize(
    ("oid", "value", "message"),
    [
        (23, b"\0\0\1", "not a valid integer in binary format"),
        (23, b"\0\0\0\0\1", "not a valid integer in binary format"),
        (25, b"\xff", "not valid UTF-8"),
        (25, b"a\0", "zero byte"),
        (1082, struct.pack("!i", 2**31 - 2), "out of range"),
        (1083, struct.pack("!q", -1), "not a valid time"),
        (1114, struct.pack("!q", 2**63 - 2), "out of range"),
        (1186, struct.pack("!qii", 2**63 - 1, 2**31 - 1, 2**31 - 1), "out of range"),
        (1700, struct.pack("!5H", 1, 0, 0, 0, 10000), "not a valid numeric"),
        (1700, struct.pack("!4H", 0, 0, 0xC000, 0), '"NaN" is not a valid numeric'),
        (1700, struct.pack("!5H", 1, 32767, 0, 0, 1), "numeric"),
        (3802, b"\2{}", "not a valid jsonb"),
        (1007, struct.pack("!5i", 1, 0, 23, 2**31 - 1, 1), "not a valid integer\\[\\]"),
        (1007, struct.pack("!6iq", 1, 0, 20, 1, 1, 8, 1), "not a valid integer\\[\\]"),
        (1007, struct.pack("!9i", 2, 0, 23, 1, 1, 1, 1, 4, 7), "one dimension"),
        (869, b"\2\x20\0\4\1\2\3\4", "Send it as text"),
    ],
)
def test_bad_binary_parameters(twins, oid, value, message):
    with pytest.raises(psycopg.DatabaseError, match=message):
        run(twins.orrery, "SELECT $1", [value], [oid], BINARY)


def test_a_type_that_orrery_lacks_is_read_as_a_literal(twins):
    sql = f"SELECT $1 = {literal('1.2.3.4')}"
    assert run(twins.orrery, sql, [b"1.2.3.4"], [869]).get_value(0, 0) == b"t"
