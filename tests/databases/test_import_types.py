"""`orrery import` of the types that only PostgreSQL has."""

import pytest

from harness.daemon import CommandError

KEY = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
VISITS = f"""
CREATE TABLE guest (id uuid PRIMARY KEY, country char(3));
CREATE TABLE visit (
  guest uuid REFERENCES guest, seen timestamp(3), stay interval, detail jsonb, pages integer[]);
INSERT INTO guest VALUES ('{KEY}', 'NO');
INSERT INTO visit
  VALUES ('{KEY}', '2024-01-01 09:00:00.5', '-1 day 2 hours', '{{"a":1.50}}', '{{1}}');
"""
LATER = f"INSERT INTO visit VALUES ('{KEY}', '2024-01-02', NULL, '[]', '{{}}')"
JOINED = """SELECT id::text, country::text, seen::text, stay::text, detail::text, pages::text
    FROM visit JOIN guest ON guest = id ORDER BY seen"""


@pytest.fixture(params=["libpq", "postgres_odbc"])
def source(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    "tables",
    [
        "",
        """CREATE TABLE guest (id text PRIMARY KEY, country text);
           CREATE TABLE visit (
             guest text REFERENCES guest, seen timestamp, stay text, detail text, pages text)""",
    ],
    ids=["proposed", "text"],
)
def test_tables_keep_refreshing(daemon, source, tables):
    source.execute(VISITS)
    daemon.execute(tables)
    daemon.run("import", source.url(), "--watermark", "visit.seen")
    source.execute(LATER)
    daemon.run("import", source.url())
    assert daemon.query(JOINED) == source.query(JOINED)


def test_an_array_of_two_dimensions_needs_jsonb(daemon, source):
    source.execute("CREATE TABLE board (cells int[]); INSERT INTO board VALUES ('{{1,2},{3,4}}')")
    with pytest.raises(CommandError, match=r"column cells: .*one dimension. Use jsonb"):
        daemon.run("import", source.url())
    daemon.execute("CREATE TABLE board (cells jsonb)")
    daemon.run("import", source.url())
    assert daemon.query("SELECT * FROM board") == [("[[1, 2], [3, 4]]",)]
