import re

import orrery

from harness.answers import ordered_difference, unordered_difference


def assert_same_answer(frame, single, sql):
    """A Spark frame has the names, types and rows that one server gives for `sql`."""
    with orrery.connect(single.address) as connection:
        expected = connection.execute(sql).fetch_arrow_table()
    actual = frame.toArrow()
    assert actual.schema.names == expected.schema.names
    assert actual.schema.types == expected.schema.types
    difference = ordered_difference if re.search(r"\sORDER BY", sql) else unordered_difference
    assert difference(_rows(expected), _rows(actual)) is None, sql
    return expected


def _rows(table):
    return list(zip(*(column.to_pylist() for column in table), strict=True))
