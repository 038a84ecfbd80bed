import pytest

from differential.dialect import for_orrery
from differential.trial import run_trial

QUERIES_PER_ROUND = 100


@pytest.mark.parametrize("seed", range(1, 13))
def test_agrees_with_postgres(pair, seed):
    run_trial(pair, seed, QUERIES_PER_ROUND)

    shortest = sorted(pair.mismatches, key=lambda mismatch: len(mismatch.sql))[:3]
    assert not shortest, "\n".join([*map(str, shortest), f"tests/differential/run {seed} {seed}"])
    assert pair.skipped < pair.compared / 10


def test_queries_use_every_join_method(pair):
    queries = run_trial(pair, 13, QUERIES_PER_ROUND)

    script = ";\nEXPLAIN ".join(
        for_orrery(query.sql) for query in queries if "FULL" not in query.sql
    )
    methods = set(pair.daemon.join_methods(script))
    assert methods == {"ordinal", "as-of", "attached", "merge", "lookup", "hash"}
