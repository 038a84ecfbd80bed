"""Random well-typed expressions and aggregates over a set of columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from differential.dialect import either, only_postgres
from differential.star import Table
from differential.values import Kind, literal, quoted, random_value


@dataclass(frozen=True)
class Term:
    sql: str
    kind: Kind
    samples: Sequence[object] = field(default=(), compare=False)
    """Values that it is likely to have."""


AS_BIGINT = only_postgres("::bigint")
COMPARISONS = ["=", "=", "<>", "<", "<=", ">", ">="]
PATTERNS = ["a%", "%a", "%b%", "_", "a_c", r"a\_c", r"%\%", "", "%", "k1%", "long %b", "_本"]

# In a form, {KIND} is any expression of that kind, and {one|other} is a choice of text.
FORMS = {
    Kind.INTEGER: [
        "({INTEGER} {+|-|*} {INTEGER})",
        "({INTEGER} {+|-|*} {1|2|10})",
        "({INTEGER} {/|%} {2|3|7|(-2)})",
        "({INTEGER} {/|%} nullif({INTEGER}, 0))",
        "{abs|-}({INTEGER})",
        "length({TEXT})" + AS_BIGINT,
        "strpos({TEXT}, '{a|b|1}')" + AS_BIGINT,
        "CAST({DECIMAL} AS bigint)",
        "CAST({BOOLEAN} AS integer)" + AS_BIGINT,
        either("TRY_CAST(", "CAST(substring(")
        + "{TEXT}"
        + either(" AS smallint)", r" FROM '^\s*[-+]?\d\d?\d?\d?\s*$') AS smallint)")
        + "::bigint",
        "({DATE} - {DATE})" + AS_BIGINT,
        "CAST(extract({year|quarter|month|week|day|dow|doy} FROM {DATE}) AS bigint)",
        "CAST(extract({year|month|day|isodow|hour|minute} FROM {TIMESTAMP}) AS bigint)",
    ],
    Kind.DECIMAL: [
        "({DECIMAL} {+|-|*} {DECIMAL})",
        "({DECIMAL} {+|-|*} {INTEGER})",
        "({INTEGER} * {0.5|1.25})",
        "{round|trunc}({DECIMAL}, {0|1})",
        "{abs|floor|ceil|-}({DECIMAL})",
        "CAST({INTEGER} AS numeric(18,2))",
        "round({DECIMAL} / nullif({DECIMAL}, 0), {0|2})",
        "{round|floor|ceil}({DECIMAL} / {0.01|0.05|2|3})",
        "to_number(to_char({INTEGER} % 10000 * 0.5, '{9,999.9S|S9999.9}'), '{9,999.99S|S99999.9}')",
    ],
    Kind.DOUBLE: [
        "({DOUBLE} {+|-} {DOUBLE})",
        "({DOUBLE} {*|/} {2|4|(-1)})",
        "{abs|floor|ceil|-}({DOUBLE})",
        "CAST({INTEGER} % 1000 AS double precision)",
    ],
    Kind.TEXT: [
        "{upper|lower|trim|reverse}({TEXT})",
        "({TEXT} || {TEXT})",
        "concat({TEXT}, '-', {INTEGER})",
        "substr({TEXT}, {0|1|2}, {1|3})",
        "{left|right}({TEXT}, {1|2|-1})",
        "replace({TEXT}, 'a', '{|xy}')",
        "CAST({INTEGER} AS text)",
        "CAST({DATE} AS text)",
        "to_char({TIMESTAMP}, '{YYYYMM|YYYY-MM-DD HH24|Dy}')",
    ],
    Kind.DATE: [
        "CAST({TIMESTAMP} AS date)",
        "CAST({TIMESTAMPTZ} AS date)",
        "({DATE} {+|-} {1|7|30})",
    ],
    Kind.TIMESTAMP: [
        "date_trunc('{year|quarter|month|week|day|hour}', {TIMESTAMP})",
        "date_bin(interval '{6 hours|2 days}', {TIMESTAMP}, timestamp '1900-01-01')",
        "CAST({DATE} AS timestamp)",
        "({TIMESTAMP} + make_interval({days|mins|months} => 3, secs => 1.5))",
        "({TIMESTAMP} {+|-} interval '{1 day|1 month|90 minutes}')",
        "({TIMESTAMPTZ} AT TIME ZONE '{UTC|America/New_York|Asia/Kolkata}')",
    ],
    Kind.TIMESTAMPTZ: [
        "({TIMESTAMP} AT TIME ZONE '{UTC|America/New_York}')",
        "date_trunc('{day|month}', {TIMESTAMPTZ})",
    ],
}
MIXED_COMPARISONS = [
    "{INTEGER} {=|<|>=} {DECIMAL}",
    "{INTEGER} {=|<|>=} {DOUBLE}",
    "{INTEGER} {=|<|>=} {0.5|2.0|-1.5|9223372036854775807}",
    "{DECIMAL} {=|<|>=} {0|0.015|50}",
    "{DECIMAL} / {0.01|0.1|4} {=|<|>=} {INTEGER}",
    "{DATE} {=|<|>=} {TIMESTAMP}",
    "(({DATE}, {TIMESTAMP}) OVERLAPS ({TIMESTAMP}, interval '{0|40|-400} days'))",
]


def columns_of(table: Table, alias: str) -> list[Term]:
    """Without a versioned dimension's key: a chance equality with it would be an as-of join."""
    hidden = table.key if table.time_key else []
    return [
        Term(f"{alias}.{column.name}", column.kind, column.samples)
        for column in table.columns
        if column.comparable and column not in hidden
    ]


