-- name: buyers_of_dear_products
SELECT p.Origin, count(DISTINCT s.UserID) AS buyers
FROM Sales s JOIN Product p ON s.ProductID = p.ProductID WHERE p.Price > 150 AND s.Time >= '2022-10-01' GROUP BY 1 ORDER BY 1;
-- name: running_units
SELECT day, sum(units) OVER (ORDER BY day) AS running
FROM (SELECT CAST(Time AS date) AS day, sum(Quantity) AS units FROM Sales GROUP BY 1) t ORDER BY 1;
