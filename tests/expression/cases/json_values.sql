to_json(i), to_json(big), to_json(n), to_json(w), to_json(f), to_json(r), to_json(a), to_json(s), to_json(d), to_json(t), to_json(z)
to_jsonb(i), to_jsonb(big), to_jsonb(n), to_jsonb(w), to_jsonb(f), to_jsonb(r), to_jsonb(a), to_jsonb(s), to_jsonb(d), to_jsonb(t), to_jsonb(z)
jsonb_build_array('NaN'::float8, '-Infinity'::real, 'infinity'::date, '-infinity'::timestamptz, t::time, z - t, s::char(3), '\x00ff'::bytea, d::timestamptz)
json_build_object(coalesce(f, 0), 1, coalesce(z, 'epoch'), 2, coalesce(d, 'epoch'), 3), jsonb_build_object(coalesce(f, 0), 1, coalesce(t, 'epoch'), 2, coalesce(a, false), 3)
