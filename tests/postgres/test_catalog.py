"""pg_catalog and information_schema say what PostgreSQL's say of the same definitions."""

import psycopg
import pytest

from harness.catalog_twins import DEFINITIONS

OURS = "('public', 'Crm')"
IN_OURS = f"IN (SELECT oid FROM pg_namespace WHERE nspname IN {OURS})"
OF_OURS = f"IN (SELECT oid FROM pg_class WHERE relnamespace {IN_OURS})"
# Orrery's tables have no types of their own.
OUR_TYPES = f"""(t.oid < 5000 AND t.oid = ANY (%(types)s::oid[]) OR t.typnamespace {IN_OURS}
  AND 'e' IN (t.typtype, (SELECT e.typtype FROM pg_type e WHERE e.oid = t.typelem)))"""
# PostgreSQL lists each NOT NULL as a CHECK.
DECLARED = f"constraint_schema IN {OURS} AND constraint_name NOT LIKE '%%not_null'"

QUERIES = {
    "pg_namespace": f"""SELECT nspname, pg_get_userbyid(nspowner), nspacl::text, oid::regnamespace,
        obj_description(oid, 'pg_namespace'), obj_description(oid, 'pg_class')
        FROM pg_namespace WHERE nspname IN {OURS}""",
    "pg_class": f"""SELECT c.oid::regclass, relname, relnamespace::regnamespace, relowner::regrole,
        amname, reltablespace, relhasindex, relisshared, relpersistence, relkind, relnatts,
        relchecks, relhasrules, relhastriggers, relhassubclass, relrowsecurity, relispopulated,
        relreplident, relispartition, relacl::text, reloptions, pg_table_is_visible(c.oid),
        obj_description(c.oid), c.oid::regclass::text::regclass = c.oid
        FROM pg_class c LEFT JOIN pg_am a ON a.oid = relam WHERE relnamespace {IN_OURS}""",
    "pg_attribute": f"""SELECT attrelid::regclass, attname, atttypid::regtype, attlen, attnum,
        attndims, atttypmod, attbyval, attalign, attstorage, attcompression, attnotnull, atthasdef,
        attidentity, attgenerated, attisdropped, attislocal, attinhcount, attcollation,
        attacl::text,
        format_type(atttypid, atttypmod), format_type(atttypid, NULL), format_type(atttypid, -1),
        col_description(attrelid, attnum)
        FROM pg_attribute WHERE attnum > 0 AND attrelid {OF_OURS}""",
    "pg_attrdef": "SELECT adrelid::regclass, adnum, pg_get_expr(adbin, adrelid) FROM pg_attrdef",
    "pg_constraint": f"""SELECT conname, connamespace::regnamespace, contype, condeferrable,
        convalidated, conrelid::regclass, conindid::regclass, confrelid::regclass, confupdtype,
        confdeltype, confmatchtype, conislocal, connoinherit, conkey, confkey,
        pg_get_expr(conbin, conrelid), pg_get_constraintdef(oid), pg_get_constraintdef(oid, true)
        FROM pg_constraint WHERE connamespace {IN_OURS}""",
    "pg_index": f"""SELECT indexrelid::regclass, indrelid::regclass, indnatts, indnkeyatts,
        indisunique, indnullsnotdistinct, indisprimary, indisvalid, indkey, indkey[0], indcollation,
        indoption, pg_get_expr(indexprs, indrelid), pg_get_expr(indpred, indrelid),
        pg_get_indexdef(indexrelid), pg_get_indexdef(indexrelid, 0, true),
        pg_get_indexdef(indexrelid, 1, true), pg_get_indexdef(indexrelid, 2, false),
        (SELECT opcdefault FROM pg_opclass WHERE oid = indclass[0])
        FROM pg_index WHERE indrelid {OF_OURS}""",
    "pg_type": f"""SELECT t.oid::regtype, typname, typnamespace::regnamespace, typlen, typbyval,
        typtype, typcategory, typispreferred, typdelim, typrelid, typelem::regtype,
        typarray::regtype, typinput, typoutput, proname, typalign, typstorage, typbasetype,
        typtypmod, typcollation, pg_type_is_visible(t.oid), t.oid::regtype::text::regtype = t.oid
        FROM pg_type t JOIN pg_proc p ON p.oid = typreceive WHERE {OUR_TYPES}
        AND typtype <> 'p' AND typname NOT IN ('aclitem', 'pg_node_tree', 'tid')""",
    "pg_enum": """SELECT enumtypid::regtype, enumlabel,
        rank() OVER (PARTITION BY enumtypid ORDER BY enumsortorder) FROM pg_enum""",
    "pg_description": f"""SELECT classoid::regclass, c.relname, n.nspname, objsubid, description
        FROM pg_description LEFT JOIN pg_class c ON c.oid = objoid
        LEFT JOIN pg_namespace n ON n.oid = objoid WHERE objoid {OF_OURS} OR objoid {IN_OURS}""",
    "views in pg_depend": f"""SELECT DISTINCT ev_class::regclass, rulename, ev_type, is_instead,
        refobjid::regclass, deptype FROM pg_rewrite r
        JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid
        WHERE ev_class {OF_OURS} AND (refobjid <> ev_class OR deptype = 'i')""",
    "keys in pg_depend": f"""SELECT DISTINCT conname, refobjid::regclass, refobjsubid
        FROM pg_constraint c JOIN pg_depend ON classid = 'pg_constraint'::regclass AND objid = c.oid
        WHERE connamespace {IN_OURS}""",
    "pg_policy": """SELECT polname, polrelid::regclass, polcmd, polpermissive, polroles[1]::regrole,
        pg_get_expr(polqual, polrelid), polwithcheck::text FROM pg_policy""",
    "pg_policies": "SELECT * FROM pg_policies",
    "privileges": f"""SELECT relname, u, p, has_table_privilege(u, oid, p),
        has_any_column_privilege(u, oid, p), has_column_privilege(u, oid, 1::int2, p),
        has_schema_privilege(u, relnamespace, 'USAGE'), pg_has_role(u, relowner, 'USAGE')
        FROM pg_class, unnest('{{north, orrery}}'::name[]) u, unnest(ARRAY['SELECT', 'update']) p
        WHERE relkind IN ('r', 'v') AND relnamespace {IN_OURS}""",
    "pg_tables": f"SELECT * FROM pg_tables WHERE schemaname IN {OURS}",
    "pg_indexes": f"SELECT * FROM pg_indexes WHERE schemaname IN {OURS}",
    "pg_views": f"SELECT schemaname, viewname, viewowner FROM pg_views WHERE schemaname IN {OURS}",
    "pg_database": """SELECT datname, pg_get_userbyid(datdba), pg_encoding_to_char(encoding),
        datlocprovider, datistemplate, datallowconn, datconnlimit, datcollate, datctype, spcname
        FROM pg_database JOIN pg_tablespace t ON t.oid = dattablespace
        WHERE datname = current_database()""",
    "pg_settings": """SELECT name, setting, unit, vartype FROM pg_settings WHERE name IN
        ('integer_datetimes', 'statement_timeout', 'standard_conforming_strings', 'search_path')""",
    "spellings of types": r"""SELECT t, to_regtype(t) FROM unnest(ARRAY['int', 'INT8', 'char',
        '"char"', 'character  varying (3)', 'timestamp(3) with time zone[]', 'decimal(5, 2)',
        'float', '_text',
        'pg_catalog.int2', 'public.int2', 'integer ARRAY', 'bool[3][]', '"Crm"."Tier"[]', '"Tier"',
        'public._mood', 'hstore', ' time ']) u (t)""",
    "unknown OIDs": """SELECT format_type(n, 1), pg_get_userbyid(n), pg_get_constraintdef(n),
        pg_get_indexdef(n), pg_get_viewdef(n), obj_description(n), col_description(n, 1),
        pg_table_is_visible(n), pg_type_is_visible(n), pg_table_size(n), n::regclass, n::regtype,
        pg_get_partkeydef(n), pg_get_triggerdef(n), pg_get_function_result(n)
        FROM (VALUES (0::oid), (4000000000), (NULL)) v (n)""",
    "schemata": f"SELECT * FROM information_schema.schemata WHERE schema_name IN {OURS}",
    **{
        view: f"SELECT * FROM information_schema.{view} WHERE table_schema IN {OURS}"
        for view in (
            "column_udt_usage",
            "constraint_table_usage",
            "key_column_usage",
            "view_table_usage",
        )
    },
    **{
        view: f"""SELECT to_jsonb(g) - 'grantor' FROM information_schema.{view} g
            WHERE table_schema IN {OURS}"""
        for view in ("table_privileges", "column_privileges")
    },
    "role_table_grants": """SELECT grantee, table_name, privilege_type
        FROM information_schema.role_table_grants
        WHERE grantor = current_user AND grantee = 'north'""",
    # PostgreSQL can write through the simple view.
    **{
        view: f"""SELECT * FROM information_schema.{view}
            WHERE table_schema IN {OURS} AND table_name <> 'regions'"""
        for view in ("tables", "columns")
    },
    **{
        view: f"SELECT * FROM information_schema.{view} WHERE {DECLARED}"
        for view in ("table_constraints", "referential_constraints", "constraint_column_usage")
    },
    "element_types": f"""SELECT * FROM information_schema.element_types
        WHERE object_schema IN {OURS}""",
    "character_sets": """SELECT character_set_name, character_repertoire, form_of_use
        FROM information_schema.character_sets""",
}


