json_agg(j ORDER BY id), jsonb_agg(j ORDER BY id DESC), json_agg(b ORDER BY id), jsonb_agg(b ORDER BY b, id), json_agg(path ORDER BY id), jsonb_agg(path ORDER BY id)
json_agg(DISTINCT n), jsonb_agg(DISTINCT k), jsonb_agg(DISTINCT b -> 'nil'), json_agg(DISTINCT n ORDER BY n DESC), json_agg('a'::text), jsonb_agg(NULL::integer)
json_agg(k) FILTER (WHERE id > 99), jsonb_object_agg(k, b) FILTER (WHERE id > 99), jsonb_agg(b) FILTER (WHERE id = 8)
json_object_agg(k, j ORDER BY id) FILTER (WHERE k IS NOT NULL), jsonb_object_agg(k, j ORDER BY id) FILTER (WHERE k IS NOT NULL), json_object_agg(id, path ORDER BY id), jsonb_object_agg(id > 3, n ORDER BY id)
json_object_agg(DISTINCT id % 2, n), jsonb_object_agg(DISTINCT id % 2, n)
json_agg(documents ORDER BY id), jsonb_agg(documents.* ORDER BY id), json_agg(ROW(id, k) ORDER BY id), json_agg(row_to_json(documents) ORDER BY id), json_object_agg(id, (k, n) ORDER BY id)
count(DISTINCT b -> 'n'), count(DISTINCT other), count(j)
jsonb_object_agg(k, b) -- fails: cannot be NULL
json_object_agg(path, 1) FILTER (WHERE id = 1) -- fails: cannot be of type text[]
mode() WITHIN GROUP (ORDER BY jsonb_build_array(CASE id % 3 WHEN 0 THEN '1.0' WHEN 1 THEN '1.00' ELSE '0'::jsonb END)) = '[1]', percentile_disc(0) WITHIN GROUP (ORDER BY CASE id WHEN 5 THEN '[1.0, 0]' ELSE '[1, 1]'::jsonb END)
