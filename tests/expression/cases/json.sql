j, b, j::text, b::json, json_typeof(j), jsonb_typeof(b), jsonb_pretty(b), json_strip_nulls(j), jsonb_strip_nulls(b)
b -> 'plan', b ->> 'plan', b -> 'nil', b ->> 'nil', b ->> 'n', b ->> 'tags', b -> '', b -> '0', b -> 'a', b -> NULL::text
j -> 'plan', j ->> 'plan', j -> 'nil', j ->> 'nil', j ->> 'n', j ->> 'tags', j -> '', j -> '0', j -> 'a'
b -> 0, b ->> 0, b -> -1, b ->> 1, b -> 99, b -> -99, b -> 2 -> 1 ->> 0, b -> 'plan' -> 0, b -> 'o' -> 'deep' -> -1 ->> 'z'
j -> 0, j ->> 0, j -> -1, j ->> 1, j -> 99, j -> -99, j -> 2 -> 1 ->> 0, j -> 'plan' -> 0, j ->> 5
b -> k, b ->> k, b -> n, b ->> n, b #> path, b #>> path, j -> k, j ->> k, j -> n, j ->> n, j #> path, j #>> path
b #> '{}', b #>> '{}', b #> '{0}', b #>> '{tags,-1}', b #> '{a,x}', b #> '{a,NULL}', b #> '{+1}', b #> '{1x}', b #> '{00}', b #> '{""}'
j #> '{}', j #>> '{}', j #> '{0}', j #>> '{tags,-1}', j #> '{a,x}', j #> '{a,NULL}', j #> '{3,n}', '{"a": 1}'::json -> k
jsonb_extract_path(b, 'o', 'deep'), jsonb_extract_path_text(b, k), jsonb_extract_path(b, '3', NULL), json_extract_path(j, 'o', 'deep'), json_extract_path_text(j, 'tags', n::text)
(b -> 'n')::integer, (b -> 'n')::numeric, (b -> 'n')::numeric(12,1), (b -> 'n')::double precision, (b -> 'n')::real, (b #> '{o,deep,1,z}')::boolean
'2.5'::jsonb::smallint, '-2.5'::jsonb::bigint, '1e18'::jsonb::bigint, '1e-400'::jsonb::integer, '1e300'::jsonb::double precision
(b -> 'plan')::integer -- fails: Cannot cast a jsonb string to integer
(b -> 'nil')::boolean -- fails: Cannot cast a jsonb null to boolean
(b -> 'n')::smallint -- fails: 123456789 is out of range for smallint
'{"a": "\u0000"}'::json -> 'b' -- fails: \u0000
b @> other, b <@ other, other @> b, b @> b, b @> '{}', b @> '[]', b @> '"x"', b @> '["x", "x"]', b @> '{"tags": "x"}', b @> '{"tags": ["y"]}', b @> '[2]', b @> '[[2]]', '{"n": 1.500}' <@ b
b @> '[1, 1.0, "x", null, false, 100, 1, 1, 1, {}]', b @> '[1, 1, 1, 1, 1, 1, 1, 1, 1, 2]', b @> '{"o": {"deep": [{}]}}', b @> '{"nil": null, "zzzzz": 1}', b @> '{"o": []}'
b ? 'plan', b ? k, b ? 'x', b ? '1', b?'', b ?| '{x,bb}', b ?& '{plan,n}', b ?| '{}', b ?& '{}', b ?& '{n,NULL}', b ?| path, b ?& path, jsonb_exists(b, 'o')
b ?| '{a,b,c,d,e,f,g,h,i,x}', b ?& '{n,n,n,n,n,n,n,n,plan}', CASE WHEN id > 1 THEN b END ? 'n', (b) ? 'n', b::jsonb ? 'n'
b || other, other || b, b || '{"n": 2, "z": []}', b || '[]', b || '{}', '0' || b, b || k, b::text || 'x'
jsonb_array_length(b -> 'tags'), json_array_length(j -> 'tags'), jsonb_array_length('[]'), json_array_length(' [ [1, 2], {"a": 3} ] ')
jsonb_array_length(b) -- fails: this is a JSON object
json_array_length('1') -- fails: this is a JSON number
(b || '{}') - 'plan', (b || '{}') - k, (b || '{}') - '{x,n,NULL}'::text[], (b || '{}') - path, (b || '[]') - 0, (b || '[]') - n, (b || '[]') - -2
b - 'x' -- fails: A JSON string has no parts to delete
b - 0 -- fails: deleted by its key
(b || '[]') #- '{0,tags,1}', (b || '[]') #- '{-1}', (b || '[]') #- '{}', (b || '[]') #- '{9}', (b || '[]') #- '{0,o,deep,-1,z}', '[]'::jsonb #- '{a}'
jsonb_set(b || '[]', '{0,n}', other), jsonb_set(b || '[]', '{0,new}', '[]'), jsonb_set(b || '[]', '{0,new}', '1', false), jsonb_set(b || '[]', '{}', '1')
jsonb_set(b || '[]', '{99}', '1'), jsonb_set(b || '[]', '{-99}', '1'), jsonb_set(b || '[]', '{-1}', '1', false), jsonb_set(b || '[]', '{99,a}', '1'), jsonb_set('{}', '{a}', b)
jsonb_set('[1]', '{a}', b) -- fails: "a" is no integer
jsonb_set('{"a": 1}', '{a,NULL}', b) -- fails: Step 2 of the path is NULL
jsonb_set('1', '{a}', b) -- fails: A JSON number has no parts to set
jsonb_insert(b || '[]', '{0}', other), jsonb_insert(b || '[]', '{-1}', '9', true), jsonb_insert(b || '[]', '{99}', '9'), jsonb_insert(b || '[]', '{-99}', '9', true), jsonb_insert(b || '[]', '{0,new}', '9')
jsonb_insert('{"a": 1}', '{a}', b) -- fails: exists already
jsonb_set_lax('{"a": 1}', '{a}', b), jsonb_set_lax('{"a": 1}', '{a}', b, true, 'delete_key'), jsonb_set_lax('{"a": 1}', '{c}', b, false, 'return_target'), jsonb_set_lax(b || '[]', '{0}', NULL)
jsonb_set_lax('{}', '{a}', b, true, 'raise_exception') -- fails: is NULL
jsonb_set_lax('{}', '{a}', b, true, 'other') -- fails: treats a NULL by
to_json(j), to_json(b), to_jsonb(j), to_jsonb(b), to_json(path), to_jsonb(path), array_to_json(path), array_to_json(path, true)
json_build_array(j, b, k, n, path, NULL, 'a'), jsonb_build_array(j, b, k, n, path, NULL, 'a'), json_build_array(), jsonb_build_array(), json_build_object(), jsonb_build_object()
json_build_object('j', j, id, b, 'j', k, true, path), jsonb_build_object('j', j, id, b, 'j', k, true, path)
jsonb_build_object(k, 1) -- fails: cannot be NULL
json_build_object(b, 1) -- fails: cannot be of type jsonb
jsonb_build_object('a', id, 'b') -- fails: even in number
json_object('{a,1,b,NULL,a,"x y"}'), jsonb_object('{a,1,b,NULL,a,"x y"}'), json_object('{}'), jsonb_object('{b,a}', '{1,2}'), json_object('{b,a}', '{1,NULL}')
jsonb_object(path) -- fails: as many values as keys
