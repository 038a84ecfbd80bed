t::time::text, z::time::text, t::time(0)::text, t::time(3)::text, t::timestamp(0), z::timestamptz(2), t::timestamp(0)::timestamptz, (t - d)::time::text
(time '1:02 pm')::text, (time '24:00')::text, (time '040506')::text, (time '04:05:06+02')::text, (time '2020-01-02 03:04:05.6789')::text, '23:59:59.9'::time(0)::text
(t::time + j * interval '7 hours 1 day')::text, (t::time - interval '25 hours')::text, (interval '1 min' + t::time)::text, t::time - z::time, t::time - '12:00', d + t::time, t::time + d, t::time::interval
extract(hour FROM t::time), extract(minute FROM t::time), extract(second FROM t::time), extract(epoch FROM t::time), date_trunc('hour', t::time), make_time(id, 2, 3.5)::text, t::time < '02:30'
timestamp(0) '1999-12-31 23:59:59.5', timestamp(0) '2000-01-01 00:00:00.5', 'infinity'::timestamp(2)::text, t::timestamp(1) = t, t::timestamp(0) + interval '0.25 sec', coalesce(t::timestamp(0), t), localtimestamp(0) = localtimestamp::timestamp(0)
md5(s)::uuid::text, '{A0EEBC99-9C0B4EF8-BB6D6BB9-BD380A11}'::uuid::text, md5(s)::uuid < md5(p)::uuid, gen_random_uuid() = gen_random_uuid(), substr(gen_random_uuid()::text, 15, 1)
convert_to(s, 'UTF8')::text, length(convert_to(s, 'UTF8')), convert_from(convert_to(s, 'utf8'), 'UTF8'), 'a\\b\001'::bytea::text, '\x DE ad'::bytea::text, (convert_to(s, 'UTF8') || '\x00')::text
encode(convert_to(s, 'UTF8'), 'hex'), encode(convert_to(repeat(s, 19), 'UTF8'), 'base64'), encode(convert_to(s, 'UTF8'), 'escape'), decode(encode(convert_to(repeat(s, 19), 'UTF8'), 'base64'), 'base64')::text, decode('0aFF', 'hex')::text
sha224(convert_to(s, 'UTF8'))::text, sha256('')::text, sha384('a')::text, sha512('a')::text, md5(convert_to(s, 'UTF8')), bit_length('\x0102'::bytea)
substring('\x00010203'::bytea FROM j FOR 2)::text, substr('\x00010203'::bytea, j)::text, position('\x02'::bytea IN '\x000102'::bytea), get_byte('\x00ff'::bytea, 1), set_byte('\x00ff'::bytea, 0, 257)::text
s::char(5), s::char, s::char(5)::text, length(s::char(5)), octet_length(s::char(5)), s::char(5) || '|', concat(s::char(5), '|'), upper(s::char(5)), i::char(12), s::char(5)::char(2), s::char(5)::varchar(3)
s::char(12) = s, s::char(12) = s::varchar(20), s::char(12) = s::char(20), s::char(5) = 'hello  ', s::char(5) IN ('hello ', '  pad'), s::char(5) < 'hello ', coalesce(s::char(3), 'x')::text
s::char(14) LIKE 'hello world', s::char(14) LIKE '% ', s::char(14) ILIKE 'HELLO%', s::char(14) ~ 'd$', s::char(14) NOT LIKE '%d', replace(s::char(14), ' ', '_')
interval '5:30.5', interval '-1 day 5:06.25', interval '5:30', interval '1:2:3.5', interval '1-2 3 4:05:06'
nullif(s::char(12), (s || ' ')::varchar(20)), nullif((s || ' ')::varchar(20), s::char(12)), nullif(s::char(12), 'x'::char(2)), nullif((s || ' ')::varchar(20), 'x'::char(2))
SELECT string_agg(s::char(12), ','::char(2) ORDER BY id), string_agg(DISTINCT s::char(3), ','), sum(t::time)::text, avg(t::time)::text, (percentile_cont(0.5) WITHIN GROUP (ORDER BY t::time))::text FROM v
