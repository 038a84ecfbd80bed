"""What ALTER TABLE does to the files, and to the requests beside it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from end_to_end.shop import load_arguments, whole_batches


def segments(daemon):
    daemon.restart()
    return {path.name for path in daemon.data.glob("*.segment")}


def test_changes_that_keep_the_values_keep_the_files(shop):
    shop.run("compact")
    before = segments(shop)

    shop.execute("""
        ALTER TABLE sale ALTER id TYPE integer, ALTER batch TYPE bigint USING batch + 0,
          ALTER remark TYPE varchar(500), ALTER remark SET NOT NULL, ALTER batch SET DEFAULT 1;
        ALTER TABLE product ALTER id TYPE varchar(50), ALTER price TYPE text;
        ALTER TABLE product ALTER price TYPE integer USING price::integer;
        ALTER TABLE visit ADD sale_id bigint REFERENCES sale, RESET (sort_key);
        ALTER TABLE visit DROP CONSTRAINT visit_sale_id_fkey""")

    assert segments(shop) == before
    assert whole_batches(shop) == {1, 2, 3}
    shop.run("check")


@pytest.mark.parametrize(
    ("change", "undoing"),
    [
        ("product SET (sort_key = 'price')", "product RESET (sort_key)"),
        ("sale ALTER batch TYPE numeric(20)", "sale ALTER batch TYPE integer"),
    ],
)
def test_queries_loads_and_compactions_go_on(shop, tmp_path, change, undoing):
    def alter():
        for _ in range(4):
            shop.execute(f"ALTER TABLE {change}; ALTER TABLE {undoing}")

    def load():
        for batch in (4, 5):
            shop.run(*load_arguments(tmp_path, batch))
            shop.run("compact")

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(alter), pool.submit(load)]
        while not all(writer.done() for writer in writers):
            assert whole_batches(shop) >= {1, 2, 3}
        for writer in writers:
            writer.result()

    assert whole_batches(shop) == {1, 2, 3, 4, 5}
    shop.run("check")
