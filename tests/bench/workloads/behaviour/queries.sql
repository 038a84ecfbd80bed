-- name: funnel_by_joins
WITH searched AS (SELECT UserID, min(Time) AS t FROM Events WHERE EventTypeID = 3 GROUP BY UserID),
added AS (
  SELECT e.UserID, min(e.Time) AS t FROM Events e JOIN searched s ON e.UserID = s.UserID
  WHERE e.EventTypeID = 4 AND e.Time > s.t AND e.Time <= s.t + INTERVAL '7 days' GROUP BY e.UserID),
submitted AS (
  SELECT e.UserID, min(e.Time) AS t FROM Events e JOIN added a ON e.UserID = a.UserID
  WHERE e.EventTypeID = 5 AND e.Time > a.t AND e.Time <= a.t + INTERVAL '7 days' GROUP BY e.UserID)
SELECT (SELECT count(*) FROM searched) AS searches, (SELECT count(*) FROM added) AS carts, (SELECT count(*) FROM submitted) AS orders;
-- name: funnel
SELECT steps, count(*) AS users FROM (
  SELECT UserID, window_funnel(INTERVAL '7 days', Time, EventTypeID = 3, EventTypeID = 4, EventTypeID = 5) AS steps
  FROM Events GROUP BY UserID) f GROUP BY 1 ORDER BY 1;
-- name: sessions_by_lag
SELECT date_trunc('month', Time) AS month, count(*) AS sessions FROM (
  SELECT Time, lag(Time) OVER (PARTITION BY UserID ORDER BY Time) AS previous FROM Events) e
WHERE previous IS NULL OR Time > previous + INTERVAL '30 minutes' GROUP BY 1 ORDER BY 1;
-- name: sessions_per_user
SELECT sessions / 10 AS tens, count(*) AS users FROM (
  SELECT UserID, max(session) AS sessions FROM (
    SELECT UserID, session_number(INTERVAL '30 minutes') OVER (PARTITION BY UserID ORDER BY Time) AS session FROM Events) e
  GROUP BY UserID) u GROUP BY 1 ORDER BY 1;
-- name: next_step
SELECT EventTypeID, next_type, count(*) AS moves FROM (
  SELECT EventTypeID, lead(EventTypeID) OVER (PARTITION BY UserID ORDER BY Time) AS next_type FROM Events) e
WHERE next_type IS NOT NULL GROUP BY 1, 2 ORDER BY 1, 2;
-- name: last_event
SELECT EventTypeID, count(*) AS users FROM (
  SELECT EventTypeID, row_number() OVER (PARTITION BY UserID ORDER BY Time DESC) AS place FROM Events) e
WHERE place = 1 GROUP BY 1 ORDER BY 1;
-- name: rolling_users
WITH active AS (SELECT DISTINCT CAST(Time AS date) AS day, UserID FROM Events),
days AS (SELECT DISTINCT CAST(Time AS date) AS day FROM Events)
SELECT d.day, count(DISTINCT a.UserID) AS users FROM days d JOIN active a ON a.day BETWEEN d.day - 6 AND d.day
GROUP BY d.day ORDER BY d.day;
-- name: cohorts
WITH cohorts AS (SELECT UserID, date_trunc('month', min(Time)) AS cohort FROM Events GROUP BY UserID)
SELECT c.cohort, date_trunc('month', e.Time) AS month, count(DISTINCT e.UserID) AS users
FROM Events e JOIN cohorts c ON e.UserID = c.UserID GROUP BY 1, 2 ORDER BY 1, 2;
-- name: lapsed_buyers
SELECT count(*) AS users FROM (
  SELECT UserID FROM Events WHERE EventTypeID = 5 AND Time < '2022-07-01'
  EXCEPT SELECT UserID FROM Events WHERE EventTypeID = 5 AND Time >= '2022-07-01') u;
