#include <array>
#include <future>

#include "engine/api/engine.h"
#include "tests/server/unit/server_fixture.h"

namespace orrery {
namespace {

using Statements = ServerFixture;

TEST_F(Statements, ResultsCarryTagsCountsAndNotices) {
  EXPECT_EQ(client.Execute("CREATE TABLE t (a integer)").tag(), "CREATE TABLE");
  EXPECT_THAT(client.Execute("CREATE TABLE IF NOT EXISTS t (a integer)").notice(),
              testing::HasSubstr("exists"));
  EXPECT_EQ(client.Execute("INSERT INTO t VALUES (1), (2), (3)").rows_affected(), 3U);
  EXPECT_EQ(client.Execute("UPDATE t SET a = 0 WHERE a > 1").rows_affected(), 2U);
  EXPECT_EQ(client.Execute("DELETE FROM t WHERE a = 9").rows_affected(), 0U);
  ResultStream none = client.Execute("SELECT a AS Total FROM t WHERE a = 9");
  EXPECT_TRUE(none.schema() == (Schema{{"Total", kIntegerType}}));
  EXPECT_FALSE(none.Next());
}

TEST_F(Statements, ErrorsKeepTheirCodeAndPosition) {
  const auto position = [&](const char* sql) -> std::optional<std::size_t> {
    try {
      Sql(sql);
    } catch (const Error& error) {
      return error.position();
    }
    return std::nullopt;
  };
  EXPECT_EQ(position("SELECT 'é', nothing"), 13U);
  EXPECT_GE(position("SELECT 1; SELECT 2"), 9U);
  EXPECT_TRUE(FailsWith(ErrorCode::kBadValue, "by zero", [&] { Sql("SELECT 1 / 0"); }));
  EXPECT_TRUE(FailsWith(ErrorCode::kInvalidArgument, "no statement", [&] { Sql("-- only"); }));
  EXPECT_TRUE(FailsWith(ErrorCode::kInvalidArgument, "UTF-8", [&] { Sql("SELECT '\xE9'"); }));
  EXPECT_TRUE(FailsWith(ErrorCode::kInvalidArgument, "1 parameter", [&] { Sql("SELECT $1"); }));
  EXPECT_TRUE(FailsWith(ErrorCode::kInvalidArgument, "Mars",
                        [&] { client.Execute("SELECT 1", {.time_zone = "Mars/Olympus"}); }));
  // A message too long for gRPC's trailers is shortened, not replaced by a transport error.
  EXPECT_TRUE(FailsWith(ErrorCode::kBadValue, "integer", [&] {
    Sql("SELECT $1::integer", {Value::Text(std::string(100'000, '%'))});
  }));
}

TEST_F(Statements, ParametersStayValuesAndAreDescribed) {
  Sql("CREATE TABLE t (day date, note text)");
  const char* insert = "INSERT INTO t VALUES ($1, $2)";
  Sql(insert, {Value::Text("2024-02-29"), Value::Text("'); DROP TABLE t; --")});
  EXPECT_EQ(Sql("SELECT * FROM t"), Lines{"2024-02-29|'); DROP TABLE t; --"});
  const StatementTypes types = client.DescribeStatement(insert);
  EXPECT_TRUE(types.parameter_types == (std::vector{kDateType, kTextType}));
  EXPECT_FALSE(types.returns_rows);
  EXPECT_TRUE(client.DescribeStatement("SELECT current_date = ANY ($1)").parameter_types ==
              std::vector{Type::ArrayOf(kDateType)});
  EXPECT_EQ(client.DescribeStatement("EXPLAIN SELECT 1").schema.at(0).name,
            client.Execute("EXPLAIN SELECT 1").schema().at(0).name);
}

TEST_F(Statements, AMillionRowsStreamInOrder) {
  ResultStream result = client.Execute("SELECT i FROM generate_series(0, 999999) s(i)");
  std::int64_t expected = 0;
  while (const std::optional<Batch> batch = result.Next()) {
    for (const std::int64_t value : batch->columns[0].values<std::int64_t>()) {
      ASSERT_EQ(value, expected++);
    }
  }
  EXPECT_EQ(expected, 1'000'000);
}

TEST_F(Statements, ConcurrentIncrementsAreNeverLost) {
  Sql("CREATE TABLE dimension (k integer PRIMARY KEY, n integer)");
  Sql("CREATE TABLE facts (k integer, n integer)");
  Sql("INSERT INTO facts VALUES (1, 0)");
  const auto increment = [&] {
    for (int i = 0; i < 10; ++i) {
      Sql("INSERT INTO dimension VALUES (1, 1) ON CONFLICT (k) DO UPDATE SET n = dimension.n + 1");
      Sql("UPDATE facts SET n = n + 1");
      client.Compact();
    }
  };
  for (auto& done :
       std::array{std::async(increment), std::async(increment), std::async(increment)}) {
    done.get();
  }
  EXPECT_EQ(Sql("SELECT d.n, f.n FROM dimension d, facts f"), Lines{"30|30"});
}

TEST_F(Statements, ManyInsertsAreOneCommit) {
  Engine engine({.data = folder / "other"});
  Activity activity(engine.activities(), {{"test", Role::kAdmin}}, "test");
  const auto run = [&](const char* sql, const std::vector<std::vector<Value>>& sets) {
    return engine.ExecuteMany(PreparedStatement(sql), sets, activity);
  };
  const std::vector one = {Value::BigInt(1)};
  const std::vector two = {Value::BigInt(2)};
  run("CREATE TABLE t (k integer PRIMARY KEY, n integer)", {{}});
  EXPECT_TRUE(FailsWith(ErrorCode::kConstraint, "1",
                        [&] { run("INSERT INTO t VALUES ($1, 0)", {one, two, one}); }));
  EXPECT_EQ(run("INSERT INTO t VALUES ($1, 0)", {one, two}), 2U);
  EXPECT_EQ(run("UPDATE t SET n = n + 1 WHERE k = $1", {one, two, one}), 3U);
  EXPECT_EQ(
      LinesOf(
          *engine.Execute(PreparedStatement("SELECT * FROM t ORDER BY k"), {}, activity).next()),
      (Lines{"1|2", "2|1"}));
}

TEST_F(Statements, TablesAreDescribedAsDeclared) {
  Sql("CREATE TABLE Product (ID text PRIMARY KEY, eTime timestamp) WITH (time_key = 'eTime')");
  Sql("CREATE TABLE Sales (Time timestamp NOT NULL, Item text,"
      " FOREIGN KEY (Item, Time) REFERENCES Product (ID, eTime)) WITH (sort_key = 'Time')");
  Sql("CREATE VIEW Items AS SELECT Item FROM Sales");
  const std::vector<TableDescription> tables = client.ListTables();
  ASSERT_EQ(tables.size(), 3U);
  EXPECT_EQ(tables[0].columns.at(0).name, "Item");
  EXPECT_EQ(tables[1].time_key, "eTime");
  const TableDescription sales = client.DescribeTable("SALES");
  EXPECT_FALSE(sales.columns.at(0).nullable);
  EXPECT_EQ(sales.sort_key, Lines{"Time"});
  EXPECT_EQ(sales.foreign_keys.at(0).referenced_columns, Lines{"ID"});
  EXPECT_EQ(sales.foreign_keys.at(0).time_column, "Time");
  EXPECT_TRUE(FailsWith(ErrorCode::kNotFound, "Did you mean \"Sales\"",
                        [&] { (void)client.DescribeTable("sale"); }));
}

TEST_F(Statements, OneClientCanAskForTheCommitOfAnother) {
  const Client writer = Connect();
  EXPECT_EQ(writer.Execute("SELECT 1").ReadAll().row_count, 1U);
  EXPECT_EQ(writer.last_commit(), "");
  writer.NewSession().Execute("CREATE TABLE t (a integer)");
  const std::string commit = writer.last_commit();
  EXPECT_NE(commit, "");
  EXPECT_EQ(client.ListTables({.min_commit = commit}).size(), 1U);
  EXPECT_TRUE(FailsWith(ErrorCode::kNotFound, "history",
                        [&] { (void)client.ListTables({.min_commit = "9" + commit}); }));
  EXPECT_TRUE(FailsWith(ErrorCode::kInvalidArgument, "last_commit",
                        [&] { (void)client.ListTables({.min_commit = commit + "\n"}); }));
}

}  // namespace
}  // namespace orrery
