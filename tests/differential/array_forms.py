"""Array columns of every type, their functions, and functions that give rows."""

from random import Random

from differential.dialect import only_orrery
from differential.pair import Pair, Query

# Few values, so that they meet. Equal ones that print differently are compared only as booleans.
ELEMENTS = {
    "integer": ["0", "-1", "2", "3", "128", "2147483647"],
    "bigint": ["0", "2", "-129", "9223372036854775807", "-9223372036854775808"],
    "numeric(9,2)": ["0.00", "-0.01", "2.00", "2.50", "9999999.99"],
    "float8": ["0", "-1.5", "2", "NaN", "Infinity"],
    "boolean": ["true", "false"],
    "text": ["", "a", "ab", "a b", "NULL", '"', "{x,\\}", "é", "\x01"],
    "char(3)": ["a", "ab", "abc", ""],
    "date": ["1969-12-31", "2024-02-29", "2024-03-01"],
    "timestamp": ["2024-02-29 00:00:00", "2024-02-29 12:30:00.5"],
    "time": ["00:00:00", "12:30:00.5"],
    "uuid": ["00000000-0000-0000-0000-000000000000", "f47ac10b-58cc-4372-a567-0e02b2c3d479"],
    "bytea": ["\\x", "\\x00", "\\x0001", "\\xfe", "\\xff00ff"],
    "size": ["small", "large", "extra large"],
    "interval": ["1 day", "24:00:00", "-1 mons", "00:00:01"],
    "jsonb": ["1.0", "1.00", '"a"', "null", '{"a": [1, 2.0]}', '{"a": [1.0, 2]}'],
}
HAVE_SYNONYMS = ("interval", "jsonb")

