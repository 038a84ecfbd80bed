-- name: buyers_of_dear_products
SELECT p.Origin, count(DISTINCT s.UserID) AS buyers
FROM Sales s ASOF JOIN Product p ON s.ProductID = p.ProductID AND s.Time >= p.eTime
WHERE p.Price > 150 AND s.Time >= '2022-10-01' GROUP BY 1 ORDER BY 1;
-- name: buyers_of_dear_products
SELECT p.Origin, count(DISTINCT s.UserID) AS buyers
FROM Sales s JOIN (SELECT *, lead(eTime, 1, CAST('2100-01-01' AS timestamp)) OVER (PARTITION BY ProductID ORDER BY eTime) AS until FROM Product) p
  ON s.ProductID = p.ProductID AND s.Time >= p.eTime AND s.Time < p.until
WHERE p.Price > 150 AND s.Time >= '2022-10-01' GROUP BY 1 ORDER BY 1;
