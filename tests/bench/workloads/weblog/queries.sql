-- name: totals
SELECT count(*), sum(bytes), avg(load_seconds), sum(revenue) FROM hits WHERE status <> 304;

-- name: visitors
SELECT count(DISTINCT visitor) FROM hits;

-- name: visitors_by_region
SELECT region, count(DISTINCT visitor) FROM hits GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- name: region_summary
SELECT region, count(*), sum(bytes), avg(load_seconds), count(DISTINCT visitor) FROM hits GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- name: urls
SELECT count(DISTINCT url) FROM hits;

-- name: top_urls
SELECT url, count(*) FROM hits GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- name: top_referrers
SELECT referrer, count(*) FROM hits WHERE referrer IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- name: top_phrases
SELECT phrase, count(DISTINCT visitor) FROM hits WHERE phrase <> '' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- name: top_visitors
SELECT visitor, count(*) FROM hits GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- name: visitor_phrases
SELECT visitor, phrase, count(*) FROM hits GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 10;

-- name: top_addresses
SELECT address, count(*), sum(bytes), avg(load_seconds) FROM hits GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- name: one_visitor
SELECT hit_time, url FROM hits WHERE visitor = (SELECT visitor FROM clicks ORDER BY click_time, visitor LIMIT 1) ORDER BY 1, 2;

-- name: unknown_visitor
SELECT count(*) FROM hits WHERE visitor = 435090932899640449;

-- name: one_url
SELECT count(*) FROM hits WHERE url = 'https://kaber.example/lofaxs/mipin-77';

-- name: url_search
SELECT count(*) FROM hits WHERE url LIKE '%dormar%';

-- name: search_by_phrase
SELECT phrase, min(url), count(*) FROM hits WHERE url LIKE '%dormar%' AND phrase <> '' GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT 10;

-- name: url_lengths
SELECT site, avg(length(url)), count(*) FROM hits GROUP BY 1 HAVING count(*) > 1000 ORDER BY 2 DESC, 1 LIMIT 25;

-- name: referring_hosts
SELECT split_part(referrer, '/', 3), count(*) FROM hits WHERE referrer IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 25;

-- name: slow_load
SELECT percentile_cont(0.95) WITHIN GROUP (ORDER BY load_seconds) FROM hits;

-- name: median_by_browser
SELECT browser, percentile_cont(0.5) WITHIN GROUP (ORDER BY load_seconds) FROM hits GROUP BY 1 ORDER BY 1;

-- name: slowest_hits
SELECT hit_time, visitor, url, load_seconds FROM hits WHERE status = 500 ORDER BY load_seconds DESC, hit_time LIMIT 10;

-- name: site_pages
SELECT url, count(*) FROM hits WHERE site = 13 AND hit_time >= '2022-07-10' AND hit_time < '2022-07-20'
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- name: hourly
SELECT date_trunc('hour', hit_time), count(*), sum(revenue) FROM hits WHERE is_mobile = 1 GROUP BY 1 ORDER BY 1;

-- name: campaign_revenue
SELECT campaign, count(*), sum(revenue) FROM hits JOIN clicks USING (visitor) GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- name: hits_without_click
SELECT browser, count(*) FROM hits h WHERE NOT EXISTS (SELECT 1 FROM clicks c WHERE c.visitor = h.visitor) GROUP BY 1 ORDER BY 1;

-- name: hits_by_size_band
SELECT low, count(*) FROM hits JOIN (SELECT n * n * 50 AS low, (n + 1) * (n + 1) * 50 AS high FROM generate_series(0, 200) t(n)) bands
  ON bytes >= low AND bytes < high
WHERE status = 500 GROUP BY 1 ORDER BY 1;
