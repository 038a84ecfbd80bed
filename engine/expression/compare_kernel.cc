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

constexpr std::size_t kTextMarks = 2048;

/// Tells most unequal texts apart, by their sizes and their first and last bytes.
std::size_t MarkOf(std::string_view text) {
  if (text.empty()) {
    return 0;
  }
  return (text.size() * 409 + text.front() * 37 + text.back()) % kTextMarks;
}

/// Compares only the texts whose marks are `wanted`, which are found without a branch.
template <typename Wanted, typename Test>
void TestMarkedTexts(std::span<const std::string_view> texts, bool negated, Truths& truths,
                     Wanted wanted, Test test) {
  std::vector<std::uint32_t> alike(texts.size());
  std::size_t count = 0;
  for (std::uint32_t row = 0; row < texts.size(); ++row) {
    alike[count] = row;
    count += wanted(MarkOf(texts[row])) ? 1 : 0;
  }
  std::ranges::fill(truths, negated ? kTrue : kFalse);
  for (const std::uint32_t row : std::span(alike).first(count)) {
    truths[row] = test(texts[row]) != negated ? kTrue : kFalse;
  }
}

template <typename T>
bool IsAmong(std::span<const T> members, T value) {
  constexpr std::size_t kShortList = 8;
  return members.size() <= kShortList
             ? std::ranges::any_of(members, [&](T member) { return Equal(member, value); })
             : std::ranges::binary_search(members, value, [](T a, T b) { return Less(a, b); });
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
      if constexpr (std::is_same_v<T, std::string_view>) {
        if (right.constant) {
          const T constant = right.column.values<T>().front();
          TestMarkedTexts(
              lefts.values<T>(), op == CompareOp::kNotEqual, truths,
              [own = MarkOf(constant)](std::size_t mark) { return mark == own; },
              [constant](T text) { return text == constant; });
          return;
        }
      }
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
  if (type.holds_views()) {
    table_.assign(kTextMarks, kFalse);
    for (const std::string_view member : sorted_.values<std::string_view>()) {
      table_[MarkOf(member)] = kTrue;
    }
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
  if (column.type().holds_views()) {
    const auto members = sorted_.values<std::string_view>();
    TestMarkedTexts(
        column.values<std::string_view>(), /*negated=*/false, truths,
        [table = table_.data()](std::size_t mark) { return table[mark] == kTrue; },
        [members](std::string_view text) { return IsAmong(members, text); });
  } else if (!table_.empty()) {
    const auto least = static_cast<std::uint64_t>(sorted_.values<std::int64_t>().front());
    const std::span<const std::uint8_t> table = table_;
    std::ranges::transform(column.values<std::int64_t>(), truths.begin(), [=](std::int64_t value) {
      return table[std::min<std::uint64_t>(value - least, table.size() - 1)];
    });
  } else {
    VisitPhysical(column.type(), [&]<typename T>() {
      const auto members = sorted_.values<T>();
      std::ranges::transform(column.values<T>(), truths.begin(),
                             [=](T value) { return IsAmong(members, value) ? kTrue : kFalse; });
    });
  }
  MarkNulls(column, truths);
  return truths;
}

}  // namespace orrery
