#include "engine/write/value_range.h"

#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <string>

#include "proto/types/array.h"
#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/interval.h"
#include "proto/types/sql_states.h"

namespace orrery {
namespace {

ExactRange FiniteRange(Type type) {
  if (type.id == TypeId::kBoolean) {
    return {0, 1};
  }
  if (type.id == TypeId::kTime) {
    return {0, kMicrosPerDay};
  }
  if (type.id == TypeId::kDate) {
    return {kMinDay, kMaxDay};
  }
  if (type.is_timestamp()) {
    return {Int128{kMinDay} * kMicrosPerDay, Int128{kMaxDay + 1} * kMicrosPerDay - 1};
  }
  return RangeOf(type);
}

/// True proves it. It has no comparison, so that it is vectorised on every CPU.
/// Requires: `min <= 0 <= max`, so a difference can only wrap to negative when it should be.
bool SurelyWithin(std::span<const std::int64_t> values, std::uint64_t min, std::uint64_t max) {
  std::uint64_t signs = 0;
  for (const std::uint64_t value : values) {
    signs |= (value - min) | (max - value);
  }
  return signs >> 63 == 0;
}

template <typename T>
void CheckEach(Column& column, ExactRange range) {
  const Type type = column.type();
  const std::span<T> values = column.mutable_values<T>();
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (column.IsNull(row)) {
      values[row] = 0;
    } else if (!range.Contains(values[row]) &&
               (!type.is_time() || IsFiniteTime(static_cast<std::int64_t>(values[row])))) {
      std::string text;
      AppendDecimal(values[row], type.scale, text);
      Fail(sqlstate::kNumberOutOfRange, "The value {} is out of range for {}.", text,
           type.ToString());
    }
  }
}

void RoundToFloats(Column& column) {
  const std::span<double> values = column.mutable_values<double>();
  for (std::size_t row = 0; row < values.size(); ++row) {
    const double value = column.IsNull(row) ? 0 : values[row];
    if (std::isfinite(value) && std::abs(value) > std::numeric_limits<float>::max()) {
      Fail(sqlstate::kNumberOutOfRange, "The value {} is out of range for real.", value);
    }
    values[row] = static_cast<float>(value);
  }
}

}  // namespace

void EnforceValueRange(Column& column) {
  const Type type = column.type();
  if (type.id == TypeId::kReal) {
    RoundToFloats(column);
  } else if (type.is_array()) {
    column = MapElements(column, [](Column elements) {
      EnforceValueRange(elements);
      return elements;
    });
  } else if (type.id == TypeId::kInterval) {
    const std::span<Int128> values = column.mutable_values<Int128>();
    for (std::size_t row = 0; row < values.size(); ++row) {
      values[row] = column.IsNull(row) ? 0 : Interval::Unpack(values[row]).Pack();
    }
  } else if (type.id == TypeId::kNumeric && type.physical() == Physical::kInt128) {
    CheckEach<Int128>(column, RangeOf(type));
  } else if (type.physical() == Physical::kInt64 && type.id != TypeId::kBigInt) {
    const ExactRange range = FiniteRange(type);
    if (!SurelyWithin(column.values<std::int64_t>(), static_cast<std::uint64_t>(range.min),
                      static_cast<std::uint64_t>(range.max))) {
      CheckEach<std::int64_t>(column, range);
    }
  }
}

}  // namespace orrery
