"""Paths of JSON that tables store as columns, on documents whose keys and types drift."""

import json
import random

import pytest

from differential.dialect import only_orrery
from differential.pair import Query

WORDS = ["free", "pro", "Pro", "", "1", "true", "null", 'é"\\', "a long name of a plan, past 15"]
ODD_NUMBERS = ["1.0", "1.00", "1e2", "-0", "0.10", "1e-20", "123456789012345678901", "-7"]


class Documents:
    """Writes JSON by hand, to choose how each number is spelled."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.has_other_roots = seed % 3 == 0
        self.drift()

    def drift(self):
        pick = self.random.choice
        self.shares = {key: pick([0, 0.05, 0.5, 1, 1]) for key in self.makers()}
        self.words = self.random.sample(WORDS, pick([1, 3, len(WORDS)]))
        self.decimals = pick([0, 1, 2, None])
        self.odd_share = pick([0, 0, 0.2])

    def makers(self):
        draw, pick = self.random.randint, self.random.choice
        return {
            "plan": lambda: self.now_and_then(self.word(), "null"),
            "amount": lambda: self.now_and_then(self.amount(), "null", f'"{self.amount()}"'),
            "count": lambda: str(draw(-3, 9)),
            "flag": lambda: self.now_and_then(pick(["true", "false"]), "null", '"yes"'),
            "mixed": self.anything,
            "id": lambda: f'"{self.random.getrandbits(40):x}{"x" * pick([0, 0, 0, 700])}"',
            "tags": lambda: f"[{','.join(self.word() for _ in range(draw(0, 3)))}]",
            "0": self.word,
            "device": lambda: self.now_and_then(
                f'{{"os": {self.word()}, "screen": {{"width": {draw(1, 4) * 320}}}}}',
                self.anything(),
            ),
        }

    def now_and_then(self, usual, *others):
        return self.random.choice(others) if self.random.random() < self.odd_share else usual

    def word(self):
        return json.dumps(self.random.choice(self.words))

    def amount(self):
        decimals = self.random.randint(0, 3) if self.decimals is None else self.decimals
        return f"{self.random.choice([-1, 1, 1]) * self.random.uniform(1, 99):.{decimals}f}"

    def anything(self):
        others = ["null", "true", "[]", "{}", '[1,  "pro"]', '{"os":1.50, "a":{}}']
        return self.random.choice([self.word(), *ODD_NUMBERS, *others])

    def literal(self):
        if self.random.random() < 0.03:
            self.drift()
        members = [
            f'"{key}": {make()}'
            for key, make in self.makers().items()
            for _ in range(self.now_and_then(1, 2))
            if self.random.random() < self.shares[key]
        ]
        document = f"'{{{', '.join(members)}}}'"
        roots = ["'[\"plan\", 1]'", "'\"plan\"'", "'null'"] if self.has_other_roots else []
        return self.now_and_then(document, document, "NULL", *roots)

    def insert(self, table, ids, other):
        rows = [f"({i}, {other(i)}, {(text := self.literal())}, {text})" for i in ids]
        return f"INSERT INTO {table} (id, k, j, t) VALUES {', '.join(rows)}"


SCHEMA = f"""
CREATE TABLE plan (name text PRIMARY KEY, price integer);
INSERT INTO plan VALUES ('free', 0), ('pro', 9), ('1', 1);
CREATE TABLE visit (id bigint PRIMARY KEY, k text, j jsonb, t json)
  {only_orrery("WITH (sort_key = 'id')")};
CREATE TABLE event (id integer, k bigint {only_orrery("REFERENCES visit")}, j jsonb, t json)
  {only_orrery("WITH (parent = 'visit')")};
CREATE TABLE note (id integer, k bigint, j jsonb, t json) {only_orrery("WITH (sort_key = 'k')")};
CREATE VIEW sale AS
  SELECT id, j, j ->> 'plan' AS plan, (j ->> 'amount')::numeric AS amount FROM note
