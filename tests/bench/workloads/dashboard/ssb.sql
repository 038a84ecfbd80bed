-- name: totals
SELECT sum(lo_revenue) AS revenue, count(*) AS lines, avg(lo_discount) AS discount
FROM lineorder JOIN dates ON lo_orderdate = d_datekey JOIN customer ON lo_custkey = c_custkey
WHERE d_date BETWEEN '{first_day}' AND '{last_day}' AND c_region = '{region}';
-- name: revenue_by_month
SELECT d_yearmonthnum, sum(lo_revenue) AS revenue
FROM lineorder JOIN dates ON lo_orderdate = d_datekey JOIN customer ON lo_custkey = c_custkey
WHERE d_date BETWEEN '{first_day}' AND '{last_day}' AND c_region = '{region}' GROUP BY 1 ORDER BY 1;
-- name: top_nations
SELECT c_nation, sum(lo_revenue) AS revenue
FROM lineorder JOIN dates ON lo_orderdate = d_datekey JOIN customer ON lo_custkey = c_custkey
WHERE d_date BETWEEN '{first_day}' AND '{last_day}' AND c_mktsegment = '{segment}' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;
-- name: profit_by_category
SELECT p_category, sum(lo_revenue - lo_supplycost) AS profit
FROM lineorder JOIN dates ON lo_orderdate = d_datekey JOIN part ON lo_partkey = p_partkey JOIN supplier ON lo_suppkey = s_suppkey
WHERE d_date BETWEEN '{first_day}' AND '{last_day}' AND s_region = '{region}' GROUP BY 1 ORDER BY 1;
-- name: shipping
SELECT lo_shipmode, count(*) FILTER (WHERE lo_orderpriority = '1-URGENT') AS urgent, max(lo_quantity) AS largest,
  stddev_samp(lo_quantity) AS spread
FROM lineorder JOIN dates ON lo_orderdate = d_datekey JOIN supplier ON lo_suppkey = s_suppkey
WHERE d_date BETWEEN '{first_day}' AND '{last_day}' AND s_region = '{region}' GROUP BY 1 ORDER BY 1;
-- name: trade_matrix
SELECT s_region, c_region, sum(lo_revenue) AS revenue
FROM lineorder JOIN dates ON lo_orderdate = d_datekey JOIN customer ON lo_custkey = c_custkey
  JOIN supplier ON lo_suppkey = s_suppkey JOIN part ON lo_partkey = p_partkey
WHERE d_date BETWEEN '{first_day}' AND '{last_day}' AND p_mfgr = '{maker}' GROUP BY ROLLUP (s_region, c_region) ORDER BY 1, 2;
-- name: active_suppliers
SELECT d_year, count(DISTINCT lo_suppkey) AS suppliers
FROM lineorder JOIN dates ON lo_orderdate = d_datekey JOIN supplier ON lo_suppkey = s_suppkey
WHERE d_year BETWEEN {first_year} AND {last_year} AND s_nation IN ({nations}) GROUP BY 1 ORDER BY 1;
