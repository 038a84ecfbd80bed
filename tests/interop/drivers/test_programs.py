"""pgx, node-postgres, psql's \\copy and postgres_fdw."""

import os
import subprocess

import psycopg
from psycopg.conninfo import conninfo_to_dict

from interop import tools
from interop.drivers.listing import LISTINGS


def output(*command, stdin="", **environment):
    done = subprocess.run(
        command, input=stdin, capture_output=True, text=True, env=os.environ | environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_pgx(compare):
    program = tools.pgx_program()
    compare(lambda server: output(program, server, *LISTINGS), echoed_rows=6)


def test_node_postgres(compare):
    node, script = tools.node_program(), tools.DRIVERS / "node" / "main.js"
    environment = {"NODE_PATH": str(tools.node_modules()), "TZ": "America/St_Johns"}
    compare(lambda server: output(node, script, server, *LISTINGS, **environment), echoed_rows=3)


def test_psql_copies(compare, tmp_path):
    script = f"""
\\copy (SELECT * FROM every ORDER BY id) TO '{tmp_path}/every.csv' CSV HEADER
\\copy echo FROM '{tmp_path}/every.csv' CSV HEADER
\\copy every TO '{tmp_path}/every.bin' BINARY
\\copy echo FROM '{tmp_path}/every.bin' BINARY
COPY echo (id, c0) FROM STDIN;
7\tt
\\.
\\copy (SELECT * FROM total ORDER BY 1) TO STDOUT
\\set FETCH_COUNT 100
SELECT price FROM sale ORDER BY 1;
"""
    compare(
        lambda server: output("psql", "-X", "-v", "ON_ERROR_STOP=1", server, stdin=script),
        echoed_rows=7,
    )


def test_postgres_fdw(compare, both_servers):
    def use(server):
        given = conninfo_to_dict(server)
        with psycopg.connect(both_servers[1]) as local, local.transaction(force_rollback=True):
            local.execute(
                f"""CREATE EXTENSION postgres_fdw;
                CREATE SERVER remote FOREIGN DATA WRAPPER postgres_fdw OPTIONS
                  (host '{given["host"]}', port '{given["port"]}', dbname '{given["dbname"]}');
                CREATE USER MAPPING FOR current_user SERVER remote OPTIONS (user '{given["user"]}');
                CREATE SCHEMA far;
                IMPORT FOREIGN SCHEMA public FROM SERVER remote INTO far;
                ANALYZE far.sale;
                INSERT INTO far.echo SELECT * FROM far.every;
                UPDATE far.echo SET c0 = NOT c0 WHERE id = 1;
                DELETE FROM far.echo WHERE id = 2"""
            )
            queries = [
                "SELECT table_name, column_name, udt_name, is_nullable, numeric_scale"
                " FROM information_schema.columns WHERE table_schema = 'far' ORDER BY 1, 2",
                "SELECT reltuples FROM pg_class WHERE oid = 'far.sale'::regclass",
                "SELECT * FROM far.echo ORDER BY id",
                "SELECT * FROM far.sale ORDER BY price",
                "SELECT * FROM far.total ORDER BY 1",
                "SELECT country, sum(price) FROM far.sale JOIN far.office ON country = land"
                " WHERE price > 3 GROUP BY 1 ORDER BY 1",
                # The inner scan has a parameter, and starts again for each row.
                "SELECT (SELECT count(*) FROM far.sale WHERE price < i)"
                " FROM generate_series(1, 3) i",
            ]
            return [local.execute(sql).fetchall() for sql in queries]

    compare(use, echoed_rows=0)
