from pathlib import Path

import pytest

from harness.sql_file import run_file

FOLDER = Path(__file__).parent


@pytest.mark.parametrize(
    "name", sorted(str(path.relative_to(FOLDER)) for path in FOLDER.rglob("*.test"))
)
def test_sql_file(name, tmp_path):
    if failures := run_file(FOLDER / name, tmp_path):
        pytest.fail("\n".join(failures), pytrace=False)
