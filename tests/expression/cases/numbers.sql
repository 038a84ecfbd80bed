i::bigint + j, i::bigint - j, i::bigint * j, i / j, i % j, -i, +i, big / j, big % j, mod(i, j)
n + i, n - 0.0005, 1 - n, n * n, n * i, n * 1.5, -n, n % 2, n % 0.7, w + n, w - big, w * 2, w % j
n / j, w / 7, 1 / 3.0, f + i, f * n, f / j, -f, r + r, r * r, r * 2, r / 4, f - r
1e3, 1.50, 1.5e-3, 2147483648, 9223372036854775808, 0.1 + 0.2, 7 / 2, -7 / 2, -7 % 2
j + '1', '2.25' * n, f + '1e2'
abs(i), abs(big), abs(n), abs(w), abs(f), abs(r), @ n, sign(i), sign(n), sign(f), sign(w)
round(n), round(n, 1), round(n, 2), round(n, -2), round(n, 5), round(w), round(w, 3), round(w, -30)
round(f), round(i), round(i, -1), round(n, j), round(n / j, 2), round(1.005, 2), round(201 / 200.0, 2)
trunc(n), trunc(n, 1), trunc(n, -1), trunc(f), trunc(w, 2), trunc(n / j, 3)
floor(n), ceil(n), ceiling(w), floor(w), floor(f), ceil(f), floor(i)
sqrt(abs(f)), cbrt(f), |/ abs(n), exp(j), ln(abs(f) + 1), log(abs(n) + 1), log10(1000), log(2, abs(n) + 1)
power(j, 3), power(2, j), n ^ 2, pow(abs(f), 0.5), power(0, 0), pi(), degrees(f), radians(f)
sin(j), cos(j), tan(j), cot(j), asin(1.0 / j), acos(1.0 / j), atan(f), atan2(f, j), sinh(j), cosh(j), tanh(f)
gcd(i, j), gcd(big, 14), lcm(j, 6), lcm(0, j), div(n, 0.3), div(w, j), div(i, j)
i & j, i | j, i # j, ~i, j::bigint << 3, big >> 2
width_bucket(f, 0, 10, 5), width_bucket(n, 100, -100, 8), width_bucket(i, 0, 1000, 10)
random() BETWEEN 0 AND 1
n::integer, n::bigint, f::bigint, r::integer, i::numeric(12,2), n::numeric(12,1), w::numeric(38,10)
f::numeric(25,4), r::numeric(20,6), n::double precision, w::double precision, big::double precision, n::real, f::real
i::text, big::text, n::text, w::text, f::text, r::text, a::text, a::integer, i::boolean
i::text::integer, n::text::numeric(12,3), f::text::double precision, ' 12 '::smallint, 'yes'::boolean, 'of'::boolean
'NaN'::float8 + f, 'Infinity'::float8 * j, 'NaN'::float8 > f, 'NaN'::float8 = 'NaN', f / 'Infinity'::float8
to_char(n, '999G999G990D00'), to_char(n, 'FM999,999,990.00'), to_char(n, '9999.9'), to_char(n, 'FM9999.999')
to_char(i, '999'), to_char(j, '000'), to_char(j, 'FM009'), to_char(j, 'S99'), to_char(j, '99S'), to_char(j, '99MI')
to_char(j, '99PR'), to_char(j, 'SG99'), to_char(j, 'MI99'), to_char(j, 'FM99th'), to_char(j, '"n=" 99 %'), to_char(n, '$9,999.99')
to_char(least(abs(f), 1e9) * sign(i), '999990.99'), to_char(n, '9.999'), to_char(n, 'FM0.09'), to_char(w, '9999999999999999999999999999.99')
i / 0 -- fails: division by zero
n % 0 -- fails: division by zero
f / 0 -- fails: division by zero
n / (j - j) -- fails: division by zero
big + j -- fails: out of range for bigint
big * 2 -- fails: out of range for bigint
-big - 2 -- fails: out of range for bigint
(-big - 1) / -1 -- fails: out of range for bigint
abs(-big - 1) -- fails: out of range for bigint
f * 1e300::float8 -- fails: out of range for double precision
r * 1e38::real -- fails: out of range for real
big::integer -- fails: out of range for integer
i::smallint -- fails: out of range for smallint
n::numeric(11,2) -- fails: out of range for numeric(11,2)
f::integer -- fails: out of range for integer
'NaN'::float8::bigint -- fails: out of range for bigint
s::integer -- fails: is not a valid integer
i + '1.5' -- fails: "1.5" is not a valid integer
i + s -- fails: integer + text does not exist
sqrt(f) -- fails: square root of a negative number
ln(abs(f)) -- fails: logarithm of zero
power(0, -1) -- fails: negative power
power(j, 0.5) -- fails: fractional power
exp(f) -- fails: out of range
asin(f) -- fails: out of range
d::integer -- fails: Cannot cast date to integer
sqrt(s) -- fails: sqrt(text) does not exist
floor(4.35 / 0.01), 0.3 / 0.1 = 3, round(25.00 / 2), round(12345678901234.56 / 1, 2), ceil(0.07 / 0.01), (25.00 / 2)::integer
round(n / j), floor(n / 0.001), trunc(w / j, 4) = trunc(w / j, 4), n / j * j > n - 1, n / 4 = n * 0.25, n / j IN (0.25, 20), -(n / j), abs(n / j), sign(n / j)
1e-30 / 3, 1e30 / 7e-20, 1e-30 * 1e-30, 1e30 * 1e30, (1e60 / 3) / 1e59, n::numeric(38,9) * n::numeric(38,9) * n * n * n * n, w / 1 * w, 1e50 % 7
50::numeric * 3::numeric * (1 - 0.1::numeric) * (1 + 0.2::numeric), n::numeric * j, 1.0000000000001::numeric, (n / j)::numeric(20,2)
coalesce(n / j, 1), greatest(n / j, 0.1, j), nullif(n / 2, 0.25), CASE WHEN a THEN n / j ELSE j END, (n / 4)::text::numeric(20,5), (n / j)::float8
to_char(n / j, '999999990.99'), to_char(25.0 / 2, '99'), to_char(j, 'FM999.'), to_char(n, 'FM999999999.'), to_char(j, '999.'), to_char(n, 'FM999999999.9')
round(sqrt(6.25)), round(2.5 ^ 1), floor(1.1 ^ 2 * 100), div(n / 2, 0.25), (n / 2) % 0.3, width_bucket(0.3 / 0.1, 0, 10, 10)
to_number('12,454.8-', '99G999D9S'), to_number('$1,234.56', 'L9,999.99'), to_number('1234.5', '9,999.999'), to_number('<7.25>', '999.99PR'), to_number(' -0012', 'S9999'), to_number('5.0-', '99.99MI'), to_number('3rd', '9th'), to_number('1', '')
to_number('1.239', '9.99'), to_number('12345', '999'), to_number('ab42', '"xy"99'), to_number('é1 2', 'x9 9'), to_number('.5', 'FM9.99'), to_number('1,000', 'FM9,999'), to_number('+5', 'PL9'), to_number('- 5', 'SG99'), to_number('12-', '9999MI'), to_number('1.5', '999')
to_number(to_char(j * 1234.5, '999,999.99S'), '999,999.99S'), to_number(j::text, CASE WHEN a THEN '9' ELSE '99.9' END)
to_number('none', '999') -- fails: is no number that fits
to_number('1234.5', '99.99') -- fails: is no number that fits
to_char(2e17::float8, '999999999999999999D99'), to_char(1234.5::float8, '9999.9999999999999S'), to_char(1234.567::real, '9999.999'), to_char(0.5::float8, 'FM0.0000000000000000')