@pytest.fixture(scope="module")
def connections(catalog_twins):
    ours, theirs = (psycopg.connect(dsn, autocommit=True) for dsn in catalog_twins.dsns)
    with ours, theirs:
        yield ours, theirs


@pytest.mark.parametrize("subject", QUERIES)
def test_rows_are_those_of_postgres(connections, subject):
    types = [oid for (oid,) in connections[0].execute("SELECT oid FROM pg_type")]
    ours, theirs = (
        sorted(connection.execute(QUERIES[subject], {"types": types}), key=repr)
        for connection in connections
    )
    assert theirs
    assert ours == theirs


def test_columns_are_those_of_postgres(connections):
    # Orrery holds these as the types that they are read as.
    stand_ins = {"pg_node_tree": "text", "xid": "oid", "_aclitem": "_text", "anyarray": "_text"}
    stand_ins |= {"varchar": "text", "inet": "text", "pg_lsn": "text", "name": "text"}
    sql = """SELECT nspname, relname, relkind, CASE relkind WHEN 'r' THEN c.oid END,
               array_agg(attname ORDER BY attnum), array_agg(b.typname ORDER BY attnum)
             FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
             JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 JOIN pg_type t ON t.oid = atttypid
             JOIN pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
             WHERE nspname IN ('pg_catalog', 'information_schema') GROUP BY 1, 2, 3, 4"""
    ours, theirs = (
        {
            table: (schema, kind, oid, names, [stand_ins.get(name, name) for name in types])
            for schema, table, kind, oid, names, types in connection.execute(sql)
        }
        for connection in connections
    )
    for added in ours["check_constraints"][3:]:
        del added[-2:]
    assert len(ours) > 100
    assert ours == {table: theirs[table] for table in ours}
    for table, (schema, *_) in ours.items():
        connections[0].execute(f"SELECT * FROM {schema}.{table}")


