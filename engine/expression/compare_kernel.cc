#include "engine/expression/compare_kernel.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "proto/types/synonyms.h"

namespace orrery {
namespace {

template <typename T>
bool Equal(T left, T right) {
  return left == right;
}
bool Equal(double left, double right) {
  return left == right || (std::isnan(left) && std::isnan(right));
}

template <typename T>
bool Less(T left, T right) {
  return left < right;
}
bool Less(double left, double right) { return !(left >= right) && !std::isnan(left); }

void MarkNulls(const Column& column, Truths& truths) {
  const auto nulls = column.nulls();
  std::uint8_t* __restrict marked = truths.data();
  for (std::size_t row = 0; row < nulls.size(); ++row) {
    marked[row] = nulls[row] != 0 ? kUnknown : marked[row];
  }
}

template <typename T, typename Test>
void TestPairs(const Column& left, const Operand& right, bool negated, Truths& truths, Test test) {
  const auto lefts = left.values<T>();
  const T* rights = right.column.values<T>().data();
  std::uint8_t* __restrict results = truths.data();
  if (right.constant) {
    const T constant = *rights;
    for (std::size_t row = 0; row < lefts.size(); ++row) {
      results[row] = test(lefts[row], constant) != negated ? kTrue : kFalse;
    }
  } else {
    for (std::size_t row = 0; row < lefts.size(); ++row) {
      results[row] = test(lefts[row], rights[row]) != negated ? kTrue : kFalse;
    }
  }
}

}  // namespace

Truths TruthsOf(const Column& booleans) {
  Truths truths(booleans.size());
  std::ranges::transform(booleans.values<std::int64_t>(), truths.begin(),
                         [](std::int64_t value) { return (value & 1) * kTrue; });
  MarkNulls(booleans, truths);
  return truths;
}

Column BooleansOf(const Truths& truths) {
  Column booleans = Column::Uninitialized(kBooleanType, truths.size());
  std::ranges::transform(truths, booleans.mutable_values<std::int64_t>().begin(),
                         [](std::uint8_t truth) { return truth / kTrue; });
  if (std::ranges::count(truths, kUnknown) > 0) {
    std::ranges::transform(truths, booleans.mutable_nulls().begin(),
                           [](std::uint8_t truth) { return truth == kUnknown; });
  }
  return booleans;
}

Truths CompareRows(CompareOp op, const Operand& left, const Operand& right, std::size_t rows) {
  if (left.type().has_synonyms()) {
    return CompareRows(op, {ComparedValues(left.column), left.constant},
                       {ComparedValues(right.column), right.constant}, rows);
  }
  Truths truths(rows, kUnknown);
  if (right.constant && right.column.IsNull(0)) {
    return truths;
  }
  const Column lefts = left.Expanded(rows);
  VisitPhysical(left.type(), [&]<typename T>() {
    if (op == CompareOp::kEqual || op == CompareOp::kNotEqual) {
      TestPairs<T>(lefts, right, op == CompareOp::kNotEqual, truths,
                   [](T a, T b) { return Equal(a, b); });
    } else if (op == CompareOp::kLess || op == CompareOp::kGreaterEqual) {
      TestPairs<T>(lefts, right, op == CompareOp::kGreaterEqual, truths,
                   [](T a, T b) { return Less(a, b); });
    } else {
      TestPairs<T>(lefts, right, op == CompareOp::kLessEqual, truths,
                   [](T a, T b) { return Less(b, a); });
    }
  });
  MarkNulls(lefts, truths);
  if (!right.constant) {
    MarkNulls(right.column, truths);
  }
  return truths;
}

ValueSet::ValueSet(std::span<const Value> values, Type type) : sorted_(type) {
  for (const Value& value : values) {
    sorted_.AppendValue(value);
  }
  if (type.physical() != Physical::kInt64 || values.empty()) {
    return;
  }
  const auto members = sorted_.values<std::int64_t>();
  const auto width = static_cast<std::uint64_t>(members.back()) - members.front();
  if (width < std::max<std::size_t>(4096, 64 * members.size())) {
    table_.assign(width + 2, kFalse);
    for (const std::int64_t member : members) {
      table_[member - members.front()] = kTrue;
    }
  }
}

Truths ValueSet::Contains(const Column& column) const {
  Truths truths(column.size());
  if (!table_.empty()) {
    const auto least = static_cast<std::uint64_t>(sorted_.values<std::int64_t>().front());
    const std::span<const std::uint8_t> table = table_;
    std::ranges::transform(column.values<std::int64_t>(), truths.begin(), [=](std::int64_t value) {
      return table[std::min<std::uint64_t>(value - least, table.size() - 1)];
    });
  } else {
    VisitPhysical(column.type(), [&]<typename T>() {
      const auto members = sorted_.values<T>();
      std::ranges::transform(column.values<T>(), truths.begin(), [=](T value) {
        constexpr std::size_t kShortList = 8;
        const bool found =
            members.size() <= kShortList
                ? std::ranges::any_of(members, [&](T member) { return Equal(member, value); })
                : std::ranges::binary_search(members, value, [](T a, T b) { return Less(a, b); });
        return found ? kTrue : kFalse;
      });
    });
  }
  MarkNulls(column, truths);
  return truths;
}

}  // namespace orrery
