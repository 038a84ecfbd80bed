import psycopg
import pytest

from differential.pair import Pair


@pytest.fixture
def pair(daemon, postgres):
    with psycopg.connect(postgres) as connection:
        yield Pair(daemon, connection)
