"""One seed's trial with rollups forced on: the same queries follow each few changes."""

import re
from collections import Counter
from itertools import islice
from random import Random

from differential.dialect import for_orrery
from differential.pair import Pair, Query
from differential.star import Table, random_star
from differential.trial import load_star, random_queries

ROUNDS = 8
CHANGES_PER_ROUND = 4


def run_rollup_trial(pair: Pair, seed: int, query_count: int) -> Counter[str]:
    """Leaves what it finds in `pair.mismatches`, and counts the ways in which rollups served."""
    random = Random(seed)
    star = random_star(random, random.choice([30, 120, 120, 600]))
    block_rows = str(max(star[-1].rows_per_load // random.choice([4, 15, 40]), 1))

    def flags(mode: str) -> list[str]:
        return ["--block-rows", block_rows, "--rollup-mode", mode]

    # Without background work, pieces stay stale. With it, a kill may come in the midst of a build.
    # No merge may take the first pieces, or too few queries would be served.
    pair.restart(*flags("frozen"), "--no-maintenance")
    changes = load_star(random, pair, star)
    aggregates = filter(_is_aggregate, random_queries(Random(random.random()), star, pair))
    standing: list[Query] = []
    served: Counter[str] = Counter()
    for number in range(ROUNDS):
        standing += islice(aggregates, query_count - len(standing))
        pair.compare(standing)
        if pair.mismatches:
            break
        served.update(_ways_served(pair, standing))
        if number == 0:
            # This leaves some pieces valid, and gives compaction no cause to take the rest.
            for name in ("event", "line"):
                pair.execute(f"DELETE FROM {name} WHERE moment = (SELECT max(moment) FROM {name})")
            continue
        columns = _columns(star)
        for _ in range(CHANGES_PER_ROUND):
            changes.any_change(random.choice(star))
        if random.random() < 0.3:
            pair.compact()
        if random.random() < 0.5:
            pair.kill(*flags(random.choice(["frozen", "forced"])))
        changed = {name for name, *_ in columns - _columns(star)}
        changed |= {"valid_from", "valid_to"} if "since" in changed else set()
        standing = [q for q in standing[3:] if changed.isdisjoint(re.findall(r"\w+", q.sql))]
    return served


def _is_aggregate(query: Query) -> bool:
    return bool(re.search(r"GROUP BY|SELECT (DISTINCT|count\(|sum\()", query.sql))


def _columns(star: list[Table]) -> set[tuple[str, str, str, bool]]:
    return {(c.name, table.name, c.type, c.comparable) for table in star for c in table.columns}


def _ways_served(pair: Pair, queries: list[Query]) -> list[str]:
    valid = [query for query in queries if pair.right_answer(query) is not None]
    plans = pair.daemon.execute("".join(f"EXPLAIN {for_orrery(query.sql)};\n" for query in valid))
    notes = re.findall(r"Rollup: learned_\d+ serves (.*)", plans)
    return ["partly" if "does not cover" in note else "wholly" for note in notes]