"""

TEXTS = [
    *(
        f"{column} {path}"
        for column in "jt"
        for key in ("plan", "amount", "count", "flag", "mixed", "id", "tags", "device", "none", "0")
        for path in (f"->> '{key}'",)
    ),
    *(
        f"{column} {path}"
        for column in "jt"
        for path in (
            "-> 'device' ->> 'os'",
            "#>> '{device,os}'",
            "#>> '{device,screen,width}'",
            "-> 'mixed' ->> 'os'",
            "-> 'tags' ->> 0",
            "#>> '{tags,0}'",
            "#>> '{0}'",
        )
    ),
    "(j -> 'mixed')::text",
    "(j -> 'amount')::text",
    "jsonb_typeof(j -> 'plan')",
    "lower(j ->> 'plan')",
    "coalesce(j ->> 'plan', j -> 'device' ->> 'os', '?')",
]
NUMBERS = [
    *(f"({column} ->> 'amount')::{kind}" for column in "jt" for kind in ("numeric", "float8")),
    *(f"(j ->> 'count')::{kind}" for kind in ("int", "smallint", "bigint", "numeric(6,2)")),
    "(j ->> 'amount')::numeric(5,1)",
    "(j -> 'count')::int",
    "(j ->> 'amount')::numeric * (t ->> 'count')::int",
    "CASE WHEN jsonb_typeof(j -> 'amount') = 'number' THEN (j -> 'amount')::int END",
    "CASE WHEN j ->> 'mixed' ~ '^-?[0-9]$' THEN (j ->> 'mixed')::int END",
]
TESTS = [
    *(f"j ? '{key}'" for key in ("plan", "device", "none")),
    *(
        f"j @> '{pattern}'"
        for pattern in (
            '{"plan": "pro"}',
            '{"plan": null}',
            '{"plan": "1", "flag": true}',
            '{"mixed": 1}',
            '{"mixed": "pro"}',
            '{"mixed": [1]}',
            '{"count": 2.0}',
            '{"count": 2.5}',
            '{"tags": []}',
            '{"tags": ["pro"]}',
            '{"device": {"screen": {"width": 640}}}',
            '{"device": {}}',
            "{}",
        )
    ),
    "j -> 'device' @> '{\"os\": \"free\"}'",
    "j -> 'tags' ? 'pro'",
    "j -> 'mixed' = '1'",
    "j -> 'plan' IS NULL",
    "(j ->> 'flag')::boolean",
    "j ->> 'plan' = j -> 'device' ->> 'os'",
]
JOINS = [
    "SELECT plan, sum(amount), count(j ->> 'id') FROM sale WHERE amount > 20 GROUP BY 1",
    "SELECT p.price, count(*) FROM note n LEFT JOIN plan p ON p.name = n.j ->> 'plan' GROUP BY 1",
    *(
        f"""SELECT v.j ->> 'plan', e.j ->> 'flag', v.j ? 'count', sum((v.j ->> 'count')::int)
          FROM {table} e {kind} JOIN visit v ON e.k = v.id AND v.t ->> 'plan' <> 'free'
          WHERE e.id % {step} = 0 GROUP BY 1, 2, 3"""
        for table in ("event", "note")
        for kind, step in (("", 1), ("LEFT", 7))
    ),
    """SELECT a.j ->> 'plan', b.j ->> 'count', count(*) FROM note a
      FULL JOIN note b ON a.j ->> 'id' = b.t ->> 'id' AND a.id % 2 = 0 GROUP BY 1, 2""",
    "SELECT id FROM note WHERE j ->> 'plan' IN (SELECT t ->> 'plan' FROM visit WHERE id < 9)",
    "SELECT j ->> 'plan' FROM (SELECT id, j FROM note ORDER BY id % 7, id LIMIT 40) few",
    "SELECT id, count(*) OVER (PARTITION BY j ->> 'plan'), j ->> 'flag' FROM note",
    "SELECT id, j::text, t::text FROM note",
    """SELECT tag, j ->> 'plan', count(*) FROM note, jsonb_array_elements_text(j -> 'tags') AS tag
      GROUP BY 1, 2""",
    "SELECT count(DISTINCT j -> 'mixed'), count(DISTINCT j ->> 'mixed') FROM note",
    """SELECT id FROM (SELECT id, j FROM note UNION ALL SELECT id, j FROM event) both_tables
      WHERE j ->> 'plan' = 'pro'""",
]


def some_queries(draw, count):
    def one():
        text, number, test = map(draw.choice, (TEXTS, NUMBERS, TESTS))
        word = draw.choice(WORDS)
        condition = draw.choice(
            [
                "true",
                test,
                f"NOT ({test})",
                f"{text} {draw.choice(['=', '<>'])} '{word}'",
                f"{text} IN ('pro', '1', '640')",
                f"{text} LIKE '%r%'",
                f"{text} IS {draw.choice(['', 'NOT'])} NULL",
                f"{number} {draw.choice(['<', '>=', '='])} {draw.choice([2, 4.5, 50])}",
                f"id BETWEEN 20 AND {draw.randint(20, 200)}",
            ]
        )
        source = f"FROM {draw.choice(['note', 'visit', 'event'])} WHERE {condition}"
        return draw.choice(
            [
                f"SELECT {text}, count(*), sum({number}) {source} GROUP BY 1",
                f"SELECT {test}, min({number}), count(DISTINCT {text}) {source} GROUP BY 1",
                f"SELECT {number}, count({text}) FILTER (WHERE {test}) {source} GROUP BY 1",
                f"SELECT id, {text}, {number}, {test} {source}",
            ]
        )

    return [Query(sql) for sql in [*JOINS, *(one() for _ in range(count))]]


@pytest.mark.parametrize(("seed", "block_rows"), [(1, 1), (2, 5), (3, 40), (4, 16384)])
def test_drifting_documents(pair, seed, block_rows):
    documents = Documents(seed)
    draw = documents.random
    pair.restart("--block-rows", str(block_rows))
    pair.execute(SCHEMA)
    for ids in (range(120), range(120, 160), range(160, 163)):
        pair.execute(documents.insert("visit", ids, lambda i: f"'visit {i}'"))
        pair.execute(documents.insert("event", ids, lambda i: draw.randint(0, i)))
        pair.execute(documents.insert("note", ids, lambda _: draw.randint(0, 200)))
    pair.compare(some_queries(draw, 60))
    assert "stored(" in pair.daemon.explain(JOINS[0])

    pair.execute("DELETE FROM note WHERE j ->> 'plan' = 'free' OR (j ->> 'count')::int > 7")
    pair.execute("UPDATE note SET j = t::jsonb -> 'device' WHERE id % 9 = 0 AND j ? 'flag'")
    pair.execute("UPDATE visit SET k = 'gone' WHERE j ->> 'plan' IS DISTINCT FROM 'pro'")
    pair.compare(some_queries(draw, 30))
    pair.compact()
    pair.restart()
    pair.compare(some_queries(draw, 30))
    pair.daemon.run("check")

    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))
    assert pair.skipped == 0


def rows_of(first, last, *members):
    """Each member is SQL for a key and one for its JSON."""
    text = " || ',' || ".join(f"'\"' || {key} || '\":' || {value}" for key, value in members)
    return f"""INSERT INTO wide SELECT i, ('{{' || {text} || '}}')::jsonb
      FROM generate_series({first}, {last}) AS numbers(i)"""


def test_past_the_limits_of_dictionaries_and_paths(pair):
    pair.restart("--block-rows", "3000")
    pair.execute("CREATE TABLE wide (id integer, j jsonb)")
    plan = ("'plan'", "'\"plan ' || i % 40 || '\"'")
    pair.execute(
        rows_of(
            1,
            75_000,
            plan,
            ("'serial'", "i * 7"),
            ("'token'", "'\"t' || i || '\"'"),
            ("'price'", "i % 7919 || '.' || i % 9 + 1"),
        )
    )
    # Every row has a key of its own, so `late` comes after too many others to be told apart.
    pair.execute(
        rows_of(
            75_001,
            78_000,
            plan,
            ("CASE WHEN i > 77000 THEN 'late' ELSE 'k' || i END", "i % 3"),
            ("'k' || i % 300", "i"),
        )
    )
    pair.execute(rows_of(78_001, 78_050, ("'plan'", "'\"plan ' || 90 - i % 60 || '\"'")))
    pair.execute("""ALTER TABLE wide ADD COLUMN added jsonb DEFAULT '{"plan": "old"}'""")
    pair.execute("""INSERT INTO wide SELECT id + 80000, '{}', j FROM wide WHERE id <= 20000""")
    queries = [
        """SELECT j ->> 'plan', sum((j ->> 'price')::numeric), count(j ->> 'token') FROM wide
          GROUP BY 1""",
        "SELECT count(*) FROM wide WHERE j ->> 'plan' IN ('plan 3', 'plan 39', 'plan 70')",
        "SELECT j ->> 'late', j ? 'k7', sum((j ->> 'k75002')::int) FROM wide GROUP BY 1, 2",
        """SELECT j ->> 'token', j ->> 'serial', j ->> 'price', (j -> 'price')::text FROM wide
          WHERE id % 997 = 0""",
        "SELECT id FROM wide WHERE j ->> 'token' IN ('t5', 't74000') OR j ->> 'serial' = '518007'",
        """SELECT id FROM wide WHERE j @> '{"serial": 518007}' OR j @> '{"token": "t74999"}'""",
        "SELECT count(*) FROM wide WHERE added ->> 'plan' > 'new' AND j ->> 'serial' >= '9'",
        "SELECT added ->> 'plan', count(*) FROM wide GROUP BY 1",
    ]
    pair.compare(list(map(Query, queries)))
    assert all("stored(" in pair.daemon.explain(sql) for sql in queries)
    pair.daemon.run("check")

    assert not pair.mismatches, "\n".join(map(str, pair.mismatches))
    assert pair.skipped == 0
