import time
from collections.abc import Callable
from typing import TypeVar

PATIENCE_SECONDS = 60
_Found = TypeVar("_Found")


def wait_until(condition: Callable[[], _Found]) -> _Found:
    """Returns the first result that is true."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found
