SELECT * FROM pg_get_keywords() ORDER BY word
SELECT string_agg(quote_ident(word), ' ' ORDER BY word) FROM pg_catalog.pg_get_keywords()
SELECT unnest('3 1 2'::int2vector), generate_subscripts('3 1 2'::int2vector, 1), generate_subscripts('3 1'::oidvector, 1, true) ORDER BY 2
SELECT * FROM information_schema._pg_expandarray('3 1 2'::int2vector) ORDER BY n
SELECT id, (information_schema._pg_expandarray(ARRAY[s, p])).x, (information_schema._pg_expandarray(ARRAY[s, p])).n FROM v ORDER BY 1, 3
SELECT id, information_schema._pg_expandarray(ARRAY[coalesce(s, 'a"b\'), NULL]) AS pair FROM v ORDER BY id, (information_schema._pg_expandarray(ARRAY[coalesce(s, 'a"b\'), NULL])).n
SELECT id, (r.keys).n, (keys).x, keys FROM (SELECT id, information_schema._pg_expandarray('3 1 2'::int2vector) AS keys FROM v) r WHERE id = (r.keys).x ORDER BY 1
SELECT (k).x, count(*) FROM (SELECT DISTINCT * FROM (SELECT a, information_schema._pg_expandarray(ARRAY[id % 2, 1]) AS k FROM v) i) o GROUP BY (k).x ORDER BY 1
WITH r AS (SELECT jsonb_each('{"a": true, "b": [1, 2]}') AS e) SELECT e, (e).key, (e).value FROM r ORDER BY 2
SELECT k FROM (SELECT information_schema._pg_expandarray(ARRAY[7, 8]) AS k FROM v) r GROUP BY k ORDER BY 1
SELECT (information_schema._pg_expandarray(ARRAY[1])).y -- fails: has no field "y"
SELECT (lower(s)).x FROM v -- fails: A dot can only follow
SELECT information_schema.lower(s) FROM v -- fails: has no functions
SELECT id::oid, s::name FROM v WHERE id < 3 UNION SELECT 0, 'x' UNION SELECT id, s FROM v ORDER BY 1
SELECT l.id, r.id FROM v l JOIN v r ON l.id::oid = r.id + 1 AND l.s::name <> r.s ORDER BY 1, 2
SELECT min(id::oid), max(s::name), array_agg(id::oid ORDER BY id), string_agg(s::name, ',' ORDER BY id), count(DISTINCT s::name) FROM v
SELECT t, m, information_schema._pg_char_max_length(t, m), information_schema._pg_char_octet_length(t, m), information_schema._pg_numeric_precision(t, m), information_schema._pg_numeric_precision_radix(t, m), information_schema._pg_numeric_scale(t, m), information_schema._pg_datetime_precision(t, m) FROM (SELECT unnest('{16,20,21,23,25,700,701,1042,1043,1082,1083,1114,1184,1186,1700}'::oid[]), -1 UNION VALUES (1042, 9), (1043, 44), (1700, 786438), (1114, 3), (1083, 0)) c (t, m) ORDER BY 1, 2