# {a} is an array, {e} an element, {n} a small integer.
ARRAYS = [
    "ARRAY[{e}, {e}]",
    "({a} || {a})",
    "({a} || {e})",
    "array_prepend({e}, {a})",
    "({a})[{n}:{n}]",
    "({a})[:{n}]",
    "array_remove({a}, {e})",
    "array_replace({a}, {e}, {e})",
    "coalesce({a}, {a})",
    "ARRAY(SELECT u FROM unnest({a}) u WHERE u <> {e} OR g > 1)",
    "ARRAY(SELECT u FROM unnest({a}) WITH ORDINALITY w (u, k) ORDER BY k DESC LIMIT 3)",
]
CONDITIONS = [
    *(f"{{a}} {operator} {{a}}" for operator in ("@>", "<@", "&&", "=", "<")),
    *(f"{{e}} {test} ({{a}})" for test in ("= ANY", "<> ALL", "< ANY", ">= ALL", "= ALL")),
    "cardinality({a}) > {n}",
    "array_position({a}, {e}) = {n}",
    "EXISTS (SELECT 1 FROM unnest({a}) u WHERE u > {e})",
]
ROW_QUERIES = [
    "SELECT id, ({a})::text, ARRAY[({a})[{n}]]::text, {c}, array_length({a}, 1) FROM t",
    "SELECT id, array_to_string({a}, '|', '-'), array_positions({a}, {e})::text FROM t WHERE {c}",
    "SELECT g, count(*) FROM t WHERE {c} AND NOT {c} OR {c} GROUP BY g",
    "SELECT id, k, ARRAY[u]::text FROM t, unnest({a}) WITH ORDINALITY w (u, k) WHERE {c}",
    "SELECT id, k, u = {e} FROM t LEFT JOIN unnest({a}) WITH ORDINALITY w (u, k) ON true",
    "SELECT id, ARRAY[u]::text FROM t LEFT JOIN unnest({a}) u ON u <> {e}",
    "SELECT id, ARRAY[u]::text, v < u FROM t JOIN unnest({a}, {a}) w (u, v) ON {c}",
    "SELECT id, k, u IS NULL FROM t, ROWS FROM (generate_series(1, {n}), unnest({a})) w (k, u)",
    "SELECT id, k FROM t, LATERAL (SELECT id + i AS k FROM generate_subscripts({a}, 1) i) w",
    "SELECT id, unnest({a}) = {e}, generate_series({n}, generate_series(1, g)) + 1 FROM t",
    "SELECT id, (SELECT count(DISTINCT u) FROM unnest({a}) u WHERE u <> {e}) FROM t",
    "SELECT g, array_agg({e} ORDER BY id DESC) FILTER (WHERE {c})::text FROM t GROUP BY g",
    "SELECT id, (array_agg({e}) OVER (PARTITION BY g ORDER BY id ROWS 2 PRECEDING))::text FROM t",
    "SELECT t.id, o.id FROM t JOIN (SELECT id, e AS f FROM t) o ON o.f = ANY (a) WHERE o.id < 4",
]
GROUP_QUERIES = [
    "SELECT unnest({a})::text, count(*) FROM t GROUP BY 1",
    "SELECT ({a})::text, count(*) FROM t GROUP BY 1",
    "SELECT DISTINCT g, unnest({a})::text FROM t",
    "SELECT g, array_agg(DISTINCT {e})::text, min({a})::text, max({a})::text FROM t GROUP BY g",
    "SELECT g, unnest(max({a}))::text, count(*) FROM t GROUP BY g",
]


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class ArrayForms:
    """Over a table with the arrays `a` and `b`, and the element `e`, of one type."""

    def __init__(self, random: Random, element_type: str) -> None:
        self.random = random
        self.type = element_type

    def constant(self) -> str:
        text = self.random.choice([*map(_quoted, ELEMENTS[self.type]), "NULL"])
        return f"{text}::{self.type}"

    def constant_array(self) -> str:
        if self.random.random() < 0.1:
            return f"NULL::{self.type}[]"
        length = self.random.choice([0, 1, 2, 3, 5, 12])
        return f"ARRAY[{', '.join(self.constant() for _ in range(length))}]::{self.type}[]"

    def row(self, number: int) -> str:
        values = [self.constant(), self.constant_array(), self.constant_array()]
        return f"({number}, {self.random.randrange(4)}, {', '.join(values)})"

    def fill(self, form: str, depth: int = 2) -> str:
        first, *others = form.split("{")
        return first + "".join(self._part(text[0], depth) + text[2:] for text in others)

    def _part(self, kind: str, depth: int) -> str:
        random = self.random
        if kind == "n":
            return random.choice(["0", "1", "2", "3", "g"])
        if kind == "c":
            return f"({self.fill(random.choice(CONDITIONS), depth)})"
        if depth > 0 and random.random() < 0.3:
            return self.fill("({a})[{n}]" if kind == "e" else random.choice(ARRAYS), depth - 1)
        if kind == "e":
            return random.choice(["e", self.constant()])
        return random.choice(["a", "b", self.constant_array()])

    def query(self) -> Query:
        groups = [] if self.type in HAVE_SYNONYMS else GROUP_QUERIES
        return Query(self.fill(self.random.choice(ROW_QUERIES + groups)))


def run_array_trial(pair: Pair, seed: int, queries_per_type: int) -> None:
    random = Random(seed)
    pair.restart("--block-rows", str(random.choice([2, 8, 64])))
    pair.execute(f"CREATE TYPE size AS ENUM ({', '.join(map(_quoted, ELEMENTS['size']))})")
    for element_type in ELEMENTS:
        forms = ArrayForms(random, element_type)
        layout = random.choice([")", only_orrery(", PRIMARY KEY (id)") + ")"])
        pair.execute(
            f"DROP TABLE IF EXISTS t; CREATE TABLE t (id integer, g integer, e {element_type},"
            f" a {element_type}[], b {element_type}[]{layout};"
            f" INSERT INTO t VALUES {', '.join(map(forms.row, range(20)))};"
            + forms.fill("UPDATE t SET b = {a} WHERE {c}")
        )
        pair.compare([forms.query() for _ in range(queries_per_type)])
