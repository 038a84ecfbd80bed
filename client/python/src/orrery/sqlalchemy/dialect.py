from collections.abc import Callable
from typing import Any

from adbc_driver_manager import AdbcStatusCode
from sqlalchemy import Table, text, util
from sqlalchemy.dialects.postgresql.base import PGCompiler, PGIdentifierPreparer, PGTypeCompiler
from sqlalchemy.engine import URL
from sqlalchemy.exc import ArgumentError
from sqlalchemy.sql.compiler import DDLCompiler
from sqlalchemy.types import String

import orrery
from orrery.connection import DEFAULT_ADDRESS
from orrery.sqlalchemy.bulk import load_if_large
from orrery.sqlalchemy.column_types import ADAPTED_TYPES
from orrery.sqlalchemy.reflection import Reflection

_TABLE_OPTIONS = ("sort_key", "time_key", "parent", "retention")
_URL_OPTIONS: dict[str, Callable[[Any], Any]] = {
    "tls": util.asbool,
    "tls_ca": str,
    "tls_certificate": str,
    "tls_key": str,
    "time_zone": str,
    "timeout": float,
    "read_own_writes": util.asbool,
    "replicas": str,
}


class OrreryDDLCompiler(DDLCompiler):
    def post_create_table(self, table: Table) -> str:
        quote = self.sql_compiler.render_literal_value
        options = [
            f"{name} = {quote(value, String())}"
            for name in _TABLE_OPTIONS
            if (value := table.dialect_options["orrery"][name])
        ]
        return f" WITH ({', '.join(options)})" if options else ""

    def visit_create_index(self, create: Any, *args: Any, **kw: Any) -> str:
        """Keeps those of PostgreSQL's options that change what a unique index promises."""
        sql = str(super().visit_create_index(create, *args, **kw))
        options = create.element.dialect_kwargs
        if options.get("postgresql_nulls_not_distinct"):
            sql += " NULLS NOT DISTINCT"
        if (where := options.get("postgresql_where")) is not None:
            where = text(where) if isinstance(where, str) else where
            sql += " WHERE " + self.sql_compiler.process(
                where, include_table=False, literal_binds=True
            )
        return sql

    def define_unique_constraint_distinct(self, constraint: Any, **kw: Any) -> str:
        is_set = constraint.dialect_kwargs.get("postgresql_nulls_not_distinct")
        return "NULLS NOT DISTINCT " if is_set else ""


class OrreryDialect(Reflection):
    """`orrery://[:TOKEN@]HOST[:PORT][?OPTION=VALUE]`, with the options of `orrery.connect`."""

    name = "orrery"
    driver = "adbc"
    default_paramstyle = orrery.paramstyle

    statement_compiler = PGCompiler
    ddl_compiler = OrreryDDLCompiler
    type_compiler = PGTypeCompiler  # The name that 1.4 knows.
    preparer = PGIdentifierPreparer
    colspecs = ADAPTED_TYPES
    construct_arguments = [(Table, dict.fromkeys(_TABLE_OPTIONS))]  # noqa: RUF012

    insert_returning = update_returning = delete_returning = True
    update_returning_multifrom = delete_returning_multifrom = True
    use_insertmanyvalues = True
    postfetch_lastrowid = False
    supports_alter = False
    supports_comments = True
    supports_default_values = False
    supports_empty_insert = False
    supports_multivalues_insert = True
    supports_native_boolean = True
    supports_native_decimal = True
    supports_native_uuid = True
    supports_statement_cache = True
    # PGCompiler asks whether a backslash in a literal needs doubling.
    _backslash_escapes = False
    # Its JSON types ask for these, and take the standard library's for None.
    _json_serializer = _json_deserializer = None
    _supports_jsonb_subscripting = False

    @classmethod
    def import_dbapi(cls) -> Any:
        return orrery

    @classmethod
    def dbapi(cls) -> Any:  # type: ignore[override]  # The name that 1.4 knows.
        return orrery

    def create_connect_args(self, url: URL) -> tuple[list[str], dict[str, Any]]:
        if unknown := sorted(url.query.keys() - _URL_OPTIONS.keys()):
            raise ArgumentError(
                f"The URL option {unknown[0]} is not known. There are {', '.join(_URL_OPTIONS)}."
            )
        if url.database and url.database != "orrery":
            raise ArgumentError(f"A server has one database, orrery, and no {url.database}.")
        default_host, _, default_port = DEFAULT_ADDRESS.partition(":")
        host = url.host or default_host
        address = f"{f'[{host}]' if ':' in host else host}:{url.port or default_port}"
        options = {name: _URL_OPTIONS[name](value) for name, value in url.query.items()}
        if replicas := options.pop("replicas", ""):
            address += f",{replicas}"
        return [address], {"token": url.password, **options}

    def do_executemany(
        self, cursor: Any, statement: str, parameters: Any, context: Any = None
    ) -> None:
        if not load_if_large(cursor, statement, parameters, context):
            cursor.executemany(statement, parameters)

    def get_isolation_level(self, dbapi_connection: Any) -> Any:
        return "AUTOCOMMIT" if dbapi_connection.autocommit else "SERIALIZABLE"

    def get_isolation_level_values(self, dbapi_conn: Any) -> Any:
        return ["AUTOCOMMIT", "SERIALIZABLE"]

    def set_isolation_level(self, dbapi_connection: Any, level: str) -> None:
        if level not in self.get_isolation_level_values(dbapi_connection):
            raise ArgumentError(f"There is no level {level}, only AUTOCOMMIT and SERIALIZABLE.")
        dbapi_connection.autocommit = level == "AUTOCOMMIT"

    def is_disconnect(self, e: Exception, connection: Any, cursor: Any) -> bool:
        return isinstance(e, orrery.Error) and e.status_code == AdbcStatusCode.IO
