-- name: best_products
SELECT ProductID, sum(Quantity) AS units FROM OrderDetail GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20;
-- name: one_order
SELECT o.OrderDate, p.Name, d.Price, d.Quantity
FROM Orders o JOIN OrderDetail d ON o.OrderID = d.OrderID JOIN Product p ON d.ProductID = p.ProductID
WHERE o.OrderID = 13248 ORDER BY 2, 3, 4;
-- name: orders_without_returns
SELECT extract(year FROM o.OrderDate) AS year, count(*) AS order_count FROM Orders o
WHERE NOT EXISTS (SELECT 1 FROM OrderReturn r WHERE r.OrderID = o.OrderID) GROUP BY 1 ORDER BY 1;
