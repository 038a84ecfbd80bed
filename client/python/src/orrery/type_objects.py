"""DB-API's kinds of column. ADBC's own lack decimals."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True, eq=False)
class TypeObject:
    """Equal to the type code of each column of its kind."""

    tests: tuple[Callable[[pa.DataType], bool], ...] = ()

    def __eq__(self, code: object) -> bool:
        if isinstance(code, pa.DataType):
            return any(test(code) for test in self.tests)
        return self is code

    __hash__ = object.__hash__


BINARY = TypeObject((pa.types.is_binary,))
DATETIME = TypeObject((pa.types.is_temporal,))
NUMBER = TypeObject((pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal))
ROWID = TypeObject()
STRING = TypeObject((pa.types.is_string,))
