-- For ClickHouse: one flat table, a projection for each kind of tile, and tiles that are spelled to match them.
-- name: setup
CREATE TABLE flat (d_date Date, d_year Int32, d_yearmonthnum Int32, c_region LowCardinality(String), c_nation LowCardinality(String),
  c_mktsegment LowCardinality(String), s_region LowCardinality(String), s_nation LowCardinality(String),
  p_mfgr LowCardinality(String), p_category LowCardinality(String), lo_shipmode LowCardinality(String),
  lo_orderpriority LowCardinality(String), lo_suppkey Int32, lo_quantity Int32, lo_discount Int32, lo_revenue Int32, lo_supplycost Int32,
  PROJECTION regions (SELECT sum(lo_revenue), count(), avg(lo_discount) GROUP BY d_date, d_yearmonthnum, c_region),
  PROJECTION nations (SELECT sum(lo_revenue) GROUP BY c_mktsegment, d_date, c_nation),
  PROJECTION categories (SELECT sum(lo_revenue - lo_supplycost) GROUP BY s_region, d_date, p_category),
  PROJECTION shipping (SELECT countIf(lo_orderpriority = '1-URGENT'), max(lo_quantity), stddevSamp(lo_quantity)
    GROUP BY s_region, d_date, lo_shipmode),
  PROJECTION trade (SELECT sum(lo_revenue) GROUP BY p_mfgr, d_date, s_region, c_region),
  PROJECTION suppliers (SELECT uniqExact(lo_suppkey) GROUP BY d_year, s_nation)
) ENGINE = MergeTree ORDER BY d_date;
-- name: setup
INSERT INTO flat SELECT d_date, d_year, d_yearmonthnum, c_region, c_nation, c_mktsegment, s_region, s_nation, p_mfgr, p_category,
  lo_shipmode, lo_orderpriority, lo_suppkey, lo_quantity, lo_discount, lo_revenue, lo_supplycost
FROM lineorder JOIN dates ON lo_orderdate = d_datekey JOIN customer ON lo_custkey = c_custkey
  JOIN supplier ON lo_suppkey = s_suppkey JOIN part ON lo_partkey = p_partkey;
-- name: totals
SELECT sum(lo_revenue), count(), avg(lo_discount) FROM flat WHERE d_date BETWEEN '{first_day}' AND '{last_day}' AND c_region = '{region}';
-- name: revenue_by_month
SELECT d_yearmonthnum, sum(lo_revenue) FROM flat
WHERE d_date BETWEEN '{first_day}' AND '{last_day}' AND c_region = '{region}' GROUP BY 1 ORDER BY 1;
-- name: top_nations
SELECT c_nation, sum(lo_revenue) FROM flat
WHERE d_date BETWEEN '{first_day}' AND '{last_day}' AND c_mktsegment = '{segment}' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;
-- name: profit_by_category
SELECT p_category, sum(lo_revenue - lo_supplycost) FROM flat
WHERE d_date BETWEEN '{first_day}' AND '{last_day}' AND s_region = '{region}' GROUP BY 1 ORDER BY 1;
-- name: shipping
SELECT lo_shipmode, countIf(lo_orderpriority = '1-URGENT'), max(lo_quantity), stddevSamp(lo_quantity) FROM flat
WHERE d_date BETWEEN '{first_day}' AND '{last_day}' AND s_region = '{region}' GROUP BY 1 ORDER BY 1;
-- name: trade_matrix
SELECT nullIf(s_region, ''), nullIf(c_region, ''), revenue FROM (
  SELECT s_region, c_region, sum(lo_revenue) AS revenue FROM flat
  WHERE d_date BETWEEN '{first_day}' AND '{last_day}' AND p_mfgr = '{maker}' GROUP BY ROLLUP (s_region, c_region)) ORDER BY 1, 2;
-- name: active_suppliers
SELECT d_year, uniqExact(lo_suppkey) FROM flat
WHERE d_year BETWEEN {first_year} AND {last_year} AND s_nation IN ({nations}) GROUP BY 1 ORDER BY 1;
