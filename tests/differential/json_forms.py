"""Random JSON documents, and queries that take them apart, change, compare and collect them."""

import re
from collections.abc import Sequence
from random import Random

from differential.dialect import either
from differential.pair import Pair, Query
from differential.values import quoted

KEYS = ["a", "b", "plan", "n", "0", "é"]
# Several spellings of one number are equal, and are shown differently.
SCALARS = [
    "1",
    "1.0",
    "1.00",
    "10e-1",
    "0",
    "-0.0",
    "0.50",
    "0.5",
    "-2",
    "1e2",
    "100",
    "12345678.9",
]
SCALARS += ["null", "true", "false", '""', '"a"', '"plan"', '"1"', '"\\u00e9"', '"é"', '"x\\n\\"y"']

# In a form, <NAME> is one of that name's forms, and <one|other> is a choice of text. The first two
# forms of each name are the ones that end the nesting.
FORMS = {
    "JSONB": [
        "t.doc",
        "t.small",
        "<DOCUMENT>::jsonb",
        "t.raw::jsonb",
        "(<JSONB> -> <KEY>)",
        "(<JSONB> -> <INDEX>)",
        "(<JSONB> #> <PATH>)",
        "(<JSONB>)[<KEY>]",
        "(<JSONB>)[<INDEX>][<KEY>]",
        "jsonb_extract_path(<JSONB>, <KEY>, '<0|-1|a>')",
        "(<JSONB> || <JSONB>)",
        "(<ARRAY> - <KEY>)",
        "(<ARRAY> - <INDEX>)",
        "(<OBJECT> - <PATH>::text[])",
        "(<OBJECT> #- '{a,<0|-1>}')",
        "jsonb_set(<OBJECT>, '{<a|b|a,0|a,-1|a,9>}', <JSONB>, <true|false>)",
        "jsonb_set_lax(<OBJECT>, '{a}', <JSONB>, true, '<delete_key|use_json_null|return_target>')",
        "jsonb_insert(<ARRAY>, '{<0|1|-1|9|-9>}', <JSONB>, <true|false>)",
        "jsonb_strip_nulls(<JSONB>)",
        "jsonb_object(ARRAY['k', <TEXT>])",
        "to_jsonb(<ANY>)",
        "to_jsonb(t)",
        "coalesce(<JSONB>, <JSONB>)",
        "nullif(<JSONB>, <JSONB>)",
        "<ARRAY>",
        "<OBJECT>",
    ],
    "ARRAY": ["(t.doc || '[]')", "jsonb_build_array(t.small, t.n)", "(<JSONB> || '[]')"],
    "OBJECT": [
        "jsonb_build_object('a', t.doc)",
        "jsonb_build_object('a', t.small, t.id, t.k)",
        "jsonb_build_object('b', <ANY>, 'a', <JSONB>)",
    ],
    "JSON": [
        "t.raw",
        "t.doc::json",
        "(<JSON> -> <KEY>)",
        "(<JSON> -> <INDEX>)",
        "(<JSON> #> <PATH>)",
        "json_strip_nulls(<JSON>)",
        "json_build_array(<ANY>, <ANY>)",
        "json_build_object('a', <ANY>, 'a', <ANY>)",
        "to_json(<ANY>)",
        "array_to_json(ARRAY[t.k, <TEXT>])",
        "row_to_json(<t|ROW(t.n, t.raw)>)",
    ],
    "TEXT": [
        "(t.doc ->> <KEY>)",
        "t.k",
        "(<JSONB> ->> <KEY>)",
        "(<JSONB> ->> <INDEX>)",
        "(<JSONB> #>> <PATH>)",
        "(<JSON> ->> <KEY>)",
        "(<JSON> #>> <PATH>)",
        "jsonb_typeof(<JSONB>)",
        "json_typeof(<JSON>)",
        "jsonb_pretty(<JSONB>)",
        "jsonb_array_length(<ARRAY>)::text",
        "CASE jsonb_typeof(t.small) WHEN 'number' THEN t.small::<bigint|float8>::text END",
    ],
    "TEST": [
        "t.doc ? <KEY>",
        "t.small = <SCALAR>",
        "<JSONB> <=|!=|&lt;|&gt;=> <JSONB>",
        "<JSONB> <@&gt;|&lt;@> <JSONB>",
        "t.doc @> <DOCUMENT>",
        "t.small IN (<SCALAR>, <SCALAR>)",
        "<JSONB> ? <KEY>",
        "<JSONB> ?& <PATH>",
        "<JSONB> ?| <PATH>",
        "<JSONB> IS NULL",
        "<TEXT> = '<a|1|1.0|true>'",
    ],
    "ANY": ["t.n", "t.k", "<JSONB>", "<JSON>", "<TEXT>", "(<TEST>)"],
    "KEY": ["'<" + "|".join(KEYS) + ">'"] * 4 + ["t.k"],
    "INDEX": ["<0|1|-1|2>"] * 4 + ["t.n"],
    "PATH": ["'{<a|b|0|plan>}'", "'{<a|b|0|-1>,<a|n|0|1>}'", "'{}'", "ARRAY[t.k, 'a']"],
}

