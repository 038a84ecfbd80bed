"""Queries that list the tables and keys of the schema `$1`, as drivers have none of their own."""

LISTINGS = [
    "SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = $1"
    " ORDER BY 1",
    """SELECT c.oid::regclass::text, c.relname, c.relkind, k.contype, k.conkey, k.confkey,
         pg_get_constraintdef(k.oid)
       FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid
         JOIN pg_namespace n ON n.oid = c.relnamespace
       WHERE n.nspname = $1 ORDER BY c.relname, k.contype""",
]
