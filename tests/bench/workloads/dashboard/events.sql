-- name: events_by_day
SELECT CAST(e.Time AS date) AS day, count(*) AS events
FROM Events e JOIN EventType et ON e.EventTypeID = et.EventTypeID
WHERE e.Time >= '{start}' AND e.Time < '{end}' AND et.EventType = '{event_type}' GROUP BY 1 ORDER BY 1;
-- name: sales_by_type
SELECT pt.ProductType, sum(e.Quantity * p.Price) AS amount
FROM Events e JOIN Product p ON e.ProductID = p.ProductID JOIN ProductType pt ON p.ProductTypeID = pt.ProductTypeID
WHERE e.Time >= '{start}' AND e.Time < '{end}' AND e.EventTypeID = 5 AND p.Unit = '{unit}' GROUP BY 1 ORDER BY 1;
-- name: weekly_units_wrapped
SELECT DATE_TRUNC('week', "Time") AS "Time", sum("Quantity") AS "SUM(Quantity)"
FROM (SELECT e.Time, e.UserID, e.Quantity, et.EventType, p.ProductName, p.Unit, p.Price, p.ProductTypeID, pt.ProductType
  FROM Events e LEFT JOIN EventType et ON e.EventTypeID = et.EventTypeID LEFT JOIN Product p ON e.ProductID = p.ProductID
    LEFT JOIN ProductType pt ON p.ProductTypeID = pt.ProductTypeID) AS virtual_table
WHERE "Time" >= TIMESTAMP '{start_day}' AND "Time" < TIMESTAMP '{end_day}' AND "ProductTypeID" IN ({product_types})
GROUP BY DATE_TRUNC('week', "Time") ORDER BY 1 LIMIT 10000;
-- name: local_hours
SELECT extract(hour FROM Time AT TIME ZONE 'UTC' AT TIME ZONE '{zone}') AS hour, count(*) AS events
FROM Events WHERE Time >= '{start_day}' AND Time < '{end_day}' AND EventTypeID = {event_type_id} GROUP BY 1 ORDER BY 1;
-- name: conversion
SELECT p.Unit, count(*) FILTER (WHERE e.EventTypeID = 4) AS carts, count(*) FILTER (WHERE e.EventTypeID = 5) AS orders,
  avg(e.Quantity) AS quantity
FROM Events e JOIN Product p ON e.ProductID = p.ProductID
WHERE e.Time >= '{start_day}' AND e.Time < '{end_day}' AND p.ProductTypeID IN ({product_types}) GROUP BY 1 ORDER BY 1;
