"""Gives the server's errors their DB-API classes, which gRPC's statuses alone cannot tell."""

from collections.abc import Iterator
from contextlib import contextmanager

from adbc_driver_manager import DataError, Error, IntegrityError

_CLASSES = {b"bad_value": DataError, b"constraint": IntegrityError}


@contextmanager
def classified_errors() -> Iterator[None]:
    try:
        yield
    except Error as error:
        kind = _CLASSES.get(dict(error.details).get(b"orrery-error", b""))
        if kind is None:
            raise
        raise kind(str(error), status_code=error.status_code, details=error.details) from None
