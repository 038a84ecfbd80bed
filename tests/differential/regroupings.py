"""Random stacks of unions, joins, groupings and repeated subqueries, over two facts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from random import Random

# The columns of each table, by what they can be joined with and compared to.
FACT = {
    "day": "day",
    "shop": "shop",
    "ticket": "ticket",
    "units": "number",
    "price": "number",
    "weight": "float",
}
TABLES = {
    "sale": (9000, FACT),
    "refund": (2500, FACT),
    "day": (28, {"id": "day", "week": "small", "name": "text"}),
    "shop": (20, {"id": "shop", "town": "text", "size": "small", "rate": "float"}),
    "rule": (12, {"town": "text", "low": "small", "label": "text"}),
}
VALUES = {"day": 28, "shop": 18, "small": 5, "text": 5, "ticket": 3000}
TEXTS = ["'d0'", "'d1'", "'town 1'", "'town 3'", "'rule 0'"]
MOST_ROWS = 30_000


@dataclass(frozen=True)
class Rows:
    """Something that can follow FROM. No other has a column of the same name."""

    sql: str
    kinds: dict[str, str]
    size: float

    def of(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]


class Regroupings:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.numbers = count()

    def query(self) -> str:
        rows = self.rows(self.random.randint(1, 4))
        if rows.size > 3000 or self.random.random() < 0.5:
            rows = self.grouped(rows, averages=True)
        shown = self.some(list(rows.kinds), 6) or ["1"]
        return f"SELECT {', '.join(shown)} FROM {rows.sql}"

    def rows(self, steps: int) -> Rows:
        rows = self.table(self.random.choice(["sale", "refund", "refund"]))
        for _ in range(steps):
            weights: dict[Callable[[Rows], Rows], int] = {
                self.united: 4,
                self.with_dimension: 5,
                self.with_rules: 3,
                self.under_dimension: 2,
                self.grouped: 4,
                self.filtered: 2,
                self.beside_itself: 3,
                self.beside_totals: 2,
                self.against_own_group: 2,
                self.combined: 2,
                self.windowed: 1,
            }
            (step,) = self.random.choices(list(weights), list(weights.values()))
            larger = step(rows)
            rows = larger if larger.size <= MOST_ROWS else rows
        return rows

    def some(self, items: list[str], most: int, least: int = 1) -> list[str]:
        return self.random.sample(items, min(len(items), self.random.randint(least, most)))

    def name(self) -> str:
        return f"c{next(self.numbers)}"

    def select(self, columns: list[tuple[str, str]], rest: str, size: float) -> Rows:
        kinds = {self.name(): kind for _, kind in columns}
        values = ", ".join(value for value, _ in columns)
        return Rows(f"(SELECT {values} FROM {rest}) {self.name()}({', '.join(kinds)})", kinds, size)

    def again(self, rows: Rows, rest: str = "") -> Rows:
        return self.select(list(rows.kinds.items()), f"{rows.sql} {rest}", rows.size)

    def table(self, name: str) -> Rows:
        size, kinds = TABLES[name]
        rows = Rows(name, kinds, size)
        return self.filtered(rows) if self.random.random() < 0.3 else self.again(rows)

    def test(self, rows: Rows, *kinds: str) -> str:
        name = self.random.choice(rows.of(*kinds) or list(rows.kinds))
        kind = rows.kinds[name]
        constants = TEXTS if kind == "text" else list(map(str, range(VALUES.get(kind, 6))))
        one, other = self.random.sample(constants, 2)
        forms = [f"= {one}", f"<> {one}", f"> {one}", f"<= {one}", f"IN ({one}, {other})"]
        return f"{name} {self.random.choice([*forms * 2, 'IS NULL', 'IS NOT NULL'])}"

    def filtered(self, rows: Rows) -> Rows:
        tests = [self.test(rows, *VALUES) for _ in range(self.random.randint(1, 2))]
        return self.again(rows, "WHERE " + self.random.choice([" AND ", " OR "]).join(tests))

    def united(self, rows: Rows) -> Rows:
        def branch(source: Rows, number: int) -> str:
            values = []
            for name, kind in rows.kinds.items():
                alike = [name] if source is rows else source.of(kind)
                spare = "NULL::text" if kind == "text" else self.random.choice(["NULL::int", "1"])
                values.append(self.random.choice(alike or [spare]))
            where = "WHERE false" * (self.random.random() < 0.1)
            return f"SELECT {', '.join(values)}, {number} FROM {source.sql} {where}"

        sources = [rows, *(self.rows(self.random.choice([0, 0, 1])) for _ in self.some([*"ab"], 2))]
        kinds = {self.name(): kind for kind in [*rows.kinds.values(), "small"]}
        body = " UNION ALL ".join(branch(source, number) for number, source in enumerate(sources))
        size = sum(source.size for source in sources)
        return Rows(f"({body}) {self.name()}({', '.join(kinds)})", kinds, size)

    def joined(self, left: Rows, right: Rows, *kinds: str) -> Rows:
        shared = [kind for kind in kinds if left.of(kind) and right.of(kind)]
        if not shared:
            return left
        keys = self.some(shared, 2)
        on = " AND ".join(
            f"{self.random.choice(left.of(kind))} = {self.random.choice(right.of(kind))}"
            for kind in keys
        )
        both = Rows("", left.kinds | right.kinds, 0)
        if self.random.random() < 0.25:
            on += f" AND {self.test(both, *VALUES)}"
        if self.random.random() < 0.15 and left.of("small", "day") and right.of("small", "day"):
            on += f" AND {left.of('small', 'day')[0]} >= {right.of('small', 'day')[0]}"
        size = max(left.size, right.size, left.size * right.size / VALUES[keys[0]])
        kind = self.random.choices(["", "LEFT", "FULL", "EXISTS", "NOT EXISTS"], [8, 5, 1, 1, 1])[0]
        if "EXISTS" in kind:
            return self.again(left, f"WHERE {kind} (SELECT FROM {right.sql} WHERE {on})")
        return replace(both, sql=f"({left.sql} {kind} JOIN {right.sql} ON {on})", size=size)

    def with_dimension(self, rows: Rows) -> Rows:
        name = self.random.choice(["day", "shop"])
        return self.joined(rows, self.table(name), name)

    def under_dimension(self, rows: Rows) -> Rows:
        name = self.random.choice(["day", "shop"])
        return self.joined(self.table(name), rows, name)

    def with_rules(self, rows: Rows) -> Rows:
        rows = rows if rows.of("text", "small") else self.with_dimension(rows)
        return self.joined(rows, self.table("rule"), "text", "small")

    def measures(self, rows: Rows, averages: bool) -> list[tuple[str, str]]:
        numbers = rows.of("number", "small", "day", "shop") or ["1"]
        value = self.random.choice(numbers)
        functions = ["sum", "sum", "min", "max", "count", *["avg"] * averages]
        function = self.random.choice(functions)
        if self.random.random() < 0.3:
            otherwise = self.random.choice(["", "ELSE 0", "ELSE -1", f"ELSE {numbers[0]}"])
            form = self.random.choice(
                [
                    f"{function}(CASE WHEN {{}} THEN {value} {otherwise} END)",
                    f"{function}({value}) FILTER (WHERE {{}})",
                    "count(*) FILTER (WHERE {})",
                ]
            )
            tested = replace(rows, kinds=dict(self.random.choices(list(rows.kinds.items()), k=2)))
            calls = [form.format(self.test(tested, *VALUES)) for _ in range(4)]
        else:
            other = self.random.choice(rows.of("number", "float") or numbers)
            calls = ["count(*)", f"{function}({value})", f"sum({other})", f"max({other})"] * 2
            calls += [f"count(DISTINCT {value})", f"sum(coalesce({other}, 2))"]
            calls = self.some(calls, 3, least=0)
        floats = [f"({name}" for name in rows.of("float")]
        return [
            (call, "float" if any(name in call for name in floats) else "number") for call in calls
        ]

    def grouped(self, rows: Rows, averages: bool = False) -> Rows:
        keys = self.some(rows.of("day", "shop", "small", "text"), 2, least=0)
        measures = self.measures(rows, averages) or [("count(*)", "number")] * (not keys)
        form = self.random.choice(["GROUP BY {}"] * 6 + ["GROUP BY ROLLUP ({})"])
        rest = f"{rows.sql} {form.format(', '.join(keys)) if keys else ''}"
        if measures and self.random.random() < 0.15:
            rest += f" HAVING {measures[0][0]} > 3"
        size = 1.0
        for key in keys:
            size *= VALUES[rows.kinds[key]]
        return self.select([*((key, rows.kinds[key]) for key in keys), *measures], rest, size)

    def varied(self, rows: Rows) -> Rows:
        steps = [self.again, self.again, self.filtered, self.windowed, self.grouped, self.leaders]
        return self.random.choice(steps)(self.again(rows))

    def beside_itself(self, rows: Rows) -> Rows:
        rows = self.grouped(rows) if rows.size > 1000 else rows
        return self.joined(self.varied(rows), self.varied(rows), "day", "shop", "small", "text")

    def beside_totals(self, rows: Rows) -> Rows:
        result = self.grouped(rows)
        for _ in range(self.random.randint(1, 3)):
            source = self.varied(rows) if self.random.random() < 0.4 else rows
            source = self.again(source, self.one_member(source))
            measures = self.measures(source, averages=False) or [("count(*)", "number")]
            total = self.select(measures, source.sql, 1)
            sql = f"({result.sql} CROSS JOIN {total.sql})"
            result = Rows(sql, result.kinds | total.kinds, result.size)
        return result

    def one_member(self, rows: Rows) -> str:
        keys = rows.of("shop")
        is_chosen = keys and self.random.random() < 0.5
        return f"WHERE {keys[-1]} = {self.random.randrange(12)}" if is_chosen else ""

    def against_own_group(self, rows: Rows) -> Rows:
        if (
            not rows.of("day")
            or not rows.of("shop")
            or not rows.of("number")
            or "UNION" in rows.sql
        ):
            return rows
        rows = self.again(rows, f"WHERE {rows.of('day')[0]} = {self.random.randrange(28)}")
        inner = self.again(rows)
        value, own = rows.of("number")[-1], inner.of("number")[-1]
        total = self.random.choice([f"min({own})", f"sum({own}) * 0.05", "count(*)"])
        link = f"{inner.of('shop')[0]} = {rows.of('shop')[0]}"
        return self.again(
            rows,
            f"""WHERE {rows.of("shop")[0]} = {self.random.randrange(12)}
              AND {value} > (SELECT {total} FROM {inner.sql} WHERE {link})""",
        )

    def combined(self, rows: Rows) -> Rows:
        other = self.rows(1) if self.random.random() < 0.6 else self.filtered(rows)
        names = self.some([name for name, kind in rows.kinds.items() if other.of(kind)], 3)
        if not names:
            return rows
        theirs = ", ".join(self.random.choice(other.of(rows.kinds[name])) for name in names)
        operation = self.random.choice(["INTERSECT", "EXCEPT", "UNION"])
        rest = f"{rows.sql} {operation} SELECT {theirs} FROM {other.sql}"
        return self.select([(name, rows.kinds[name]) for name in names], rest, rows.size)

    def windowed(self, rows: Rows) -> Rows:
        partition, order = (self.random.choice(list(rows.kinds)) for _ in range(2))
        function = self.random.choice(["rank()", "count(*)"])
        call = f"{function} OVER (PARTITION BY {partition} ORDER BY {order})"
        return self.select([*rows.kinds.items(), (call, "number")], rows.sql, rows.size)

    def leaders(self, rows: Rows) -> Rows:
        names = list(rows.kinds)
        order = ", ".join(self.random.sample(names, len(names)))
        return replace(self.again(rows, f"ORDER BY {order} LIMIT 9"), size=min(rows.size, 9))
