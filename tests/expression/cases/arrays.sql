ARRAY[i, j, NULL], ARRAY[big, 1], ARRAY[s, p, 'NULL', 'a b'], ARRAY[a, b], ARRAY[d, t], ARRAY[z], ARRAY[n], ARRAY[t - d], ARRAY[r], ARRAY[NULL], ARRAY[(j / 2.0)::float8]
ARRAY[]::integer[], ARRAY['1', i]::bigint[], ARRAY[i, s]::text[], ARRAY[s, 'xy']::char(3)[], ARRAY[s]::varchar(2)[], ARRAY[f]::numeric(20,1)[], ARRAY[j, i]::text, ARRAY[j]::float8[], ARRAY[]::numeric[]
(ARRAY[10, 20, 30])[j], (ARRAY[s, p, NULL])[id % 5], (ARRAY[i, id])[1.6], (ARRAY[i, id])['1'], (ARRAY[i])[NULL], (NULL::integer[])[id], (ARRAY[d, d + 1])[2] - d
(ARRAY[1, 2, 3, 4, id])[j:4], (ARRAY[s, p, s])[:j], (ARRAY[s, p, s])[j:], (ARRAY[i, j])[:], (ARRAY[i, j])[2:1], ((ARRAY[i, j, id])[2:3])[2], (ARRAY[i, j])[i:i]
cardinality(string_to_array(s, ' ')), array_length(string_to_array(s, ' '), 1), array_length(ARRAY[i], j), array_lower(string_to_array(s, 'c'), 1), array_upper(string_to_array(s, 'c'), 1), array_ndims(string_to_array(s, ',')), array_dims(string_to_array(s, ','))
ARRAY[i] || j, id || ARRAY[big], ARRAY[s] || ARRAY[p], s || ARRAY[p], ARRAY[s] || '{x,NULL}', '{1}' || ARRAY[j], ARRAY[i] || NULL, string_to_array(s, ',') || string_to_array(p, '%'), string_to_array(s, ',') || p, s || p
array_append(ARRAY[i], j), array_append(NULL, s), array_append(ARRAY[s], NULL), array_append('{1}', j), array_prepend(d, ARRAY[t]), array_prepend('x', string_to_array(s, 'l')), array_cat(ARRAY[j], ARRAY[big]), array_cat(NULL, ARRAY[s])
array_remove(ARRAY[i, j, 3, NULL], j), array_remove(string_to_array(s, ','), ''), array_remove(ARRAY[s, p], NULL), array_replace(ARRAY[i, j, NULL], NULL, id), array_replace(ARRAY[s, 'x'], 'x', p), array_remove(ARRAY[f, -f], 0)
array_position(ARRAY[3, NULL, 1, 3], j), array_position(ARRAY[j, 1, j], j, id % 5 - 1), array_position(string_to_array(s, ','), 'c'), array_positions(ARRAY[i, j, 3], 3), array_positions(string_to_array(s, NULL), 'l'), array_position(ARRAY[interval '1 day', '2 days'], j * interval '24 hours')
array_fill(s, ARRAY[id % 3]), array_fill(j, '{2}', '{1}'), array_fill(i, '{}'), trim_array(ARRAY[i, j, id], id % 4), trim_array(string_to_array(s, ','), 0)
j = ANY ('{1,3,NULL}'), j = ANY ('{1,3}'::bigint[]), j <> ALL ('{1,3}'), j <> ALL ('{1,NULL}'), j = ANY ('{}'), j <> ALL ('{}'), j = ANY (NULL::integer[]), j = ALL ('{3,3}'), j <> ANY ('{3,4}'), j > ALL ('{1,2}'), j <= ANY ('{1,NULL}'), j = ANY (NULL)
n = ANY ('{0.5,2.5004,100}'), n = ANY ('{3,100}'::integer[]), j = ANY ('{2.5,3}'::numeric[]), f = ANY ('{0.5,-0}'), r = ANY ('{0.1,2.5}'), r = ANY ('{0.1,2.5}'::numeric[]), d = ANY ('{2024-02-29,1970-01-01 01:00}'::timestamp[]), t - d = ANY ('{00:00,24:00}'), j / 2.0 = ANY ('{0.5,1}')
id = ANY (ARRAY[i, j] || 5), big = ANY (ARRAY[i] || j), id <> ALL (ARRAY[i] || j), j < ALL (ARRAY[i] || id), 'b' = ANY (string_to_array(s, ',')), p = ANY (string_to_array(s, ' ')), '3' >= ANY (ARRAY[i] || j), f = ANY (ARRAY[r] || r), n = ANY (ARRAY[w] || j), NULL = ANY (string_to_array(s, ','))
s LIKE ANY ('{h%,%c}'), s ILIKE ANY (ARRAY[p] || 'O%'::text), s NOT LIKE ALL ('{h%,%c}'), s ~ ANY ('{^a,d$,NULL}'), 'hello' LIKE ANY (string_to_array(p, '_l')), s::char(5) = ANY ('{"x  ",hello}')
ARRAY[i, j] @> ARRAY[3], ARRAY[i, j] @> '{}', ARRAY[i, j] <@ '{0,1,2,3,NULL}', ARRAY[i, j] && '{7,NULL}', '{a,c}' <@ string_to_array(s, ','), string_to_array(s, NULL) @> string_to_array('ollehhello world', NULL), string_to_array(s, NULL) && string_to_array(p, NULL), ARRAY[j * interval '1 day'] && '{48:00}', ARRAY[f] @> '{-0}'
ARRAY[i, j] < ARRAY[1, 2], ARRAY[s] = '{x}', string_to_array(s, ',') > '{a,b}', greatest(ARRAY[i], ARRAY[id]), coalesce(string_to_array(s, ' '), '{}'), ARRAY[j] IN ('{1}', '{2}'), CASE WHEN b THEN ARRAY[i] ELSE '{}' END
string_to_array(s, ','), string_to_array(s, ''), string_to_array(s, NULL), string_to_array(s, 'bc', 'a'), string_to_array(s, ',', ''), string_to_array(s, '', 'x'), string_to_array(s, NULL, 'l'), string_to_array(p, left(p, 1))
array_to_string(ARRAY[i, NULL, j], ', '), array_to_string(ARRAY[s, p], p, '*'), array_to_string(ARRAY[a, b], '', NULL), array_to_string(ARRAY[d, t], '|'), array_to_string(string_to_array(s, ' '), '-'), array_to_string(ARRAY[s]::char(3)[], '|'), concat(ARRAY[a], '!'), concat_ws('-', VARIADIC ARRAY[i, j])
regexp_match(s, 'l+'), regexp_match(s, '([a-z]+) (x)?([a-z]+)'), regexp_match(s, '(L)(.)', 'i'), regexp_match(s, ''), regexp_match(s, '(.)(.)(.)(.)(.)(.)(.)(.)(.)(.)(.)'), regexp_match('hello', left(s, 1))
regexp_split_to_array(s, '\s+'), regexp_split_to_array(s, ''), regexp_split_to_array(s, ',*'), regexp_split_to_array(s, 'L', 'i'), regexp_split_to_array(s, 'c$')
(SELECT string_agg(m::text, '' ORDER BY k) FROM regexp_matches(s, '([a-z])(l)?', 'g') WITH ORDINALITY u (m, k)), (SELECT count(*) FROM regexp_matches(s, 'b*', 'g')), (SELECT regexp_matches(s, 'l')), ARRAY(SELECT regexp_split_to_table(s, ' +')), ARRAY(SELECT string_to_table(s, ',', ''))
ARRAY(SELECT x FROM unnest(ARRAY[i, j, id]) x ORDER BY x DESC), ARRAY(SELECT o.s FROM v o WHERE o.id < v.id ORDER BY o.j, o.id LIMIT 2), ARRAY(SELECT o.id FROM v o WHERE o.a = v.a ORDER BY -o.id), ARRAY(SELECT DISTINCT o.b FROM v o ORDER BY 1), ARRAY(SELECT generate_series(1, j)), ARRAY(SELECT generate_subscripts(string_to_array(s, ','), 1, b))
parse_ident('Sales."Order ""Lines""" . x$1'), parse_ident('a.b(c)', false), width_bucket(j, ARRAY[1, 3, 3, 10]), width_bucket(d, '{1970-01-01,2020-01-01}'::date[]), width_bucket(f, '{0,3,NaN}'::float8[]), width_bucket(n, ARRAY[0, 3]), width_bucket(j, '{}'::integer[])
ARRAY['{"a": 1.0}'::jsonb, '[]'] @> ARRAY['{"a": 1.00}'::jsonb], array_remove(ARRAY['1.0'::jsonb, '2.50'], '1'), id::text::jsonb = ANY ('{1.0,2}'), (ARRAY['\x0001'::bytea, '\xfe'])[j], array_position(ARRAY['12:00'::time, t::time], '00:00')
ARRAY[] -- fails: needs a type
ARRAY[i, s] -- fails: cannot be matched
i[1] -- fails: cannot be subscripted
(ARRAY[i])[s] -- fails: must be an integer
i = ANY (j) -- fails: take an array or a subquery
i = ANY (ARRAY[s] || s) -- fails: integer = text does not exist
i + ANY ('{1}') -- fails: must be boolean
ARRAY[i] || s -- fails: cannot match the types
ARRAY[i] || 'x' -- fails: {a,b
ARRAY[i] @> ARRAY[s] -- fails: cannot match the types
array_append(i, i) -- fails: needs an array
trim_array(ARRAY[i], 2) -- fails: between 0 and 1
array_fill(i, ARRAY[-1]) -- fails: cannot be negative
array_fill(i, ARRAY[2000000000]) -- fails: the limit is 16 MiB
array_position(ARRAY[i], 1, NULL) -- fails: cannot be NULL
width_bucket(id, ARRAY[1, NULL]) -- fails: cannot hold NULL
parse_ident('a..b') -- fails: not a valid identifier
regexp_match(s, 'a', 'g') -- fails: not supported here
