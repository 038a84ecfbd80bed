count(*), count(1), count(NULL), count(j), count(DISTINCT a), count(DISTINCT s), count(DISTINCT f), count(DISTINCT w), count(DISTINCT t::date)
sum(i), sum(j), sum(big), sum(n), sum(w), sum(f), sum(t - d), sum(n * i), sum(j) / count(*), sum(DISTINCT j % 3), sum(DISTINCT round(n))
avg(i), avg(big % 1000), avg(n), avg(w), avg(f), avg(r), avg(j * interval '1 mon 1 hour'), avg(DISTINCT j / 4), round(avg(n), 2)
min(i), max(big), min(n), max(w), min(f), max(r), min(s), max(s), min(d), max(t), max(z), min(t - d), max(DISTINCT j), max('x')
max(CASE WHEN id = 3 THEN 'NaN' ELSE f END), min(CASE WHEN id = 3 THEN 'NaN' ELSE f END), sum(CASE WHEN id = 3 THEN 'Infinity' ELSE f END)
count(*) FILTER (WHERE b), sum(i) FILTER (WHERE j > 100), sum(100 / i) FILTER (WHERE i <> 0), count(DISTINCT j % 2) FILTER (WHERE s > 'a')
bool_and(b), bool_or(b), every(id < 12), bool_or(NULL), bit_and(j), bit_or(j), bit_xor(big)
stddev(j), stddev_samp(n), stddev_pop(f), variance(i), var_samp(r), var_pop(w), stddev(DISTINCT j / 4), variance(1000000000 + j), stddev(j) FILTER (WHERE id = 1), var_pop(j) FILTER (WHERE id = 1)
corr(r, j), covar_samp(n, j), covar_pop(n, j), regr_count(i, j), regr_avgx(i, j), regr_avgy(n, j), regr_slope(n, j), regr_intercept(n, j), regr_r2(n, j), regr_sxx(n, j), regr_sxy(n, j), regr_syy(n, j)
corr(1, j), regr_slope(j, 1), regr_r2(1, j)
string_agg(s, ', ' ORDER BY id), string_agg(s, p ORDER BY b DESC, j NULLS FIRST, id), string_agg(DISTINCT left(s, 1), '|'), string_agg(DISTINCT b::text, '' ORDER BY b::text DESC), string_agg(s, NULL ORDER BY s), length(string_agg(s, ';'))
percentile_cont(0.5) WITHIN GROUP (ORDER BY j), percentile_cont(0.9) WITHIN GROUP (ORDER BY n DESC), percentile_cont(0) WITHIN GROUP (ORDER BY f), percentile_cont(1) WITHIN GROUP (ORDER BY r), percentile_cont(0.3) WITHIN GROUP (ORDER BY j * interval '1 day'), percentile_cont(NULL::float8) WITHIN GROUP (ORDER BY j)
percentile_disc(0.5) WITHIN GROUP (ORDER BY s), percentile_disc(0) WITHIN GROUP (ORDER BY d), percentile_disc(0.34) WITHIN GROUP (ORDER BY w DESC), percentile_disc(1) WITHIN GROUP (ORDER BY j) FILTER (WHERE b)
mode() WITHIN GROUP (ORDER BY j % 3), mode() WITHIN GROUP (ORDER BY length(s) DESC), mode() WITHIN GROUP (ORDER BY b)
sum(s) -- fails: sum(text) does not exist
avg(d) -- fails: avg(date) does not exist
string_agg(i, ',') -- fails: does not exist
sum(1e308::float8) -- fails: out of range
percentile_cont(1.5) WITHIN GROUP (ORDER BY j) -- fails: not between 0 and 1
percentile_cont(0.5) -- fails: needs WITHIN GROUP
sum(j) WITHIN GROUP (ORDER BY j) -- fails: cannot have WITHIN GROUP
string_agg(DISTINCT s, ',' ORDER BY id) -- fails: must appear in the argument list
round(avg(j)), round(avg(id) FILTER (WHERE id IN (2, 3))), avg(big), avg(n / j), sum(n / j), sum(n / 100), min(n / j), max(w / j), count(DISTINCT j / 2.0)
sum(j * j) / 2, sum(j + 1) / 7, sum(abs(j)) / 7, sum(length(s)) / 7, sum(j::bigint) / 7, sum(-j) / count(*), max(j * j) / 7, sum(coalesce(j * 2, 0)) / 7, sum(d - '2000-01-01') / 7
sum(n::numeric * j * (1 - 0.1::numeric) * (1 + 0.2::numeric)), sum(w::numeric(38,9) * w::numeric(38,9)), avg(w / 1 * n * n), sum(DISTINCT j / 4.0)
round(var_samp(id * 1.0) FILTER (WHERE id IN (2, 3))), round(stddev_pop(id) FILTER (WHERE id IN (2, 3))), var_pop(big), stddev(w)
covar_pop(j, 'NaN'::float8) FILTER (WHERE id = 1), covar_pop('Infinity'::float8, j) FILTER (WHERE id = 1), covar_samp(j, CASE id WHEN 1 THEN 'NaN' ELSE f END), corr(1, CASE id WHEN 1 THEN 'NaN' ELSE f END), regr_avgx(j, CASE id WHEN 1 THEN 'Infinity' ELSE f END), regr_sxy(j, 'NaN'::float8)
percentile_cont('{0.9,0.25,NULL,0.25,0,1}'::float8[]) WITHIN GROUP (ORDER BY j DESC)::text, percentile_disc('{0.5,0.1}'::numeric[]) WITHIN GROUP (ORDER BY d)::text, percentile_disc('{}'::float8[]) WITHIN GROUP (ORDER BY j)::text, percentile_disc(NULL::float8[]) WITHIN GROUP (ORDER BY j)::text
percentile_cont('{0.5,0.75}'::float8[]) WITHIN GROUP (ORDER BY j * interval '1 hour')::text, percentile_disc('{1,.9,.8,.7,.6,.5,.4,.3,.2,.1,0,.15,.25,.35,.45,.55,.65}'::float8[]) WITHIN GROUP (ORDER BY j::text)::text
percentile_cont('{0.5,2}'::float8[]) WITHIN GROUP (ORDER BY j) -- fails: is not between 0 and 1
rank(2) WITHIN GROUP (ORDER BY j), dense_rank(true, 2.5) WITHIN GROUP (ORDER BY b DESC, j NULLS FIRST), percent_rank(NULL) WITHIN GROUP (ORDER BY j), cume_dist(2) WITHIN GROUP (ORDER BY j DESC) FILTER (WHERE b), percent_rank(1) WITHIN GROUP (ORDER BY j) FILTER (WHERE false)
array_agg(j ORDER BY id), array_agg(s ORDER BY b DESC, id), array_agg(DISTINCT b), array_agg(DISTINCT j % 3 ORDER BY j % 3 DESC), array_agg(d ORDER BY d) FILTER (WHERE j > 6), cardinality(array_agg(NULL::text)), min(ARRAY[j, i]), max(string_to_array(s, ' ')), count(DISTINCT ARRAY[b])
percentile_cont(ARRAY[0.25, 0.5, 1]) WITHIN GROUP (ORDER BY j)::text, percentile_disc(ARRAY[0, 1]) WITHIN GROUP (ORDER BY j * 1.5)::text
