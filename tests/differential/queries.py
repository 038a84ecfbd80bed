"""Random queries whose answers do not depend on the order in which rows are read."""

from dataclasses import dataclass
from itertools import count
from random import Random

from differential.dialect import only_postgres
from differential.expressions import AS_BIGINT, Expressions, Term, columns_of
from differential.pair import Query
from differential.source import Source, equality, referrers
from differential.star import Table, names
from differential.values import Kind

DIRECTIONS = ["", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST"]


@dataclass(frozen=True)
class Select:
    sql: str
    outputs: list[Term]
    """By their names."""


@dataclass(frozen=True)
class Rows:
    """FROM and WHERE."""

    sql: str
    expressions: Expressions


def contents(table: Table) -> Query:
    columns = names([column for column in table.columns if column.comparable])
    name = f"{table.name}_history" if table.time_key else table.name
    return Query(f"SELECT {columns} FROM {name}")


def random_query(random: Random, star: list[Table]) -> Query:
    """Sizes vary widely, so that the shortest query that fails is easy to read."""
    return _Builder(random, star, size=random.choice([0, 1, 1, 2, 2, 3])).query()


class _Builder:
    def __init__(self, random: Random, star: list[Table], size: int) -> None:
        self.random = random
        self.star = star
        self.size = size
        self.depth = min(size, 2)
        self.numbers = count(1)
        self.common_tables: list[str] = []

    def query(self) -> Query:
        shapes = [self._aggregate] * 10 + [self._listing] * 3 + [self._windows, self._set_operation]
        shapes.append(self._recursion)
        select = self.random.choice(shapes)(self._rows())
        ordered = self.random.random() < 0.4
        sql = self._order(select) if ordered else select.sql
        if self.common_tables:
            sql = f"WITH {', '.join(self.common_tables)} {sql}"
        return Query(sql, ordered)

    def _up_to(self, most: int, least: int = 0) -> range:
        return range(self.random.randint(least, max(least, most)))

    def _rows(self) -> Rows:
        random = self.random
        source = Source(random, self.star, self.numbers, joins=len(self._up_to(self.size + 1)))
        expressions = Expressions(random, source.columns)
        conditions = source.conditions
        conditions += [expressions.predicate(self.depth) for _ in self._up_to(max(self.depth, 1))]
        if self.size and random.random() < 0.15:
            conditions.append(self._subquery_test(source, expressions))
        rows = Rows(f"FROM {source.sql}{_where(conditions)}", expressions)
        return self._nest(rows) if self.size > 1 and random.random() < 0.3 else rows

    def _nest(self, rows: Rows) -> Rows:
        random = self.random
        select = random.choice([self._aggregate, self._listing, self._listing])(rows)
        sql = self._order(select) if random.random() < 0.2 else select.sql
        name = f"t{next(self.numbers)}"
        columns = [Term(f"{name}.{term.sql}", term.kind, term.samples) for term in select.outputs]
        expressions = Expressions(random, columns)
        where = _where([expressions.predicate(1) for _ in self._up_to(1)])
        if random.random() < 0.3:
            self.common_tables.append(f"{name} AS ({sql})")
            return Rows(f"FROM {name}{where}", expressions)
        return Rows(f"FROM ({sql}) {name}{where}", expressions)

    def _subquery_test(self, source: Source, outer: Expressions) -> str:
        random = self.random
        use, alias = random.choice(source.uses), f"t{next(self.numbers)}"
        related = [
            (table, use.table.key, k.columns) for table, k in referrers(self.star, use.table)
        ]
        related += [(k.target, k.columns, k.target.key) for k in use.table.links if not k.time]
        table, mine, theirs = random.choice(related)
        inner = Expressions(random, columns_of(table, alias))
        rows = f"FROM {table.name} {alias} WHERE {inner.predicate(0)}"
        correlated = f"{rows} AND {equality(alias, theirs, use.alias, mine)}"
        value, negation = inner.any(0), random.choice(["", "NOT "])
        other = outer.of(value.kind, 0).sql
        keys = f"SELECT {alias}.{theirs[0].name} {rows}"
        forms = [
            f"{negation}EXISTS (SELECT 1 {correlated})",
            f"{negation}EXISTS (SELECT 1 {correlated} AND {value.sql} <> {other})",
            f"{use.alias}.{mine[0].name} {negation}IN ({keys})",
            f"{other} {negation}IN (SELECT {value.sql} {rows})",
            f"(SELECT count(*) {correlated}) {random.choice(['= 0', '> 1'])}",
        ]
        if value.kind is not Kind.BOOLEAN:
            forms += [f"{other} < (SELECT max({value.sql}) {each})" for each in (rows, correlated)]
        test = random.choice(forms)
        return f"({test} OR {outer.predicate(0)})" if random.random() < 0.15 else test

    def _select(self, terms: list[Term], rest: str, distinct: str = "") -> Select:
        outputs = [Term(f"c{next(self.numbers)}", term.kind, term.samples) for term in terms]
        items = (f"{term.sql} AS {out.sql}" for term, out in zip(terms, outputs, strict=True))
        return Select(f"SELECT {distinct}{', '.join(items)} {rest}", outputs)

    def _listing(self, rows: Rows) -> Select:
        terms = [rows.expressions.any(self.depth) for _ in self._up_to(2 * self.size, least=1)]
        return self._select(terms, rows.sql, self.random.choice(["", "", "", "DISTINCT "]))

    def _aggregate(self, rows: Rows) -> Select:
        random, expressions = self.random, rows.expressions
        groups = list(
            dict.fromkeys(expressions.any(self.depth) for _ in self._up_to(self.size + 1))
        )
        measures = [expressions.aggregate(self.depth) for _ in self._up_to(self.size + 1, least=1)]
        if all(term.kind is Kind.INEXACT for term in groups + measures):
            measures.append(Term("count(*)", Kind.INTEGER))
        rest, spelled = rows.sql, ", ".join(term.sql for term in groups)
        if groups and self.size and random.random() < 0.1:
            sets = f"GROUPING SETS (({spelled}), ({groups[-1].sql}), ())"
            rest += f" GROUP BY {random.choice([f'ROLLUP ({spelled})', f'CUBE ({spelled})', sets])}"
            measures.append(Term(f"grouping({spelled}){AS_BIGINT}", Kind.INTEGER))
        elif groups:
            positions = ", ".join(str(i + 1) for i in range(len(groups)))
            rest += f" GROUP BY {random.choice([spelled, positions])}"
        exact = [term for term in measures if term.kind is not Kind.INEXACT]
        if exact and self.size and random.random() < 0.2:
            rest += f" HAVING {expressions.test(random.choice(exact))}"
        return self._select(groups + measures, rest)

    def _windows(self, rows: Rows) -> Select:
        """Rows that tie in `total` order are identical, so either may come first."""
        random = self.random
        part, key = rows.expressions.any(0), rows.expressions.any(0)
        value = rows.expressions.of(Kind.INTEGER, 0)
        partition = random.choice(["", f"PARTITION BY {part.sql} "])
        partial = f"{partition}ORDER BY {key.sql}{random.choice(DIRECTIONS)}"
        total = f"{partial}, {part.sql}, {value.sql}"
        frame = f"ROWS BETWEEN {random.choice(['2', 'UNBOUNDED'])} PRECEDING AND 1 FOLLOWING"
        gap = f"EXCLUDE {random.choice(['CURRENT ROW', 'GROUP', 'TIES', 'NO OTHERS'])}"
        groups = f"GROUPS BETWEEN {random.choice(['1', 'UNBOUNDED'])} PRECEDING AND 2 FOLLOWING"
        calls = [
            f"{random.choice(['sum', 'max'])}({value.sql}) OVER ({partial} {groups} {gap})",
            f"{random.choice(['first', 'last'])}_value({value.sql}) OVER ({total} {groups} {gap})",
            f"{random.choice(['rank', 'dense_rank'])}() OVER ({partial})",
            f"{random.choice(['sum', 'min', 'count'])}({value.sql}) OVER ({partial})",
            f"{random.choice(['sum', 'max'])}({value.sql}) OVER ({partition})",
            f"{random.choice(['row_number()', 'ntile(3)'])} OVER ({total})",
            f"{random.choice(['lag', 'lead', 'first_value'])}({value.sql}) OVER ({total})",
            f"{random.choice(['sum', 'min', 'last_value'])}({value.sql}) OVER ({total} {frame})",
        ]
        return self._select([part, key, value, Term(random.choice(calls), Kind.HUGE)], rows.sql)

    def _set_operation(self, rows: Rows) -> Select:
        left, other = self._listing(rows), self._rows()
        right = self._select([other.expressions.of(t.kind, 0) for t in left.outputs], other.sql)
        operation = self.random.choice(["UNION", "INTERSECT", "EXCEPT"])
        operation += self.random.choice(["", " ALL"])
        return Select(f"{left.sql} {operation} {right.sql}", left.outputs)

    def _recursion(self, rows: Rows) -> Select:
        """Walks a few steps in a graph of at most 49 edges."""
        random = self.random
        ends = [Term(f"{rows.expressions.of(Kind.INTEGER, 0).sql} % 4", Kind.INTEGER) for _ in "ab"]
        edges = self._select(ends, rows.sql, "DISTINCT ")
        start, end = (term.sql for term in edges.outputs)
        step = random.choice(
            [
                f"SELECT {end}, hops + 1 FROM edges JOIN walk ON {start} = node WHERE hops < 3",
                f"SELECT DISTINCT {end}, hops + 1 FROM walk LEFT JOIN edges ON {start} < node"
                " WHERE hops < 4",
                f"SELECT (SELECT max({end}) FROM edges WHERE {start} <> node), hops + 1 FROM walk"
                f" WHERE hops < 5 AND node IN (SELECT {end} FROM edges)",
            ]
        )
        walk = (
            f"WITH RECURSIVE edges AS ({edges.sql}), walk (node, hops) AS (SELECT {start}, 0"
            f" FROM edges UNION {random.choice(['', 'ALL '])}{step}) SELECT * FROM walk"
        )
        columns = [Term("node", Kind.INTEGER), Term("hops", Kind.INTEGER)]
        return self._select(columns, f"FROM ({walk}) t{next(self.numbers)}")

    def _order(self, select: Select) -> str:
        random = self.random
        keys = [term.sql for term in select.outputs if term.kind is not Kind.INEXACT]
        random.shuffle(keys)
        order = ", ".join(key + random.choice(DIRECTIONS) for key in keys)
        limit = random.choice(["", " LIMIT 1", " LIMIT 5", " LIMIT 3 OFFSET 2", " OFFSET 1"])
        # PostgreSQL skips a sort key that was constant before grouping sets made some of it NULL.
        before, after = only_postgres("SELECT * FROM ("), only_postgres(" OFFSET 0) unsorted")
        return f"{before}{select.sql}{after} ORDER BY {order}{limit}"


def _where(conditions: list[str]) -> str:
    return f" WHERE {' AND '.join(conditions)}" if conditions else ""