# Equal values may be shown in any of their spellings, so a group is shown by its first id.
QUERIES = [
    "SELECT id, <JSONB>::text, <JSON>::text, <TEXT>, <TEST> FROM t",
    "SELECT id, <JSONB>::text FROM t WHERE <TEST>",
    "SELECT <TEXT>, count(*) FROM t WHERE <TEST> GROUP BY 1",
    "SELECT min(id), count(*) FROM t GROUP BY <t.small|t.doc>",
    "SELECT min(id), count(*) FROM (SELECT id, <JSONB> AS v FROM t) s GROUP BY v",
    "SELECT id, (SELECT jsonb_agg(ARRAY[u.small, <JSONB>]) FROM t u WHERE u.id = 2)::text FROM t",
    "SELECT id, (SELECT json_agg(ROW(t.raw, u.n)) FROM t u WHERE u.id = t.n)::text FROM t",
    "SELECT id, (SELECT jsonb_agg(e ORDER BY e::text) FROM jsonb_array_elements(<ARRAY>) e)::text"
    " FROM t",
    "SELECT id FROM t WHERE jsonb_typeof(doc) = 'array' AND jsonb_array_length(doc) > 1",
    "SELECT count(DISTINCT <JSONB>), count(DISTINCT small) FROM t",
    "SELECT count(*) FROM (SELECT DISTINCT <JSONB>, small FROM t) s",
    "SELECT count(*) FROM (SELECT <JSONB> FROM t <UNION|INTERSECT|EXCEPT> SELECT small FROM t) s",
    "SELECT id, rank() OVER (ORDER BY <JSONB> <ASC|DESC>), sum(n) OVER (PARTITION BY small) FROM t",
    "SELECT id, rank() OVER (ORDER BY " + either("raw", "raw::jsonb") + ") FROM t",
    "SELECT id FROM t ORDER BY <JSONB> <ASC|DESC>, id LIMIT <3|20>",
    "SELECT t.id, u.id FROM t <JOIN|LEFT JOIN> t u ON u.small = <JSONB>",
    "SELECT t.id, u.id FROM t JOIN t u ON "
    + either("u.raw = t.raw", "u.raw::jsonb = t.raw::jsonb"),
    "SELECT id FROM t WHERE <JSONB> <IN|NOT IN> (SELECT small FROM t WHERE small IS NOT NULL)",
    "SELECT k, <json|jsonb>_agg(<ANY> ORDER BY id)::text FROM t GROUP BY k",
    "SELECT <json|jsonb>_agg(t ORDER BY id DESC) FILTER (WHERE <TEST>)::text FROM t",
    "SELECT n, <json|jsonb>_agg(DISTINCT <TEXT>)::text FROM t GROUP BY n",
    "SELECT jsonb_array_length(jsonb_agg(DISTINCT <JSONB>)) FROM t",
    "SELECT <json|jsonb>_object_agg(k, <ANY> ORDER BY id) FILTER (WHERE k > '')::text FROM t",
    "SELECT id, (<json|jsonb>_agg(<ANY>) OVER (ORDER BY id ROWS 2 PRECEDING))::text FROM t",
    "SELECT t.id, to_jsonb(u)::text FROM t <LEFT|FULL> JOIN (SELECT k, n FROM t) u ON u.n = t.id",
    "SELECT id, e::text FROM t, jsonb_array_elements(<ARRAY>) e",
    "SELECT id, e.* FROM t, jsonb_array_elements_text(<ARRAY>) WITH ORDINALITY e",
    "SELECT id, json_array_elements<|_text>(json_build_array(<ANY>, t.raw))::text FROM t",
    "SELECT id, key, value::text FROM t, jsonb_each<|_text>(<OBJECT>)",
    "SELECT id, key, value::text FROM t, json_each<|_text>(row_to_json(t))",
    "SELECT jsonb_object_keys(doc), count(*) FROM t WHERE jsonb_typeof(doc) = 'object' GROUP BY 1",
    "SELECT id, a::text, b FROM t, jsonb_to_record(<OBJECT>) r(a jsonb, b text)",
]


def random_json(random: Random, depth: int) -> str:
    """With spacing and repeated keys, which only json keeps."""
    if depth == 0 or random.random() < 0.25:
        return random.choice(SCALARS)
    items = [random_json(random, depth - 1) for _ in range(random.randrange(5))]
    comma = random.choice([",", ", ", " ,  "])
    if random.random() < 0.3:
        return f"[{comma.join(items)}]"
    return "{" + comma.join(f'"{random.choice(KEYS)}":{item}' for item in items) + "}"


def fill(random: Random, form: str, depth: int) -> str:
    def part(found: re.Match[str]) -> str:
        if found[1] in ("DOCUMENT", "SCALAR"):
            return quoted(random_json(random, 1 if found[1] == "DOCUMENT" else 0))
        if forms := FORMS.get(found[1]):
            return fill(random, random.choice(forms if depth > 0 else forms[:2]), depth - 1)
        return random.choice(found[1].split("|")).replace("&lt;", "<").replace("&gt;", ">")

    return re.sub(r"<([^<>]+)>", part, form)


def run_json_trial(pair: Pair, seed: int, query_count: int) -> None:
    """Leaves what it finds in `pair.mismatches`."""
    random = Random(seed)
    pair.restart("--block-rows", str(random.choice([2, 8, 64])))
    pair.execute("CREATE TABLE t (id bigint, doc jsonb, small jsonb, raw json, k text, n integer)")
    documents = [random_json(random, 3) for _ in range(25)]
    for first in (0, 20, 40):
        columns: list[Sequence[object]] = [
            documents,
            SCALARS,
            documents + SCALARS[:4],
            KEYS,
            [0, 1, -1, 2],
        ]
        rows = [
            [number, *(random.choice(c) if random.random() < 0.9 else None for c in columns)]
            for number in range(first, first + 20)
        ]
        values = ", ".join(f"({', '.join(map(quoted, row))})" for row in rows)
        pair.execute(f"INSERT INTO t VALUES {values}")
    pair.execute("UPDATE t SET doc['b'] = small WHERE jsonb_typeof(doc) = 'object' AND id % 3 = 0")
    if seed % 2 == 0:
        pair.compact()
    forms = [QUERIES[number % len(QUERIES)] for number in range(query_count)]
    pair.compare([Query(fill(random, form, 2), "LIMIT" in form) for form in forms])
