"""What only a folder of format 2 holds."""

import shutil

import pytest

from format.sample import SAMPLES
from harness.access import add_token
from harness.daemon import CommandError, Daemon
from replicas.following import catch_up

TYPED = [
    ("00000000-0000-0000-0000-000000000001", *[None] * 11),
    (
        *("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "1 mon 2 days 00:00:03", "10:20:30.123"),
        *("2024-01-01 00:00:01", "\\x00ff", "ab ", '{"b": 1,  "a": 2}', '{"a": [null], "b": 1.50}'),
        *("{x,NULL}", "{1.50}", "rook", "{king,pawn}"),
    ),
]
PLANS = (
    "SELECT properties ->> 'plan', sum((properties ->> 'seats')::int) FROM club.event GROUP BY 1"
)
TOTALS = (
    "SELECT kind, buyer.region, sum(amount), count(DISTINCT buyer) FROM club.sale GROUP BY 1, 2"
)
SUMS = [
    ("k0", "north", "1501000", "1"),
    ("k0", "south", "750500", "1"),
    ("k1", "north", "1501000", "1"),
    ("k1", "south", "749000", "1"),
]
ANSWERS = {
    "SELECT * FROM Typed": TYPED,
    "SELECT * FROM TypedOnDisk": TYPED,
    "SELECT enum_range(NULL::club.rank)": [("{pawn,rook,king}",)],
    "SELECT nspname FROM pg_namespace WHERE nspname IN ('club', 'gone')": [("club",)],
    "SELECT id, address, rank, region.Coastal, fee FROM club.member": [
        ("1", "Ann@x", "pawn", "false", "5"),
        ("2", "bo@x", "pawn", "true", "5"),
    ],
    "SELECT conname FROM pg_constraint WHERE conrelid = 'club.member'::regclass": [
        (name,) for name in ("lives_in", "no_kings", "one_each", "one_member")
    ],
    "SELECT DISTINCT index_name, is_unique FROM system.indexes WHERE NOT is_constraint": [
        ("by_email", "true"),
        ("by_region", "false"),
    ],
    "SELECT visit, product.Price FROM club.treat": [("1", "2.50"), ("2", "3.00")],
    "SELECT retention FROM system.tables WHERE table_name = 'event'": [("1000 years",)],
    PLANS: [("p0", "110"), ("p1", "100")],
    "SELECT * FROM club.seniors": [("Ann@x", "false"), ("bo@x", "false")],
    "SELECT * FROM club.totals": SUMS,
    TOTALS: SUMS,
    "SELECT comment FROM system.comments": [
        (f"a {kind}",) for kind in ("column", "column of a view", "schema", "table", "view")
    ],
}


@pytest.fixture
def sample(tmp_path):
    shutil.copytree(SAMPLES / "version2", tmp_path / "data")
    with Daemon(tmp_path) as daemon:
        yield daemon


def assert_answers(daemon):
    assert {sql: sorted(daemon.query(sql)) for sql in ANSWERS} == ANSWERS


def test_answers_before_and_after_compaction_and_on_a_replica(sample, start_daemon):
    assert_answers(sample)
    replica = start_daemon("--follow", sample.address)
    catch_up(replica, sample)
    assert_answers(replica)
    sample.run("compact")
    sample.restart()
    assert_answers(sample)


def test_what_is_derived_is_read_and_not_built_again(sample):
    assert "stored(" in sample.explain(PLANS)
    sample.execute("REFRESH MATERIALIZED VIEW club.totals")
    assert "totals" in sample.explain(TOTALS)
    frozen, now = (
        {path.name: path.read_bytes() for path in (folder / "rollups").iterdir()}
        for folder in (SAMPLES / "version2", sample.data)
    )
    assert frozen
    assert now == frozen


def test_the_identity_and_the_history_are_kept(sample):
    ((database_id, early_commit),) = sample.query("SELECT * FROM Identity")
    assert sample.query(f"SET min_commit = '{early_commit}'; SHOW database_id") == [(database_id,)]


def test_constraints_and_defaults_still_hold(sample):
    insert = "INSERT INTO club.member (id, address, rank, region) VALUES (3, {})".format
    for values, broken in [
        ("'c', 'king', NULL", "no_kings"),
        ("'c', 'pawn', 'north'", "one_each"),
        ("'ANN@X', 'rook', NULL", "by_email"),
    ]:
        with pytest.raises(CommandError, match=broken):
            sample.execute(insert(values))
    added = insert("'c', DEFAULT, NULL") + " RETURNING rank, fee, card IS NULL"
    assert sample.query(added) == [("pawn", "6", "false")]


def test_snapshots_still_vouch_for_their_rows(sample):
    sample.load_text("club.rate", "id,amount,note\n1,8,b\n", "--as-of", "2024-02-01")
    history = "SELECT since, amount, note FROM club.rate_history WHERE id = 1 ORDER BY 1"
    assert sample.query(history) == [
        ("2024-01-01", "10", "a"),
        ("2024-02-01", "8", "b"),
        ("2024-03-01", "10", "b"),
        ("2024-04-01", "10", "a"),
    ]


def test_grants_and_policies_still_hold(sample, tmp_path):
    token = add_token(tmp_path / "tokens", "north", "limited")
    sample.restart("--tokens", tmp_path / "tokens")
    north = sample.signed_in(token)
    assert north.query("SELECT * FROM club.member") == [("1", "north")]
    assert north.query("SELECT * FROM club.emails") == [("false",), ("false",)]
    counts = (f"(SELECT count(*) FROM club.{name})" for name in ("visit", "event", "seniors"))
    assert north.query(f"SELECT {', '.join(counts)}") == [("0", "20", "2")]
    with pytest.raises(CommandError, match="row-level security"):
        north.execute("UPDATE club.member SET region = 'south'")
