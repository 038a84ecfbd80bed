import os

import pytest

from differential.row_changes import OPTIONS, Trial

STATEMENTS = 50
SEEDS = range(int(os.environ.get("ORRERY_CHANGE_SEEDS", "1")))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", OPTIONS)
def test_changes_agree_with_postgres(pair, kind, seed):
    trial = Trial(pair, seed, kind)
    trial.run(STATEMENTS)

    assert trial.outcomes["kept"] > STATEMENTS / 4
    assert trial.outcomes["refused"] > 0
