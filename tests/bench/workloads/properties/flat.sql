-- name: filter
SELECT count(*) FROM Flat WHERE Plan = 'pro';
-- name: group
SELECT Plan, count(*) FROM Flat GROUP BY 1 ORDER BY 1;
-- name: filter_and_group
SELECT Country, count(*) FROM Flat WHERE Plan = 'pro' GROUP BY 1 ORDER BY 1;
-- name: nested
SELECT Os, avg(DurationMs) FROM Flat WHERE Trial GROUP BY 1 ORDER BY 1;
-- name: sparse_sum
SELECT Plan, sum(Amount) FROM Flat WHERE Event = 'purchase' GROUP BY 1 ORDER BY 1;
-- name: range
SELECT count(*) FROM Flat WHERE DurationMs BETWEEN 1000 AND 5000;
-- name: like_by_month
SELECT extract(month FROM Time), count(Campaign) FROM Flat WHERE Page LIKE '/blog/%' GROUP BY 1 ORDER BY 1;
-- name: distinct_users
SELECT Plan, count(DISTINCT UserID) FROM Flat GROUP BY 1 ORDER BY 1;
-- name: contains
SELECT count(*) FROM Flat WHERE Plan = 'team' AND Os = 'iOS';
-- name: has_key
SELECT count(*) FROM Flat WHERE Coupon IS NOT NULL;
