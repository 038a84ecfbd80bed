-- name: largest_orders
SELECT lo_orderkey, sum(lo_revenue) AS revenue FROM lineorder GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20;
-- name: pricing_summary
SELECT lo_shipmode, lo_orderpriority, sum(lo_quantity) AS quantity, avg(lo_discount) AS discount, max(lo_extendedprice) AS top, count(*) AS lines
FROM lineorder GROUP BY 1, 2 ORDER BY 1, 2;
-- name: home_trade
SELECT c_nation, count(*) AS lines FROM lineorder, customer, supplier
WHERE lo_custkey = c_custkey AND lo_suppkey = s_suppkey AND c_nation = s_nation GROUP BY 1 ORDER BY 1;
-- name: late_in_next_year
SELECT o.d_year, count(*) AS lines FROM lineorder JOIN dates o ON lo_orderdate = o.d_datekey JOIN dates c ON lo_commitdate = c.d_datekey
WHERE c.d_year > o.d_year GROUP BY 1 ORDER BY 1;
