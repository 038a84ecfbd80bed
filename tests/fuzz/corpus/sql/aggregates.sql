SELECT b, percentile_cont(0.5) WITHIN GROUP (ORDER BY x), string_agg(DISTINCT s, ',' ORDER BY s), stddev(i), bool_or(b) FROM sale, generate_series(1, 3) g(i) GROUP BY b
