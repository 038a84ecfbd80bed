"""psycopg 2 and 3, and asyncpg."""

import asyncio
import io

import asyncpg
import psycopg
import psycopg2
import psycopg2.extras
import pytest
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.enum import EnumInfo, register_enum
from psycopg.types.json import Json, Jsonb

from interop.drivers.listing import LISTINGS

EVERY = "SELECT * FROM every ORDER BY id"
DOCUMENTS = {114: Json, 199: Json, 3802: Jsonb, 3807: Jsonb}


def listed(cursor):
    for sql in LISTINGS:
        cursor.execute(sql.replace("$1", "%s"), ["public"])
        yield cursor.fetchall()


def with_documents(row, description, wrap):
    """JSON must be marked as such."""

    def marked(value, oid):
        if value is None or oid not in DOCUMENTS:
            return value
        return [marked(v, oid) for v in value] if isinstance(value, list) else wrap(oid)(value)

    return [marked(value, column.type_code) for value, column in zip(row, description, strict=True)]


def test_psycopg2(compare):
    def use(server):
        connection = psycopg2.connect(server)
        connection.set_session(isolation_level="REPEATABLE READ")
        psycopg2.extras.register_uuid(conn_or_curs=connection)
        with connection, connection.cursor() as cursor:
            seen = list(listed(cursor))
            cursor.execute(
                "SELECT format_type(atttypid, atttypmod) FROM pg_attribute"
                " WHERE attrelid = 'every'::regclass AND attnum > 0 ORDER BY attnum"
            )
            places = ",".join(f"(%s)::{name}" for (name,) in cursor.fetchall())
            cursor.execute(EVERY)
            rows = [
                with_documents(row, cursor.description, lambda _: psycopg2.extras.Json)
                for row in cursor
            ]
            seen.append([column[2:] for column in cursor.description])
            cursor.executemany(f"INSERT INTO echo VALUES ({places})", rows)
            copied = io.StringIO()
            cursor.copy_expert(f"COPY ({EVERY}) TO STDOUT", copied)
            cursor.copy_from(io.StringIO(copied.getvalue()), "echo")
            with connection.cursor("sales") as named:
                named.itersize = 100
                named.execute("SELECT price FROM sale WHERE land = %s ORDER BY 1", ["SE"])
                seen.append(list(named))
        connection.reset()
        connection.close()
        return seen

    compare(use, echoed_rows=6)


@pytest.mark.parametrize("place", ["%t", "%b"])
def test_psycopg3(compare, place):
    def use(server):
        with psycopg.connect(server, options="-c TimeZone=Asia/Kolkata") as connection:
            register_enum(EnumInfo.fetch(connection, "mood"), connection)
            cursor = connection.cursor(binary=place == "%b")
            seen = list(listed(cursor))
            read = cursor.execute(EVERY).fetchall()
            rows = [with_documents(row, cursor.description, DOCUMENTS.get) for row in read]
            insert = f"INSERT INTO echo VALUES ({','.join([place] * len(rows[0]))})"
            # The sixth run is prepared.
            for row in rows * 3:
                cursor.execute(insert, row)
            connection.rollback()
            cursor.executemany(insert, rows)
            with cursor.copy("COPY echo FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            sql = f"SELECT count(*) FROM sale WHERE price > {place} AND land = ANY({place})"
            return [*seen, repr(read), cursor.execute(sql, [10, ["NO"]]).fetchall()]

    compare(use, echoed_rows=6)


def test_asyncpg(compare):
    async def use(server):
        given = conninfo_to_dict(server)
        given["database"] = given.pop("dbname")
        async with asyncpg.create_pool(**given, min_size=1, max_size=1) as pool:
            seen = [await pool.fetch(sql, "public") for sql in LISTINGS]
            # Arrays and enums make it read the catalog.
            rows = await pool.fetch(EVERY)
            places = ",".join(f"${number + 1}" for number in range(len(rows[0])))
            await pool.executemany(f"INSERT INTO echo VALUES ({places})", rows)
            await pool.copy_records_to_table("echo", records=rows)
            async with pool.acquire() as connection, connection.transaction():
                for name, value in rows[0].items():
                    if not (isinstance(value, list) or str(value).startswith("{")):
                        sql = f"SELECT id FROM every WHERE {name} = $1"
                        seen.append(await connection.fetch(sql, value))
                sql = "SELECT price FROM sale WHERE price > $1 ORDER BY 1 LIMIT $2"
                seen.append([row async for row in connection.cursor(sql, 5, 120)])
                await connection.execute("SET application_name = 'borrowed'")
            seen.append(await pool.fetch("SHOW application_name"))
        return [[tuple(row) for row in result] for result in [*seen, rows]]

    compare(lambda server: asyncio.run(use(server)), echoed_rows=6)
