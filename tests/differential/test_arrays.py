import pytest

from differential.array_forms import run_array_trial

QUERIES_PER_TYPE = 30


@pytest.mark.parametrize("seed", [1, 2])
def test_arrays_agree_with_postgres(pair, seed):
    run_array_trial(pair, seed, QUERIES_PER_TYPE)

    shortest = sorted(pair.mismatches, key=lambda mismatch: len(mismatch.sql))[:5]
    assert not shortest, "\n".join(map(str, shortest))
    assert pair.skipped < pair.compared / 10
