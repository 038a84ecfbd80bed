#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <random>

#include "storage/sort/row_sort.h"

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

}  // namespace
}  // namespace orrery
