import pytest

from differential.json_forms import run_json_trial

QUERY_COUNT = 300


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_json_agrees_with_postgres(pair, seed):
    run_json_trial(pair, seed, QUERY_COUNT)

    shortest = sorted(pair.mismatches, key=lambda mismatch: len(mismatch.sql))[:3]
    assert not shortest, "\n".join(map(str, shortest))
    assert pair.skipped < pair.compared / 10
