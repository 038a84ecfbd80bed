#include "engine/execution/row_changes.h"

#include <string_view>
#include <type_traits>

#include "runtime/row_order.h"

namespace orrery {
namespace {

template <typename T>
bool Differ(const T& left, const T& right) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    if (left.data() == right.data()) {
      return left.size() != right.size();
    }
  }
  return left != right;
}

}  // namespace

void FlagChanges(const Column& column, std::size_t first, std::span<std::uint32_t> flags) {
  if (column.type().has_synonyms() || column.type().is_float()) {
    for (std::size_t row = first; std::uint32_t& flag : flags) {
      flag |= CompareValues(column, row - 1, column, row, {}) != 0 ? 1 : 0;
      ++row;
    }
    return;
  }
  VisitPhysical(column.type(), [&]<typename T>() {
    const T* values = column.values<T>().data();
    if (!column.may_have_nulls()) {
      for (std::size_t place = 0; place < flags.size(); ++place) {
        flags[place] |= Differ(values[first + place], values[first + place - 1]) ? 1 : 0;
      }
      return;
    }
    for (std::size_t row = first; std::uint32_t& flag : flags) {
      const bool is_null = column.IsNull(row);
      flag |=
          is_null != column.IsNull(row - 1) || (!is_null && Differ(values[row], values[row - 1]));
      ++row;
    }
  });
}

}  // namespace orrery
