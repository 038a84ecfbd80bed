CREATE TABLE region (r_regionkey integer PRIMARY KEY, r_name text, r_comment text);
CREATE TABLE nation (n_nationkey integer PRIMARY KEY, n_name text, n_regionkey integer REFERENCES region, n_comment text);
CREATE TABLE part (
  p_partkey integer PRIMARY KEY, p_name text, p_mfgr text, p_brand text, p_type text, p_size integer, p_container text,
  p_retailprice numeric(12,2), p_comment text);
CREATE TABLE supplier (
  s_suppkey integer PRIMARY KEY, s_name text, s_address text, s_nationkey integer REFERENCES nation, s_phone text,
  s_acctbal numeric(12,2), s_comment text);
CREATE TABLE partsupp (
  ps_partkey integer REFERENCES part, ps_suppkey integer REFERENCES supplier, ps_availqty integer,
  ps_supplycost numeric(12,2), ps_comment text, PRIMARY KEY (ps_partkey, ps_suppkey));
CREATE TABLE customer (
  c_custkey integer PRIMARY KEY, c_name text, c_address text, c_nationkey integer REFERENCES nation, c_phone text,
  c_acctbal numeric(12,2), c_mktsegment text, c_comment text);
CREATE TABLE orders (
  o_orderkey bigint PRIMARY KEY, o_custkey integer REFERENCES customer, o_orderstatus text, o_totalprice numeric(12,2),
  o_orderdate date, o_orderpriority text, o_clerk text, o_shippriority integer, o_comment text
) WITH (sort_key = 'o_orderkey');
CREATE TABLE lineitem (
  l_orderkey bigint REFERENCES orders, l_partkey integer REFERENCES part, l_suppkey integer REFERENCES supplier,
  l_linenumber integer, l_quantity numeric(12,2), l_extendedprice numeric(12,2), l_discount numeric(12,2), l_tax numeric(12,2),
  l_returnflag text, l_linestatus text, l_shipdate date, l_commitdate date, l_receiptdate date, l_shipinstruct text,
  l_shipmode text, l_comment text
) WITH (parent = 'orders');
