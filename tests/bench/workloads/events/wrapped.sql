-- Each query bare, then as Superset wraps it: over a subquery that left-joins every dimension.
-- name: weekly_units
SELECT date_trunc('week', e.Time) AS week, pt.ProductType, sum(e.Quantity) AS units
FROM Events e LEFT JOIN Product p ON e.ProductID = p.ProductID LEFT JOIN ProductType pt ON p.ProductTypeID = pt.ProductTypeID
WHERE e.Time >= '2022-03-15' AND e.EventTypeID = 5 GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2;
-- name: weekly_units_wrapped
SELECT DATE_TRUNC('week', "Time") AS "Time", "ProductType" AS "ProductType", sum("Quantity") AS "SUM(Quantity)"
FROM (SELECT e.Time, e.UserID, e.EventTypeID, e.Quantity, et.EventType, p.ProductName, p.Unit, p.Price, pt.ProductType
  FROM Events e LEFT JOIN EventType et ON e.EventTypeID = et.EventTypeID LEFT JOIN Product p ON e.ProductID = p.ProductID
    LEFT JOIN ProductType pt ON p.ProductTypeID = pt.ProductTypeID) AS virtual_table
WHERE "Time" >= TIMESTAMP '2022-03-15' AND "EventTypeID" IN (5)
GROUP BY DATE_TRUNC('week', "Time"), "ProductType" ORDER BY "SUM(Quantity)" DESC, 1, 2 LIMIT 10000;
-- name: top_users
SELECT e.UserID, count(*) AS events FROM Events e GROUP BY e.UserID ORDER BY 2 DESC, 1 LIMIT 20;
-- name: top_users_wrapped
SELECT "UserID" AS "UserID", count(*) AS count
FROM (SELECT e.Time, e.UserID, e.EventTypeID, e.Quantity, et.EventType, p.ProductName, p.Unit, p.Price, pt.ProductType
  FROM Events e LEFT JOIN EventType et ON e.EventTypeID = et.EventTypeID LEFT JOIN Product p ON e.ProductID = p.ProductID
    LEFT JOIN ProductType pt ON p.ProductTypeID = pt.ProductTypeID) AS virtual_table
GROUP BY "UserID" ORDER BY count DESC, 1 LIMIT 20;
