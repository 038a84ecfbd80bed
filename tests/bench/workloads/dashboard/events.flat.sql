-- For ClickHouse: one flat table, a projection for each kind of tile, and tiles that are spelled to match them.
-- A projection cannot serve a range that begins within its hour, so those tiles add the ends from the rows.
-- name: setup
CREATE TABLE flat (Time DateTime64(6, 'UTC'), Hour DateTime('UTC'), EventTypeID Int32, EventType LowCardinality(String),
  ProductTypeID Int32, ProductType LowCardinality(String), Unit LowCardinality(String), Price Decimal(12, 2), Quantity Nullable(Int32),
  PROJECTION kinds (SELECT count() GROUP BY EventTypeID, EventType, Hour),
  PROJECTION sales (SELECT sum(Quantity * Price) GROUP BY EventTypeID, Unit, Hour, ProductType),
  PROJECTION units (SELECT sum(Quantity), avg(Quantity), countIf(EventTypeID = 4), countIf(EventTypeID = 5)
    GROUP BY ProductTypeID, toDate(Hour), Unit)
) ENGINE = MergeTree ORDER BY (Hour, Time);
-- name: setup
INSERT INTO flat SELECT Time, toStartOfHour(Time), e.EventTypeID, EventType, p.ProductTypeID, ProductType, Unit, Price, Quantity
FROM Events e LEFT JOIN EventType et ON e.EventTypeID = et.EventTypeID LEFT JOIN Product p ON e.ProductID = p.ProductID
  LEFT JOIN ProductType pt ON p.ProductTypeID = pt.ProductTypeID;
-- name: events_by_day
SELECT day, sum(events) FROM (
  SELECT toDate(Hour) AS day, count() AS events FROM flat
  WHERE Hour > '{start_hour}' AND Hour < '{end_hour}' AND EventType = '{event_type}' GROUP BY 1
  UNION ALL SELECT toDate(Hour), count() FROM flat
  WHERE Hour IN ('{start_hour}', '{end_hour}') AND Time >= '{start}' AND Time < '{end}' AND EventType = '{event_type}' GROUP BY 1)
GROUP BY 1 ORDER BY 1;
-- name: sales_by_type
SELECT ProductType, sum(amount) FROM (
  SELECT ProductType, sum(Quantity * Price) AS amount FROM flat
  WHERE Hour > '{start_hour}' AND Hour < '{end_hour}' AND EventTypeID = 5 AND Unit = '{unit}' GROUP BY 1
  UNION ALL SELECT ProductType, sum(Quantity * Price) FROM flat
  WHERE Hour IN ('{start_hour}', '{end_hour}') AND Time >= '{start}' AND Time < '{end}' AND EventTypeID = 5 AND Unit = '{unit}' GROUP BY 1)
GROUP BY 1 ORDER BY 1;
-- name: weekly_units_wrapped
SELECT toMonday(toDate(Hour)), sum(Quantity) FROM flat
WHERE toDate(Hour) >= '{start_day}' AND toDate(Hour) < '{end_day}' AND ProductTypeID IN ({product_types}) GROUP BY 1 ORDER BY 1;
-- name: local_hours
SELECT toHour(Hour, '{zone}'), count() FROM flat
WHERE Hour >= '{start_day}' AND Hour < '{end_day}' AND EventTypeID = {event_type_id} GROUP BY 1 ORDER BY 1;
-- name: conversion
SELECT Unit, countIf(EventTypeID = 4), countIf(EventTypeID = 5), avg(Quantity) FROM flat
WHERE toDate(Hour) >= '{start_day}' AND toDate(Hour) < '{end_day}' AND ProductTypeID IN ({product_types}) GROUP BY 1 ORDER BY 1;
