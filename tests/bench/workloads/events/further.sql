-- name: user_days
SELECT count(*) AS pairs, max(n) AS busiest
FROM (SELECT UserID, CAST(Time AS date) AS day, count(*) AS n FROM Events WHERE Time < '2022-03-01' GROUP BY 1, 2) t;
-- name: users_per_product
SELECT ProductID, count(DISTINCT UserID) AS users FROM Events WHERE ProductID IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20;
-- name: name_search
SELECT p.Unit, count(*) AS events, avg(e.Quantity) AS mean_quantity
FROM Events e JOIN Product p ON e.ProductID = p.ProductID WHERE p.ProductName LIKE '%777%' GROUP BY 1 ORDER BY 1;
-- name: one_users_history
SELECT e.Time, et.EventType, e.ProductID, e.Quantity
FROM Events e JOIN EventType et ON e.EventTypeID = et.EventTypeID WHERE e.UserID = '1000042' ORDER BY 1, 2, 3;
-- name: latest_events
SELECT Time, UserID, EventTypeID FROM Events ORDER BY Time DESC, UserID, EventTypeID LIMIT 100;
-- name: hour_profile
SELECT extract(hour FROM Time) AS hour, EventTypeID, count(*) AS events FROM Events GROUP BY 1, 2 ORDER BY 1, 2;
