"""What Apache Superset needs to know of Orrery. Superset finds it by its entry point."""

from datetime import datetime
from typing import Any, ClassVar

import pyarrow as pa
from sqlalchemy import types
from sqlglot.dialects.dialect import Dialects
from superset.constants import TimeGrain
from superset.db_engine_specs.base import BaseEngineSpec
from superset.sql.parse import SQLGLOT_DIALECTS

from orrery.names import quoted

# Superset parses and rewrites every statement, and would otherwise do so in a generic dialect.
SQLGLOT_DIALECTS.setdefault("orrery", Dialects.POSTGRES)

_TYPE_NAMES = {
    pa.bool_().id: "BOOLEAN",
    pa.int16().id: "SMALLINT",
    pa.int32().id: "INTEGER",
    pa.int64().id: "BIGINT",
    pa.float32().id: "REAL",
    pa.float64().id: "DOUBLE PRECISION",
    pa.decimal128(1).id: "NUMERIC",
    pa.string().id: "TEXT",
    pa.binary().id: "BYTEA",
    pa.time64("us").id: "TIME",
    pa.date32().id: "DATE",
    pa.timestamp("us").id: "TIMESTAMP",
    pa.month_day_nano_interval().id: "INTERVAL",
}


def _truncated(unit: str) -> str:
    return f"DATE_TRUNC('{unit}', {{col}})"


def _binned(stride: str) -> str:
    return f"DATE_BIN(INTERVAL '{stride}', {{col}}, '2001-01-01')"


class OrreryEngineSpec(BaseEngineSpec):
    engine = "orrery"
    engine_name = "Orrery"
    default_driver = "adbc"
    drivers: ClassVar = {"adbc": "Arrow Flight SQL through ADBC"}
    sqlalchemy_uri_placeholder = "orrery://:token@host:7654"
    # An upload is many INSERTs, and one that failed midway could not be rolled back.
    supports_file_upload = False
    supports_dynamic_schema = True

    _time_grain_expressions: ClassVar = {
        None: "{col}",
        TimeGrain.SECOND: _truncated("second"),
        TimeGrain.FIVE_SECONDS: _binned("5 seconds"),
        TimeGrain.THIRTY_SECONDS: _binned("30 seconds"),
        TimeGrain.MINUTE: _truncated("minute"),
        TimeGrain.FIVE_MINUTES: _binned("5 minutes"),
        TimeGrain.TEN_MINUTES: _binned("10 minutes"),
        TimeGrain.FIFTEEN_MINUTES: _binned("15 minutes"),
        TimeGrain.THIRTY_MINUTES: _binned("30 minutes"),
        TimeGrain.HOUR: _truncated("hour"),
        TimeGrain.SIX_HOURS: _binned("6 hours"),
        TimeGrain.DAY: _truncated("day"),
        TimeGrain.WEEK: _truncated("week"),
        TimeGrain.MONTH: _truncated("month"),
        TimeGrain.QUARTER: _truncated("quarter"),
        TimeGrain.YEAR: _truncated("year"),
    }

    @classmethod
    def get_prequeries(
        cls, database: Any = None, catalog: str | None = None, schema: str | None = None
    ) -> list[str]:
        """Names without a schema mean the one that SQL Lab or the dataset has chosen."""
        return [f"SET search_path = {quoted(schema)}"] if schema else []

    @classmethod
    def get_datatype(cls, type_code: Any) -> str | None:
        return _TYPE_NAMES.get(type_code.id) if isinstance(type_code, pa.DataType) else None

    @classmethod
    def epoch_to_dttm(cls) -> str:
        return "(TIMESTAMP '1970-01-01' + {col} * INTERVAL '1 second')"

    @classmethod
    def convert_dttm(
        cls, target_type: str, dttm: datetime, db_extra: dict[str, Any] | None = None
    ) -> str | None:
        column_type = cls.get_sqla_column_type(target_type)
        if isinstance(column_type, types.Date):
            return f"DATE '{dttm.date().isoformat()}'"
        if isinstance(column_type, types.DateTime):
            return f"TIMESTAMP '{dttm.isoformat(sep=' ')}'"
        return None
