SELECT c.Name AS category, st.Country AS country, count(*) AS sales, sum(s.Quantity * p.Price) AS revenue
FROM Sales s
  JOIN Product p ON s.ProductID = p.ProductID
  JOIN Category c ON p.CategoryID = c.CategoryID
  JOIN Store st ON s.StoreID = st.StoreID
WHERE s.Time >= '2024-02-01'
GROUP BY 1, 2 ORDER BY revenue DESC;
