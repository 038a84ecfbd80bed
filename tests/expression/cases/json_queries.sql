SELECT to_json(d), to_jsonb(d), row_to_json(d), row_to_json(d, true), to_jsonb(d.*), json_build_object('row', d), jsonb_build_array(d, d) FROM documents d ORDER BY id
SELECT row_to_json(ROW(id, k, ROW(n, NULL::text), d)), to_jsonb((id, j)), to_json(ROW(d.*, 1)), to_json(ROW()), row_to_json(d, NULL) FROM documents d ORDER BY id
SELECT to_jsonb(k), (SELECT to_jsonb(d)), (SELECT json_agg(o ORDER BY o.id) FROM (SELECT id, k FROM documents WHERE n = d.n) o) FROM documents d, (VALUES (1)) k(one) ORDER BY id
SELECT d.id, to_jsonb(o), row_to_json(o) FROM documents d LEFT JOIN (SELECT k, n FROM documents WHERE id > 9) o ON o.n IS NOT DISTINCT FROM d.n ORDER BY d.id
SELECT d.id, json_agg(o ORDER BY o.id), jsonb_agg(o ORDER BY o.id) FILTER (WHERE o.id > 0) FROM documents d LEFT JOIN written o ON o.n = d.id GROUP BY d.id ORDER BY d.id
SELECT to_jsonb(x), to_jsonb(y), to_jsonb(z) FROM (VALUES (1), (NULL)) x(a) FULL JOIN (VALUES (1), (2)) y(a) ON x.a = y.a RIGHT JOIN (VALUES (1), (2), (3)) z(a) ON z.a = y.a ORDER BY z.a
SELECT to_jsonb(q) FROM (SELECT o.k FROM documents d LEFT JOIN documents o ON o.id = d.id + 9) q ORDER BY k
SELECT json_agg(q), jsonb_agg(id) FROM (SELECT id, k FROM documents ORDER BY k, id DESC) q
SELECT json_agg(k) OVER (ORDER BY id), jsonb_agg(b) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING), jsonb_object_agg(id, n) OVER (PARTITION BY n), json_agg(d) OVER (ORDER BY id ROWS 1 PRECEDING) FROM documents d ORDER BY id
SELECT b -> 'o' ->> 'deep', count(*) FROM documents GROUP BY b -> 'o' ORDER BY 1, 2
SELECT (SELECT max(id) FROM documents WHERE b ? 'n'), count(*) FROM documents GROUP BY (SELECT max(id) FROM documents WHERE b ? 'n')
SELECT groups ? 'n', value ? 'n', first ? 'n', zone ? 'n', range ? k FROM (SELECT id, k, b AS groups, b AS value, b AS first, b AS zone, b AS range FROM documents) d ORDER BY id
SELECT id FROM documents ORDER BY b, id
SELECT b['plan'], b['tags'][1], b[0], b[-1], b['o']['deep'][1]['z'], b[k], b[n], b[NULL], (b -> 'tags')['0'], b['n'] ? 'a' FROM documents ORDER BY id
SELECT b[1.5] FROM documents -- fails: does not exist
SELECT j['a'] FROM documents -- fails: cannot be subscripted
SELECT e, e.value, e -> 'n', to_jsonb(e) FROM documents, jsonb_array_elements(b) e WHERE id = 3
SELECT id, e.* FROM documents, jsonb_array_elements_text(b || '[]') WITH ORDINALITY e ORDER BY id, ordinality
SELECT id, e.* FROM documents LEFT JOIN json_array_elements(j -> 'tags') WITH ORDINALITY e(tag, place) ON true ORDER BY id, place
SELECT json_array_elements(j), json_array_elements_text(j), jsonb_array_elements(b) FROM documents WHERE id = 3
SELECT json_object_keys(j), jsonb_object_keys(b) FROM documents WHERE id = 2
SELECT x.*, y.* FROM documents, jsonb_each(b) x, jsonb_each_text(b) y WHERE id IN (1, 10) AND x.key = y.key ORDER BY id, x.key
SELECT e.*, to_json(e) FROM documents, json_each(j) e WHERE id = 2
SELECT e.* FROM documents, json_each_text(j) e WHERE id = 1
SELECT * FROM json_array_elements('["\u0000"]')
SELECT * FROM jsonb_each('[]') -- fails: A JSON object is needed here, but the value is a JSON array
SELECT * FROM json_array_elements('1') -- fails: A JSON array is needed here
SELECT r.* FROM documents, jsonb_to_record(b) r(plan text, n numeric(12,1), tags text[], o jsonb, nil json, missing date) WHERE id IN (1, 2, 9, 10, 11) ORDER BY id
SELECT r.* FROM documents, json_to_record(j) r(PLAN json, n float8, tags json, o text, a jsonb) WHERE id IN (1, 2, 9, 10, 11) ORDER BY id
SELECT * FROM jsonb_to_recordset('[{"a": 1, "b": "{x,y}"}, {}, {"a": "2", "b": [null, 3]}]') r(a integer, b text[])
SELECT * FROM json_to_recordset('[{"a": 1, "a": 2}, {"t": "2024-02-29 10:00"}]') r(a integer, t timestamp)
SELECT * FROM jsonb_to_recordset('[1]') r(a integer) -- fails: A JSON object is needed here
SELECT * FROM jsonb_to_record('{"a": 1.5}') r(a integer) -- fails: "1.5" is not a valid integer
SELECT * FROM jsonb_to_record('{}') -- fails: must list their columns
SELECT array_to_json(array_agg(q ORDER BY id), true), to_jsonb(array_agg(q.* ORDER BY id)), to_json(ARRAY[ROW(1, 2), NULL]) FROM (SELECT id, j FROM documents) q
SELECT jsonb_set('{}', '{a}', '1', create_if_missing => false), jsonb_insert('[1]', '{0}', '2', insert_after => true), jsonb_extract_path('{"a": [1]}', VARIADIC ARRAY['a', '0'])
