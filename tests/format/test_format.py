import shutil

import pytest

from format.sample import BATCH_ID, SAMPLES, digest, encoded_rows
from harness.daemon import CrashError, Daemon

DIGESTS = {
    "version1": "66758761ba97b2c6d50cd9298c280e10",
    "version2": "230895f24eb3de57253074b65af150cf",
}
ANSWERS = {
    "Region": "Name,Coastal,Tier\nnorth,false,gold\nsouth,true,gold\n",
    "Office": "Region,Number,City\nnorth,1,Umeå\nsouth,1,Porto\nwest,2,Cork\n",
    "Product_history": """ID,Since,Price,valid_from,valid_to
1,2024-01-01,2.50,2024-01-01,2024-03-01
1,2024-03-01,3.00,2024-03-01,infinity
2,-infinity,10.00,-infinity,infinity
""",
    "Orders": "ID,Region,Office\n1,north,1\n2,south,1\n4,east,9\n",
    "Line": """OrderID,Product,Sold,Units
1,1,2024-02-01,2
1,2,2024-02-01,1
2,1,2023-12-31,32
2,1,2024-04-01,4
4,77,2024-04-01,16
""",
    "Journal": 'Entry,Page\n"",7\nopened,7\n,7\n',
    "Unused": "ID\n",
    "Revenue": "City,Amount\nPorto,12.00\nUmeå,15.00\n",
}


@pytest.fixture(params=DIGESTS)
def frozen(request):
    return SAMPLES / request.param


@pytest.fixture
def folder(frozen, tmp_path):
    shutil.copytree(frozen, tmp_path / "data")
    return tmp_path


@pytest.fixture
def sample(folder):
    with Daemon(folder) as daemon:
        yield daemon


def assert_answers(daemon):
    for name, answer in ANSWERS.items():
        columns = answer.partition("\n")[0]
        assert daemon.execute(f"SELECT * FROM {name} ORDER BY {columns}") == answer
    assert daemon.query("SELECT * FROM Encoded ORDER BY position") == encoded_rows()
    prose = "SELECT length(Phrase), right(Phrase, 8) FROM Prose ORDER BY 1"
    assert daemon.query(prose) == [("4", "once"), ("13200000", "n again "), (None, None)]
    daemon.run("check")


def test_the_sample_is_as_it_was_released(frozen):
    """Writing it anew with today's code would hide a break in reading users' folders."""
    assert digest(frozen) == DIGESTS[frozen.name]


def test_answers_before_and_after_compaction(sample):
    assert_answers(sample)
    sample.run("compact")
    sample.restart()
    assert_answers(sample)


def test_the_sample_has_every_kind_of_file_table_and_encoding(frozen, sample):
    suffixes = {path.suffix for path in frozen.iterdir()} - {".catalog"}
    assert suffixes == {"", ".segment", ".deleted", ".keys", ".rows", ".loads"}
    assert len(sample.query("SELECT DISTINCT kind FROM system.tables")) == 4
    assert {name for (name,) in sample.query("SELECT encoding FROM system.columns")} >= {
        *("constant", "bit-packed", "run-length", "delta", "plain", "zstd"),
        *("scaled, bit-packed", "dictionary, bit-packed", "resident", "attached", "default"),
    }


def test_stored_statistics_and_keys_still_steer_queries_and_loads(sample):
    pruned = "SELECT position FROM Encoded WHERE moment > '2024-01-01 01:31:50'"
    assert sample.query(pruned) == [("1103",)]
    assert "already loaded" in sample.load_text("Encoded", "position\n1\n", "--batch-id", BATCH_ID)
    sample.execute("""
        INSERT INTO Office VALUES ('east', 9, 'Riga');
        INSERT INTO Product VALUES (77, '2024-01-01', 1)""")
    assert sample.query("SELECT Amount FROM Revenue WHERE City = 'Riga'") == [("16.00",)]


def test_a_stored_view_outlives_renaming(sample):
    sample.execute("""
        ALTER TABLE Line RENAME TO Item;
        ALTER TABLE Item RENAME Units TO Quantity;
        ALTER TABLE Office RENAME City TO Town""")
    sample.restart()
    assert sample.execute("SELECT * FROM Revenue ORDER BY 1") == ANSWERS["Revenue"]


def test_stored_batch_ids_belong_to_their_tables(sample):
    def load(table, csv):
        return sample.load_text(table, csv, "--batch-id", BATCH_ID)

    sample.restart()
    assert "Loaded 1 row" in load("Unused", "ID\n1\n")
    assert "already loaded" in load("Encoded", "position\n1\n")
    sample.execute("TRUNCATE Encoded")
    assert "Loaded 1 row" in load("Encoded", "position\n1\n")


def test_a_newer_format_is_refused_and_left_alone(folder):
    manifest = folder / "data" / "manifest"
    manifest.write_bytes(b"ORRERYDB\x03" + manifest.read_bytes()[9:])
    before = digest(manifest.parent)
    with pytest.raises(CrashError, match=r"format version 3, which is newer .* Upgrade"):
        Daemon(folder)
    assert digest(manifest.parent) == before
