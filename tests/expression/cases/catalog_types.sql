id::oid, '4294967295'::oid, (-1)::oid, '-2'::oid, id::oid = '2', id::oid < 3, id::oid IN ('1', '3'), id::oid::integer, id::oid::bigint, id::oid::text, pg_typeof(id::oid)::text
pg_typeof(coalesce(id::oid, 0))::text, pg_typeof(CASE WHEN id > 2 THEN 0 ELSE id::oid END)::text, nullif(id::oid, 2), id::oid = ANY ('{1,4}'), id = ANY ('{1,4}'::oid[]), ARRAY[id, 7]::oid[]
'4294967296'::oid -- fails: out of range for oid
(id + 4294967295)::oid -- fails: out of range for oid
'sales'::oid -- fails: not a valid oid
s::name, s::name = s, s::name || '|', upper(s::name), s::name LIKE 'h%', s::name IN ('hello', ''), length(s::name), s::name::varchar(3), ARRAY[s::name, 'x'], s::name = ANY (ARRAY[p, s]), pg_typeof(s::name)::text
'rx'::"char", ''::"char", id::text::"char" = '1', id::text::"char" IN ('1', '2', ''), CASE id::text::"char" WHEN '1' THEN 'one' END, 'r'::"char"::text || 'x', '{r,vv}'::"char"[], pg_typeof('r'::"char")::text, 'rx'::char
''::int2vector::text, ' 23  25 '::oidvector::text, '3 1 2'::int2vector::text, pg_typeof('1'::int2vector)::text, pg_typeof(('1'::oidvector)[0])::text, '3 1'::int2vector = '3 1', coalesce('3 1'::int2vector, '2')::text
('3 1 2'::int2vector)[id - 2], ('3 1 2'::int2vector)[0:id - 1], ('3 1 2'::int2vector)[:1], ('3 1 2'::int2vector)[1:], id = ANY ('3 1'::int2vector), id <> ALL ('3 1'::oidvector), array_to_string('3 1 2'::int2vector, ',')
array_lower('3 1 2'::int2vector, 1), array_upper('3 1 2'::int2vector, 1), array_length('3 1 2'::int2vector, 1), array_dims('3 1 2'::int2vector), cardinality('3 1'::oidvector), array_position('3 1 2'::int2vector, id::int2), array_positions('3 1 3'::int2vector, 3::int2)
'3 1 2'::int2vector::int2[]::text, ('3 1 2'::int2vector::int2[])[id - 1], array_upper('3 1 2'::int2vector::int2[], 1), '3 1'::int2vector::integer[]::text, '3 1'::int2vector::int2[] @> ARRAY[id::int2], to_json('3 1'::int2vector)::text
'1 x'::int2vector -- fails: not a valid smallint
id::information_schema.cardinal_number, s::information_schema.sql_identifier, s::information_schema.character_data, s::pg_catalog.name, id::pg_catalog.oid, 'r'::pg_catalog."char"
s OPERATOR(pg_catalog.~) '^h' COLLATE pg_catalog.default, s COLLATE "default" < 'i', s COLLATE "C" = p, id OPERATOR(pg_catalog.=) ANY (ARRAY[1, 2]), pg_catalog.length(s)
quote_ident(s), quote_ident('name'), quote_ident('time'), quote_ident('left'), quote_ident('user'), quote_ident('Sales'), quote_ident('a"b'), quote_ident('1a'), quote_ident('_a1'), quote_ident('a$')
quote_literal(s), quote_literal('it''s'), quote_literal('a\b'), quote_literal(i), quote_literal(id > 1), quote_nullable(s), quote_nullable(NULL), quote_nullable(d)
format('%I.%I', 'public', coalesce(s, 'x')), format('%L, %L', s, i), format('%2$I|%1$-8L|', 'a', 'order'), format('%L', true)
format('%I', NULL) -- fails: NULL as a name
pg_size_pretty(10238::bigint + id), pg_size_pretty(-10238::bigint - id), pg_size_pretty(10485245::bigint + id), pg_size_pretty((1::bigint << (id * 7 % 62)) + 511), pg_size_pretty(9223372036854775807), pg_size_pretty(0::bigint)
pg_encoding_to_char(6), pg_client_encoding(), getdatabaseencoding(), pg_is_in_recovery()
