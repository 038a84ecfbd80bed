#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <random>

#include "storage/sort/row_sort.h"
#include "storage/sort/stretch_merge.h"

namespace orrery {
namespace {

Value RandomValue(Type type, std::mt19937_64& random) {
  const auto number = static_cast<std::int64_t>(random() % 3 == 0 ? random() : random() % 5 - 2);
  switch (type.physical()) {
    case Physical::kInt64:
      return Value::Of(type, type == kBooleanType ? number & 1 : number);
    case Physical::kInt128:
      return Value::Of<Int128>(type, Int128{number} * (random() % 2 == 0 ? 1 : 1'000'000'007));
    case Physical::kDouble:
      return Value::Double(number == 2   ? std::numeric_limits<double>::quiet_NaN()
                           : number == 1 ? -0.0
                                         : static_cast<double>(number) / 3);
    case Physical::kText:
      break;
  }
  std::string text(random() % 3 * 7, 'p');
  for (std::size_t count = random() % 4; count > 0; --count) {
    text += std::string_view("\0a\xC3", 3)[random() % 3];
  }
  return Value::Text(text);
}

TEST(SortTest, OrdersAsComparingValuesDoes) {
  const std::vector types = {kBooleanType, kBigIntType, Type::Numeric(38, 0), kDoubleType,
                             kTextType};
  MemoryBudget memory(std::size_t{1} << 30);
  Scheduler scheduler(2);
  const Cancellation cancellation;
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 120; ++trial) {
    std::vector<std::uint32_t> expected(random() % 400);
    std::vector<SortKeyColumn> key(1 + random() % 4);
    for (SortKeyColumn& part : key) {
      part.column = Column(types[random() % types.size()]);
      const bool has_nulls = random() % 2 == 0;
      while (part.column.size() < expected.size()) {
        part.column.AppendValue(has_nulls && random() % 4 == 0
                                    ? Value::Null(part.column.type())
                                    : RandomValue(part.column.type(), random));
      }
    }
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::sort(expected, [&](std::uint32_t left, std::uint32_t right) {
      for (const SortKeyColumn& part : key) {
        if (const int order = Compare(part.column.ValueAt(left), part.column.ValueAt(right))) {
          return order < 0;
        }
      }
      return left < right;
    });
    ASSERT_EQ(SortedOrder(key, {scheduler, memory, cancellation}), expected) << "trial " << trial;
  }
}

/// Rows of a key and a number that tells them apart. Every seventh number is NULL.
class RowOrderTest : public testing::Test {
 protected:
  using Row = std::pair<std::int64_t, std::int64_t>;

  RowOrderTest() { layout_.key_stores.resize(2); }

  static Batch BatchOf(std::span<const Row> rows) {
    Batch batch{rows.size(), {Column(kBigIntType), Column(kBigIntType)}};
    for (const auto& [key, number] : rows) {
      batch.columns[0].Append(key);
      number % 7 == 0 ? batch.columns[1].AppendNull() : batch.columns[1].Append(number);
    }
    return batch;
  }

  void AddRows(std::size_t count, std::uint64_t key_count) {
    while (count-- > 0) {
      rows_.emplace_back(static_cast<std::int64_t>(random_() % key_count) - 5, rows_.size());
    }
  }

  /// Each is sorted, and comes in parts.
  std::vector<std::vector<KeyedRows>> AddLists(std::size_t count, std::uint64_t key_count) {
    std::vector<std::vector<KeyedRows>> lists(count);
    for (std::vector<KeyedRows>& list : lists) {
      const std::size_t first = rows_.size();
      AddRows(1000 + random_() % 1000, key_count);
      std::span<Row> rest = std::span(rows_).subspan(first);
      std::ranges::sort(rest);
      while (!rest.empty()) {
        const Batch part = BatchOf(rest.first(std::min(rest.size(), 1 + random_() % 900)));
        list.push_back({part, {part.columns[0]}});
        rest = rest.subspan(part.row_count);
      }
    }
    return lists;
  }

  void ExpectStablySorted(const Batch& actual) {
    std::ranges::sort(rows_);
    const Batch expected = BatchOf(std::exchange(rows_, {}));
    ASSERT_EQ(actual.row_count, expected.row_count);
    for (std::size_t row = 0; row < expected.row_count; ++row) {
      ASSERT_EQ(actual.columns[0].ValueAt(row), expected.columns[0].ValueAt(row)) << row;
      ASSERT_EQ(actual.columns[1].ValueAt(row), expected.columns[1].ValueAt(row)) << row;
    }
  }

  TableLayout layout_;
  MemoryBudget memory_{std::size_t{1} << 30};
  Scheduler scheduler_{2};
  Cancellation cancellation_;
  TaskContext context_{scheduler_, memory_, cancellation_};
  std::mt19937_64 random_{2};
  std::vector<Row> rows_;
};

TEST_F(RowOrderTest, KeysOfSmallAndLargeRangesSortAlike) {
  for (const std::uint64_t key_count : {1, 40, 2999, 1'000'000}) {
    AddRows(3000, key_count);
    const std::span<const Row> rows = rows_;
    ExpectStablySorted(SortRows(layout_, std::vector<std::size_t>{0},
                                {BatchOf(rows.first(6)), BatchOf(rows.subspan(6))}, context_));
  }
}

TEST_F(RowOrderTest, ListsThatSeldomTakeTurnsAreMergedByStretches) {
  for (std::size_t list_count = 2; list_count < 8; ++list_count) {
    const auto merged = TryMergeStretches(layout_, AddLists(list_count, 12), context_);
    ASSERT_TRUE(merged.has_value());
    ExpectStablySorted(merged.value_or(Batch{}));
  }
}

TEST_F(RowOrderTest, ListsThatOftenTakeTurnsAreLeftToTheSort) {
  EXPECT_FALSE(TryMergeStretches(layout_, AddLists(3, 100'000), context_).has_value());
}

}  // namespace
}  // namespace orrery
