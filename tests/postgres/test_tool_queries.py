"""Queries of the kinds that BI tools send get PostgreSQL's types and rows."""

import psycopg
import pytest

OURS = "('public', 'Crm')"

QUERIES = {
    "object names compare as numbers": """SELECT 'sale'::regclass = 'public.SALE'::regclass,
        'pg_class'::regclass = 1259, 'pg_type'::regclass < 'pg_attribute'::regclass,
        'int4'::regtype IN (23, 25), 'pg_class'::regclass = ANY ('{1259}'::oid[]),
        1259 = ANY ('{pg_class,sale}'::regclass[]), 'pg_class'::regclass::oid = '1259'""",
    "object names are shown as names": """SELECT 1259::regclass, '1259'::regclass, 0::regclass,
        '-'::regtype::oid, 7::regclass, 'pg_class'::regclass::bigint, 23::regclass::oid,
        'int4'::regtype || '!', concat(25::regtype), format('%s', '"Crm"."Customer"'::regclass),
        to_json('sale'::regclass), ARRAY[23, 1007]::regtype[], '{int4,"text"}'::regtype[]::oid[],
        coalesce(NULL, 'sale'::regclass), coalesce(23::regtype, 0::oid), 'array_in'::regproc,
        coalesce(0::oid, 23::regtype), CASE WHEN false THEN 0 ELSE 23::regtype END""",
    "a search for a name gives NULL": """SELECT to_regclass('nothing'), to_regclass('office'),
        to_regtype('hstore'), to_regnamespace('"Crm"'), to_regproc('array_in'),
        CASE WHEN to_regclass('nothing') IS NOT NULL THEN 'nothing'::text::regclass END""",
    "object names group and sort": """SELECT atttypid::regtype, count(*) FROM pg_attribute
        WHERE attrelid = 'sale'::regclass AND attnum > 0 GROUP BY 1 ORDER BY 1""",
    "functions that are no triggers": """SELECT coalesce(proallargtypes::regtype[],
          proargtypes::regtype[]) IS NOT NULL, current_setting('block_size')
        FROM pg_proc WHERE proname = 'int4in' AND prorettype::regtype <> 'trigger'::regtype""",
    "labels": """SELECT count("session_user") + count("user") + count("current_role")
        FROM (SELECT session_user, user, current_role) names""",
    "vectors": "SELECT '2 1'::int2vector, '23 25'::oidvector, '2 1'::int2vector::int2[]",
    "the columns of keys, from records": f"""SELECT relname, attname, (pair).n, pair::text FROM (
        SELECT relname, indrelid, information_schema._pg_expandarray(indkey) AS pair
        FROM pg_index JOIN pg_class c ON c.oid = indexrelid
        JOIN pg_namespace n ON n.oid = relnamespace
        WHERE indisprimary AND nspname IN {OURS}) k
        JOIN pg_attribute ON attrelid = indrelid AND attnum = (k.pair).x ORDER BY 1, 3""",
    "the columns of keys, from subscripts": """SELECT conname, attname, place FROM (
        SELECT *, generate_series(array_lower(conkey, 1), array_upper(conkey, 1)) AS place
        FROM pg_constraint WHERE contype = 'f'::char) k
        JOIN pg_attribute ON attrelid = confrelid AND attnum = confkey[place] ORDER BY 1, 3""",
    "digits, from whole rows": """SELECT attname, information_schema._pg_numeric_scale(
          information_schema._pg_truetypid(a.*, t.*), information_schema._pg_truetypmod(a, t))
        FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid
        WHERE attrelid = 'every_type'::regclass AND attnum > 0 ORDER BY attnum""",
    "comments, by a written name": f"""SELECT column_name, col_description(
          format('%I.%I', table_schema, table_name)::regclass::oid, ordinal_position)
        FROM information_schema.columns WHERE table_schema IN {OURS} ORDER BY 1, 2""",
    "tables on the search path": """SELECT quote_ident(table_name) FROM information_schema.tables
        WHERE table_schema IN (SELECT trim(path[i])
          FROM string_to_array(current_setting('search_path'), ',') path,
          generate_subscripts(path, 1) i) ORDER BY 1""",
}


def answer(dsn, sql):
    with psycopg.connect(dsn) as connection:
        result = connection.execute(sql).pgresult
    columns = range(result.nfields)
    return (
        [result.ftype(column) for column in columns],
        [[result.get_value(row, column) for column in columns] for row in range(result.ntuples)],
    )


@pytest.mark.parametrize("name", QUERIES)
def test_answers(catalog_twins, name):
    actual, expected = (answer(dsn, QUERIES[name]) for dsn in catalog_twins.dsns)
    assert actual == expected


@pytest.mark.parametrize(
    ("value", "error"),
    [
        ("'nothing'::regclass", psycopg.errors.UndefinedTable),
        ("'nothing'::text::regclass", psycopg.errors.UndefinedTable),
        ("'nothing'::regnamespace", psycopg.errors.InvalidSchemaName),
        ("'sale'::regclass + 1", psycopg.errors.UndefinedFunction),
    ],
)
def test_errors(catalog_twins, value, error):
    for dsn in catalog_twins.dsns:
        with pytest.raises(error):
            answer(dsn, f"SELECT {value}")
