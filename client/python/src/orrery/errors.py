"""Gives the server's errors their DB-API classes, which gRPC's statuses alone cannot tell."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from adbc_driver_manager import AdbcStatusCode, DataError, Error, IntegrityError, OperationalError


class ConflictError(OperationalError):
    """The transaction cannot go on. Roll it back, and run it again."""


_CLASSES = {b"bad_value": DataError, b"constraint": IntegrityError, b"conflict": ConflictError}


def data_error(problem: str) -> DataError:
    return DataError(problem, status_code=AdbcStatusCode.INVALID_DATA)


def trailers_of(error: Error) -> dict[str, bytes]:
    # The names are annotated as text, but come as bytes.
    return {os.fsdecode(name): value for name, value in error.details or ()}


def is_unavailable(error: Error) -> bool:
    is_damage = trailers_of(error).get("orrery-error") == b"data_loss"
    return error.status_code == AdbcStatusCode.IO and not is_damage


@contextmanager
def classified_errors() -> Iterator[None]:
    try:
        yield
    except Error as error:
        kind = _CLASSES.get(trailers_of(error).get("orrery-error", b""))
        if kind is None:
            raise
        raise kind(str(error), status_code=error.status_code, details=error.details) from None
