import pytest

from differential.rollup_trial import run_rollup_trial

QUERIES = 40


@pytest.mark.parametrize("seed", range(1, 4))
def test_forced_rollups_agree_with_postgres_through_changes(pair, seed):
    served = run_rollup_trial(pair, seed, QUERIES)

    shortest = sorted(pair.mismatches, key=lambda mismatch: len(mismatch.sql))[:3]
    command = f"tests/differential/run {seed} {seed} --rollups --queries {QUERIES}"
    assert not shortest, "\n".join([*map(str, shortest), command])
    assert served["wholly"] > 20
    assert served["partly"] > 0