def test_oids_outlast_restarts_renames_and_their_neighbours(daemon):
    tables = ["namespace", "class", "type", "constraint", "attrdef", "enum", "rewrite"]
    sql = " UNION ALL ".join(f"SELECT oid FROM pg_{table} WHERE oid >= 16384" for table in tables)
    daemon.execute("CREATE TABLE older (n integer PRIMARY KEY DEFAULT 1)")
    older = set(daemon.query(sql))
    daemon.execute(DEFINITIONS)
    listed = daemon.query(sql)
    assert len(listed) == len(set(listed)) > 30
    daemon.execute("""
        DROP TABLE older; ALTER SCHEMA "Crm" RENAME TO crm2; ALTER TABLE sale RENAME TO deal;
        ALTER TABLE deal SET SCHEMA crm2; ALTER TABLE crm2.deal RENAME units TO pieces;
        ALTER TABLE crm2.deal RENAME CONSTRAINT capped TO limited; ALTER VIEW placed RENAME TO put;
        ALTER TYPE mood RENAME TO humour; ALTER TABLE office RENAME number TO n; TRUNCATE every_type
    """)
    daemon.restart()
    assert set(daemon.query(sql)) == set(listed) - older
    check = daemon.query("SELECT oid FROM pg_constraint WHERE conname = 'limited'")
    daemon.execute("ALTER TABLE crm2.deal DROP CONSTRAINT sale_units_check, DROP paid")
    assert daemon.query("SELECT oid FROM pg_constraint WHERE conname = 'limited'") == check
