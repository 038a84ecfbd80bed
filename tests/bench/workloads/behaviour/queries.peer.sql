-- name: funnel
WITH searched AS (
  SELECT UserID, Time, EventTypeID,
    max(CASE WHEN EventTypeID = 3 THEN Time END) OVER (PARTITION BY UserID ORDER BY Time ROWS UNBOUNDED PRECEDING) AS began
  FROM Events),
added AS (
  SELECT *, max(CASE WHEN EventTypeID = 4 THEN began END) OVER (PARTITION BY UserID ORDER BY Time ROWS UNBOUNDED PRECEDING) AS cart_began
  FROM searched)
SELECT steps, count(*) AS users FROM (
  SELECT max(CASE WHEN EventTypeID = 5 AND Time <= cart_began + INTERVAL '7 days' THEN 3
    WHEN EventTypeID = 4 AND Time <= began + INTERVAL '7 days' THEN 2 WHEN EventTypeID = 3 THEN 1 ELSE 0 END) AS steps
  FROM added GROUP BY UserID) f GROUP BY 1 ORDER BY 1;
-- name: funnel
SELECT steps, count(*) AS users FROM (
  SELECT windowFunnel(604800000, 'strict_increase')(toUInt64(toUnixTimestamp64Milli(Time)), EventTypeID = 3, EventTypeID = 4, EventTypeID = 5) AS steps
  FROM Events GROUP BY UserID) f GROUP BY 1 ORDER BY 1;
-- name: sessions_per_user
SELECT CAST(floor(sessions / 10) AS integer) AS tens, count(*) AS users FROM (
  SELECT count(*) AS sessions FROM (
    SELECT UserID, Time, lag(Time) OVER (PARTITION BY UserID ORDER BY Time) AS previous FROM Events) e
  WHERE previous IS NULL OR Time > previous + INTERVAL '30 minutes' GROUP BY UserID) u GROUP BY 1 ORDER BY 1;
-- name: next_step
SELECT EventTypeID, next_type, count(*) AS moves FROM (
  SELECT EventTypeID, lead(EventTypeID, 1, 0) OVER (PARTITION BY UserID ORDER BY Time) AS next_type FROM Events) e
WHERE next_type <> 0 GROUP BY 1, 2 ORDER BY 1, 2;
-- The join of days takes the peers minutes. Here a user counts from each active day until the next, or for a week.
-- name: rolling_users
WITH active AS (SELECT DISTINCT UserID, CAST(Time AS date) AS day FROM Events),
spans AS (
  SELECT day, least(day + 7, lead(day, 1, DATE '2100-01-01') OVER (PARTITION BY UserID ORDER BY day)) AS gone FROM active),
counted AS (SELECT day, gone, count(*) AS n FROM spans GROUP BY day, gone)
SELECT d.day, sum(c.n) AS users FROM (SELECT DISTINCT CAST(Time AS date) AS day FROM Events) d
  JOIN counted c ON c.day <= d.day AND d.day < c.gone GROUP BY d.day ORDER BY d.day;
-- name: lapsed_buyers
SELECT count(*) AS users FROM (
  SELECT UserID FROM Events WHERE EventTypeID = 5 AND Time < '2022-07-01'
  EXCEPT DISTINCT SELECT UserID FROM Events WHERE EventTypeID = 5 AND Time >= '2022-07-01') u;