class Expressions:
    """`depth` bounds the nesting. Every expression reads a column."""

    def __init__(self, random: Random, columns: Sequence[Term]) -> None:
        self.random = random
        self.columns = [column for column in columns if column.kind is not Kind.INEXACT]

    def any(self, depth: int) -> Term:
        column = self.random.choice(self.columns)
        return column if self.random.random() < 0.6 else self.of(column.kind, depth)

    def of(self, kind: Kind, depth: int) -> Term:
        random = self.random
        columns = [column for column in self.columns if column.kind is kind]
        if columns and (depth <= 0 or random.random() < 0.3):
            return random.choice(columns)
        if kind is Kind.BOOLEAN:
            return Term(self.predicate(depth - 1), kind)
        if depth > 0 and kind in FORMS and random.random() < 0.7:
            return Term(self._fill(random.choice(FORMS[kind]), depth - 1), kind)
        if not columns:
            first, second = (self.constant(Term("", kind)) for _ in range(2))
            return Term(f"CASE WHEN {self.predicate(0)} THEN {first} ELSE {second} END", kind)
        return self._conditional(kind, depth - 1)

    def constant(self, like: Term) -> str:
        value = literal(self._likely_value(like), like.kind)
        return value + AS_BIGINT if like.kind is Kind.INTEGER else value

    def predicate(self, depth: int) -> str:
        random = self.random
        if depth > 0 and random.random() < 0.4:
            left, right = self.predicate(depth - 1), self.predicate(depth - 1)
            test = random.choice(["TRUE", "NOT TRUE", "FALSE", "NOT FALSE", "NULL"])
            forms = [
                f"{left} AND {right}",
                f"{left} OR {right}",
                f"NOT {left}",
                f"{left} IS {test}",
            ]
            return f"({random.choice(forms)})"
        if depth > 0 and random.random() < 0.1:
            return f"({self._fill(random.choice(MIXED_COMPARISONS), depth - 1)})"
        return f"({self.test(self.any(depth), depth)})"

    def test(self, term: Term, depth: int = 0) -> str:
        random = self.random
        negation, operator = random.choice(["", "", "NOT "]), random.choice(COMPARISONS)
        items = [self.constant(term) for _ in range(random.choice([2, 3, 12]))]
        null = random.choice(["", "", "", "", ", NULL"])
        forms = [
            f"{operator} {items[0]}",
            f"{operator} {items[0]}",
            f"{operator} {quoted(self._likely_value(term))}",
            f"IS {negation}NULL",
            f"IS {negation}DISTINCT FROM {items[0]}",
            f"{negation}IN ({', '.join(items)}{null})",
            f"{negation}BETWEEN {items[0]} AND {items[1]}",
        ]
        if depth > 0:
            forms.append(f"{operator} {self.of(term.kind, depth - 1).sql}")
        if term.kind is Kind.TEXT:
            forms += [f"{negation}{like} '{random.choice(PATTERNS)}'" for like in ("LIKE", "ILIKE")]
            forms.append(f"~ '{random.choice(['^a', '[0-9]+$', 'b|k2'])}'")
        return f"{term.sql} {random.choice(forms)}"

    def aggregate(self, depth: int) -> Term:
        random = self.random
        argument = self.any(depth)
        sql, kind = argument.sql, argument.kind
        calls = [
            ("count(*)", Kind.INTEGER),
            (f"count({sql})", Kind.INTEGER),
            (f"count(DISTINCT {sql})", Kind.INTEGER),
            (f"count(DISTINCT ({sql}, {self.any(0).sql}))", Kind.INTEGER),
        ]
        extremes = ("bool_and", "bool_or") if kind is Kind.BOOLEAN else ("min", "max")
        calls += [(f"{name}({sql})", kind) for name in extremes]
        if kind in (Kind.INTEGER, Kind.DECIMAL, Kind.DOUBLE, Kind.HUGE):
            total = Kind.HUGE if kind is Kind.INTEGER else kind
            calls += [(f"sum({sql})", total)] * 6 + [(f"sum(DISTINCT {sql})", total)]
            calls += [(f"avg({sql})", Kind.INEXACT)] * 2
        if kind in (Kind.INTEGER, Kind.DECIMAL):
            spread = random.choice(["stddev_samp", "stddev_pop", "var_samp", "var_pop"])
            calls += [
                (f"{spread}({sql})", Kind.INEXACT),
                (f"sum({sql} / 4.0)", Kind.INEXACT),
                (f"percentile_cont(0.25) WITHIN GROUP (ORDER BY {sql})", Kind.INEXACT),
                (f"percentile_disc(0.5) WITHIN GROUP (ORDER BY {sql})", kind),
                (f"dense_rank(2) WITHIN GROUP (ORDER BY {sql} DESC)", Kind.INTEGER),
            ]
        if kind is Kind.TEXT:
            fractions = f"percentile_disc('{{0.75,0.25}}'::float8[]) WITHIN GROUP (ORDER BY {sql})"
            if random.random() < 0.2:
                return Term(f"{fractions}::text", kind)
            calls.append((f"string_agg({sql}, ';' ORDER BY {sql})", kind))
        if random.random() < 0.1:
            return Term(self._choice_of(argument), kind, argument.samples)
        call, result = random.choice(calls)
        if random.random() < 0.2:
            call += f" FILTER (WHERE {self.predicate(depth)})"
        if (
            call.startswith("avg")
            and kind in (Kind.INTEGER, Kind.DECIMAL)
            and random.random() < 0.5
        ):
            return Term(f"round({call}, {random.choice([0, 2])})", Kind.DECIMAL)
        return Term(call, result, argument.samples if result is kind else ())

    def _choice_of(self, term: Term) -> str:
        """The aggregates that PostgreSQL lacks, beside what they mean."""
        value, key = term.sql, self.any(0).sql
        ours, keys, direction = self.random.choice(
            [
                (f"any_value({value})", [value], ""),
                (f"arg_min({value}, {key})", [key, value], ""),
                (f"arg_max({value}, {key})", [key, value], " DESC"),
            ]
        )
        order = ", ".join(key + direction for key in keys)
        complete = " AND ".join(f"({key}) IS NOT NULL" for key in keys)
        return either(ours, f"(array_agg({value} ORDER BY {order}) FILTER (WHERE {complete}))[1]")

    def _likely_value(self, term: Term) -> object:
        if term.samples and self.random.random() < 0.8:
            return self.random.choice(term.samples)
        return random_value(self.random, term.kind)

    def _conditional(self, kind: Kind, depth: int) -> Term:
        first, second = self.of(kind, depth), self.of(kind, depth)
        constant, when = self.constant(first), f"CASE WHEN {self.predicate(depth)} THEN {first.sql}"
        forms = [
            f"coalesce({first.sql}, {constant})",
            f"coalesce({first.sql}, {second.sql})",
            f"nullif({first.sql}, {constant})",
            f"{self.random.choice(['least', 'greatest'])}({first.sql}, {second.sql})",
            f"{when} END",
            f"{when} ELSE {constant} END",
            f"CASE {first.sql} WHEN {constant} THEN {second.sql} ELSE {first.sql} END",
        ]
        return Term(self.random.choice(forms), kind, first.samples)

    def _fill(self, form: str, depth: int) -> str:
        def part(found: re.Match[str]) -> str:
            if found[1] in Kind.__members__:
                return self.of(Kind[found[1]], depth).sql
            return self.random.choice(found[1].split("|"))

        return re.sub(r"\{(.*?)\}", part, form)
