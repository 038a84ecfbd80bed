-- name: filter
SELECT count(*) FROM Events WHERE (Properties ->> 'plan') = 'pro';
-- name: group
SELECT Properties ->> 'plan', count(*) FROM Events GROUP BY 1 ORDER BY 1;
-- name: filter_and_group
SELECT Properties ->> 'country', count(*) FROM Events WHERE (Properties ->> 'plan') = 'pro' GROUP BY 1 ORDER BY 1;
-- name: nested
SELECT Properties -> 'device' ->> 'os', avg((Properties ->> 'duration_ms')::int) FROM Events
WHERE (Properties ->> 'trial')::boolean GROUP BY 1 ORDER BY 1;
-- name: sparse_sum
SELECT Properties ->> 'plan', sum((Properties ->> 'amount')::numeric) FROM Events WHERE Event = 'purchase' GROUP BY 1 ORDER BY 1;
-- name: range
SELECT count(*) FROM Events WHERE (Properties ->> 'duration_ms')::int BETWEEN 1000 AND 5000;
-- name: like_by_month
SELECT extract(month FROM Time), count(Properties ->> 'campaign') FROM Events WHERE (Properties ->> 'page') LIKE '/blog/%' GROUP BY 1 ORDER BY 1;
-- name: distinct_users
SELECT Properties ->> 'plan', count(DISTINCT Properties ->> 'user_id') FROM Events GROUP BY 1 ORDER BY 1;
-- name: contains
SELECT count(*) FROM Events WHERE Properties @> '{"plan": "team", "device": {"os": "iOS"}}';
-- name: has_key
SELECT count(*) FROM Events WHERE Properties ? 'coupon';
