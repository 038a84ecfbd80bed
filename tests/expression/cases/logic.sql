a AND b, a OR b, NOT a, NOT (a AND b), a AND NULL, a OR NULL, a = b, a < b, a = 't'
a IS TRUE, a IS NOT TRUE, a IS FALSE, a IS NOT FALSE, a IS UNKNOWN, i IS NULL, s IS NOT NULL, NULL IS NULL
i = j, i < j, i <= big, big > n, n >= w, n <> f, f = r, r = n, s < p, d < t, t >= z, d = z
i < 2.5, i <= 2.5, i > 2.5, i >= -16.5, i = 2.5, i <> 2.5, i = 3.0, 2.5 > i, i < 1e30, j > -100000, i = 3000000000
n < 0.0051, n = 0.0050, n > '0.0049', n = 3, n >= 19.9951, w > 0.99995, w = 42, n < 1e20
n::numeric(38,9) < 1e30, -1e30 >= n::numeric(38,9), j = 40000, j <> -40000, j < 32767.6, 1e37 > big
big = 9007199254740992::float8, big > 9007199254740992::float8, i < 2.5::float8, n <= 0.005::float8
r = 0.1, r = '0.1', r > 0.1, r = 0.1::real, r IN (0.1, 2.5), f = 0.5, f > 3, r = 16777217
d = timestamp '2024-02-29', d < timestamp '2024-02-29 00:00:01', d >= timestamp '2021-01-03 12:00', t > date '2022-03-27'
t >= timestamptz '2022-11-06 05:30:00+00', t < timestamptz '2022-03-13 07:15+00', d <= timestamptz '2018-11-04 03:00+00', z > '2022-11-06 01:30'
d < 'infinity', t > '-infinity', d < timestamp 'infinity', s >= 'h', s = 'x'::varchar(5), s <> ''
i = NULL, i IS DISTINCT FROM j, i IS NOT DISTINCT FROM big, j IS DISTINCT FROM NULL, n IS DISTINCT FROM 3, s IS DISTINCT FROM 'x'
i BETWEEN 0 AND 42, i NOT BETWEEN j AND 42, n BETWEEN SYMMETRIC 3 AND -1, d BETWEEN '2000-01-01' AND '2021-01-03'
i IN (1, 42, -17), i NOT IN (1, 42), i IN (1, NULL), i NOT IN (1, NULL), i IN (j, big, 13), i IN (2.5, 3.0), i IN (2.5, 3.5)
i IN (2147483647, 0, 3000000000), big IN (9223372036854775807, -9223372036854775807), n IN (0.5, 3, '19.995', 0.0051), w IN (42, 2.5)
s IN ('x', 'hello', ''), s IN ('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'x'), f IN (0.5, 42, 'NaN'), a IN (true, NULL), 3 IN (i, j)
d IN ('2024-02-29', '1970-01-01'), d IN (timestamp '2024-02-29', timestamp '2001-01-01 01:00'), t - t IN ('0', '1 day')
CASE WHEN a THEN i WHEN b THEN n ELSE w END, CASE WHEN a THEN s END, CASE j WHEN 1 THEN 'one' WHEN 2 THEN 'two' ELSE p END
CASE WHEN i = 0 THEN NULL ELSE 100 / i END, CASE WHEN id > 100 THEN 1 / (id - id) ELSE 0 END, CASE WHEN a THEN d ELSE t END
CASE WHEN i <> 0 THEN CASE WHEN 100 / i > 5 THEN upper(s) ELSE s || '!' END END, CASE WHEN NULL THEN 1 ELSE 2 END
i <> 0 AND 100 / i > 5, i = 0 OR 100 / i > 5, id < 0 AND s::integer > 0, coalesce(id, 1 / (id - id))
coalesce(j, i, -1), coalesce(n, w), coalesce(p, s, 'none'), coalesce(NULL, f), coalesce(a, b), coalesce(z, t, d)
nullif(i, 0), nullif(i, j), nullif(s, ''), nullif(n, 3), nullif(i, NULL), 100 / nullif(i, 0), nullif(3, i)
greatest(i, j), least(i, j, n), greatest(s, p), least(d, t), greatest(NULL, f, 1), least(NULL, NULL), greatest(5, j)
num_nulls(i, j, a), num_nonnulls(s, NULL, 1)
i AND a -- fails: argument of AND must be boolean
s = 1 -- fails: text = integer does not exist
i IN (1, s) -- fails: integer = text does not exist
CASE WHEN a THEN i ELSE s END -- fails: CASE types integer and text cannot be matched
coalesce(i, 'none') -- fails: "none" is not a valid integer
d = '2022-02-30' -- fails: "2022-02-30" is not a valid date
