#include <chrono>
#include <future>

#include "client/library/aggregate_builder.h"
#include "tests/server/unit/server_fixture.h"

namespace orrery {
namespace {

using Op = AggregateQuery::Op;

class TypedAggregates : public ServerFixture {
 protected:
  TypedAggregates() {
    Sql(R"(CREATE TABLE Product (ID integer PRIMARY KEY, Kind text, "Price.""Net" numeric(6,2)))");
    Sql("CREATE TABLE Sales (At timestamptz, Sales integer REFERENCES Product, Units integer)");
    Sql("INSERT INTO Product VALUES (1, 'tea', 2.50), (2, 'o''clock', 10)");
    Sql("INSERT INTO Sales VALUES ('2024-01-31 23:30Z', 1, 1), ('2024-02-10 12:00Z', 1, 2),"
        " ('2024-02-11 12:00Z', 2, 4), ('2024-03-01 00:00Z', 3, NULL)");
  }

  Lines Answer(const AggregateBuilder& query) {
    return LinesOf(client.Aggregate(query.Build()).ReadAll());
  }
  static AggregateBuilder Sales() { return AggregateBuilder("sales"); }
};

TEST_F(TypedAggregates, FindsItsTableByTheSchemaOrTheSearchPath) {
  Sql("ALTER SCHEMA public RENAME TO sales");
  EXPECT_EQ(Answer(AggregateBuilder("sales.sales").Min("sales.kind")), Lines{"o'clock"});
  const Client session = client.NewSession();
  session.Execute("SET search_path = sales");
  EXPECT_EQ(LinesOf(session.Aggregate(Sales().Count().Build()).ReadAll()), Lines{"4"});
  EXPECT_EQ(session.DescribeTable("sales").foreign_keys.at(0).referenced_schema, "sales");
  EXPECT_FALSE(client.DescribeTable("sales.product").is_visible);
}

TEST_F(TypedAggregates, GroupsByPathsAndOrdersByName) {
  const AggregateQuery query =
      Sales()
          .GroupBy("sales.kind")
          .Count()
          .Measure({AggregateQuery::Function::kSum, "Units", "revenue", R"(Sales."Price.""Net")"})
          .Measure({.name = "large", .filters = {{"Units", Op::kGreater, {Value::BigInt(1)}}}})
          .OrderByDescending("Revenue")
          .Build();
  ResultStream result = client.Aggregate(query);
  EXPECT_EQ(result.schema().at(0).name, "sales.kind");
  EXPECT_EQ(result.schema().at(1).name, "count(*)");
  EXPECT_EQ(LinesOf(result.ReadAll()),
            (Lines{"o'clock|1|40.00|1", "tea|2|7.50|1", "NULL|1|NULL|0"}));
  EXPECT_EQ(Answer(Sales().Min("Units").Max("Units").CountDistinct("Sales").Avg("Sales")),
            Lines{"1|4|3|1.75"});
  EXPECT_EQ(Answer(Sales().GroupBy("Units").OrderBy("Units").Limit(1)), Lines{"1"});
}

TEST_F(TypedAggregates, EachFilterMeansWhatItsSqlDoes) {
  const auto count = [&](Op op, std::vector<Value> values) {
    return Answer(Sales().Count().Where("Sales.Kind", op, std::move(values))).at(0);
  };
  const Value tea = Value::Text("tea");
  EXPECT_EQ(count(Op::kEqual, {Value::Text("o'clock")}), "1");
  EXPECT_EQ(count(Op::kNotEqual, {tea}), "1");
  EXPECT_EQ(count(Op::kLess, {tea}), "1");
  EXPECT_EQ(count(Op::kLessOrEqual, {tea}), "3");
  EXPECT_EQ(count(Op::kGreater, {tea}), "0");
  EXPECT_EQ(count(Op::kGreaterOrEqual, {tea}), "2");
  EXPECT_EQ(count(Op::kLike, {Value::Text("t%")}), "2");
  EXPECT_EQ(count(Op::kIn, {tea, Value::Text("') OR (1=1")}), "2");
  EXPECT_EQ(count(Op::kNotIn, {tea}), "1");
  EXPECT_EQ(count(Op::kIn, {}), "0");
  EXPECT_EQ(count(Op::kNotIn, {}), "4");
  EXPECT_EQ(count(Op::kIsNull, {}), "1");
  EXPECT_EQ(count(Op::kIsNotNull, {}), "3");
}

TEST_F(TypedAggregates, ATimeRangeIsHalfOpenAndFollowsTheZone) {
  AggregateBuilder months =
      Sales()
          .Time("At", Value(), Value::Text("2024-03-01"), AggregateQuery::Grain::kMonth)
          .Sum("Units")
          .OrderBy("At");
  EXPECT_EQ(Answer(months), (Lines{"2024-01-01 00:00:00+00|1", "2024-02-01 00:00:00+00|6"}));
  EXPECT_EQ(Answer(months.InTimeZone("Europe/Paris")), Lines{"2024-01-31 23:00:00+00|7"});
}

TEST_F(TypedAggregates, MistakesAreNamedAndNamesAreNeverSql) {
  const auto refused = [&](ErrorCode code, std::string_view part, const AggregateBuilder& query) {
    return FailsWith(code, part, [&] { Answer(query); });
  };
  constexpr ErrorCode kInvalid = ErrorCode::kInvalidArgument;
  EXPECT_TRUE(refused(kInvalid, "needs a measure", Sales()));
  EXPECT_TRUE(refused(kInvalid, "not a path", Sales().Sum("Sales..Kind")));
  EXPECT_TRUE(refused(kInvalid, "count(*)", Sales().Count().OrderBy("total")));
  EXPECT_TRUE(refused(kInvalid, "IS_NULL", Sales().Count().Where("Units", Op::kEqual, {Value()})));
  EXPECT_TRUE(refused(kInvalid, "one value", Sales().Count().Where("Units", Op::kEqual)));
  EXPECT_TRUE(refused(ErrorCode::kNotFound, "Did you mean \"Units\"", Sales().Sum("Unit")));
  EXPECT_TRUE(refused(ErrorCode::kNotFound, "\"Kind\"", Sales().GroupBy("Kind")));
  EXPECT_TRUE(refused(ErrorCode::kNotFound, "Units) + (1", Sales().Sum("Units) + (1")));
  EXPECT_TRUE(refused(ErrorCode::kNotFound, "", AggregateBuilder("Sales\", \"Product").Count()));
}

TEST_F(TypedAggregates, TheQueriesOfABatchAgreeWhileRowsArrive) {
  auto inserting = std::async([&] {
    for (int i = 0; i < 30; ++i) {
      Sql("INSERT INTO Sales VALUES (NULL, 1, 1)");
    }
  });
  while (inserting.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    const std::vector<QueryResult> results =
        client.ExecuteBatch({Sales().Count().Build(), SqlQuery{"SELECT 1 WHERE false"},
                             SqlQuery{"SELECT sum(i) FROM generate_series(1, 200000) s(i)"},
                             SqlQuery{"SELECT count(*) FROM Sales"}});
    ASSERT_EQ(LinesOf(results[0].rows), LinesOf(results[3].rows));
    ASSERT_EQ(results[1].rows.row_count, 0U);
  }
  inserting.get();
  EXPECT_TRUE(FailsWith(ErrorCode::kInvalidArgument, "Query 2: A statement that writes", [&] {
    (void)client.ExecuteBatch({SqlQuery{"SELECT 1"}, SqlQuery{"DELETE FROM Sales"}});
  }));
}

}  // namespace
}  // namespace orrery
