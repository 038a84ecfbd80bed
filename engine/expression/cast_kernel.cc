#include "engine/expression/cast_kernel.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "engine/expression/operand.h"
#include "proto/types/array.h"
#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/floating_decimal.h"
#include "proto/types/sql_states.h"
#include "proto/types/value_text.h"

namespace orrery {
namespace {

/// `convert` sees the values in NULLs' places too, and must not trap on them.
template <typename From, typename To, typename Function>
Column ConvertAll(const Column& column, Type type, Function convert) {
  Column result = Column::Uninitialized(type, column.size());
  std::ranges::transform(column.values<From>(), result.mutable_values<To>().begin(), convert);
  result.AddNullsOf(column);
  return result;
}

/// `convert` gives nothing for a value out of the range of `type`.
template <typename From, typename To, typename Function>
Column ConvertChecked(const Column& column, Type type, OutOfRange out_of_range, Function convert) {
  const bool wide = std::is_same_v<To, Int128> && type.is_exact_number();
  Column result = Column::Uninitialized(wide ? Type::Numeric(kMaxNumericDigits, type.scale) : type,
                                        column.size());
  const auto values = column.values<From>();
  const auto results = result.mutable_values<To>();
  for (std::size_t row = 0; row < values.size(); ++row) {
    const std::optional<To> converted = column.IsNull(row) ? To{} : convert(values[row]);
    if (!converted && out_of_range == OutOfRange::kNull) {
      result.mutable_nulls()[row] = 1;
    } else if (!converted) {
      constexpr std::size_t kShownCharacters = 80;
      const std::string text = ValueText(column.ValueAt(row));
      Fail(sqlstate::kNumberOutOfRange, "The value {}{} is out of range for {}.",
           text.substr(0, kShownCharacters), text.size() > kShownCharacters ? "..." : "",
           type.ToString());
    }
    results[row] = converted.value_or(To{});
  }
  result.AddNullsOf(column);
  return wide ? Narrowed(result, type) : result;
}

std::optional<Int128> Within(ExactRange range, std::optional<Int128> units) {
  return units && range.Contains(*units) ? units : std::nullopt;
}

Column ExactToExact(const Column& column, Type type, OutOfRange out_of_range) {
  const Type from = column.type();
  const int added = type.scale - from.scale;
  if (added >= 0 && AlwaysConverts(from, type)) {
    if (added == 0 && from.physical() == type.physical()) {
      return column.WithType(type);
    }
    if (from.physical() == Physical::kInt64 && type.physical() == Physical::kInt64) {
      const auto factor = static_cast<std::uint64_t>(kPowersOfTen[added]);
      return ConvertAll<std::int64_t, std::int64_t>(column, type, [=](std::int64_t units) {
        return static_cast<std::int64_t>(units * factor);
      });
    }
    if (from.physical() == Physical::kInt64 && added == 0) {
      return ConvertAll<std::int64_t, Int128>(column, type, [](Int128 units) { return units; });
    }
    if (from.physical() == Physical::kInt64) {
      const auto factor = static_cast<UInt128>(kPowersOfTen[added]);
      return ConvertAll<std::int64_t, Int128>(
          column, type, [=](Int128 units) { return static_cast<Int128>(units * factor); });
    }
  }
  const ExactRange range = RangeOf(type);
  return ConvertChecked<Int128, Int128>(
      Operand{column}.Widened().column, type, out_of_range, [&](Int128 units) {
        return Within(range, added == 0 ? units : Rescale(units, from.scale, type.scale));
      });
}

Column ExactToDouble(const Column& column) {
  const Type from = column.type();
  if (from.physical() == Physical::kInt64 && (from.scale == 0 || from.precision <= 15)) {
    // Both numbers are exact as doubles, or the divisor is 1, so there is one rounding.
    const auto divisor = static_cast<double>(kPowersOfTen[from.scale]);
    return ConvertAll<std::int64_t, double>(column, kDoubleType, [=](std::int64_t units) {
      return static_cast<double>(units) / divisor;
    });
  }
  return ConvertAll<Int128, double>(
      Operand{column}.Widened().column, kDoubleType,
      [&](Int128 units) { return DecimalToDouble(units, from.scale); });
}

/// As many as PostgreSQL takes.
int DigitsOfFloat(Type type) { return type.id == TypeId::kReal ? 6 : 15; }

Column ToFloatingDecimal(const Column& column, OutOfRange out_of_range) {
  const Type from = column.type();
  if (from.is_float()) {
    return ConvertChecked<double, Int128>(
        column, kFloatingDecimalType, out_of_range, [&](double value) {
          const auto number = FloatingDecimal::FromDouble(value, DigitsOfFloat(from));
          return number ? std::optional(number->Pack()) : std::nullopt;
        });
  }
  const auto pack = [&](Int128 units) {
    return FloatingDecimal::FromUnits(units, from.scale).Pack();
  };
  return from.physical() == Physical::kInt64
             ? ConvertAll<std::int64_t, Int128>(column, kFloatingDecimalType, pack)
             : ConvertAll<Int128, Int128>(column, kFloatingDecimalType, pack);
}

Column FloatingDecimalToExact(const Column& column, Type type, OutOfRange out_of_range) {
  const ExactRange range = RangeOf(type);
  return ConvertChecked<Int128, Int128>(column, type, out_of_range, [&](Int128 packed) {
    const FloatingDecimal number = FloatingDecimal::Unpack(packed);
    return Within(range, Rescale(number.units(), number.scale(), type.scale));
  });
}

Column FloatingDecimalToDouble(const Column& column, OutOfRange out_of_range) {
  return ConvertChecked<Int128, double>(column, kDoubleType, out_of_range, [](Int128 packed) {
    const double value = FloatingDecimal::Unpack(packed).ToDouble();
    return std::isinf(value) ? std::nullopt : std::optional(value);
  });
}

Column ToDouble(const Column& column, OutOfRange out_of_range) {
  if (column.type().is_floating_decimal()) {
    return FloatingDecimalToDouble(column, out_of_range);
  }
  return column.type().is_float() ? column.WithType(kDoubleType) : ExactToDouble(column);
}

Column FloatToExact(const Column& column, Type type, OutOfRange out_of_range) {
  const ExactRange range = RangeOf(type);
  const int digits = DigitsOfFloat(column.type());
  return ConvertChecked<double, Int128>(
      column, type, out_of_range, [&](double value) -> std::optional<Int128> {
        if (!type.is_integer()) {
          return Within(range, DoubleToDecimal(value, type.scale, digits));
        }
        if (!(value >= -0x1p63 && value < 0x1p63)) {
          return std::nullopt;
        }
        return Within(range, static_cast<std::int64_t>(std::rint(value)));
      });
}

Column DoubleToReal(const Column& column, OutOfRange out_of_range) {
  return ConvertChecked<double, double>(column, kRealType, out_of_range, [](double value) {
    const double rounded = static_cast<float>(value);
    const bool lost = std::isinf(rounded) != std::isinf(value) || (rounded == 0) != (value == 0);
    return lost ? std::nullopt : std::optional(rounded);
  });
}

Column TimeToTime(const Column& column, Type type) {
  if (column.type().is_timestamp() == type.is_timestamp()) {
    return column.WithType(type);
  }
  if (type.is_timestamp()) {
    return ConvertAll<std::int64_t, std::int64_t>(column, type, [](std::int64_t days) {
      return IsFiniteTime(days) ? std::clamp(days, kMinDay, kMaxDay) * kMicrosPerDay : days;
    });
  }
  return ConvertAll<std::int64_t, std::int64_t>(column, type, [](std::int64_t micros) {
    return IsFiniteTime(micros) ? FloorDivide(micros, kMicrosPerDay) : micros;
  });
}

}  // namespace

Column Convert(const Column& column, Type type, OutOfRange out_of_range) {
  const Type from = column.type();
  if (from == type) {
    return column;
  }
  if (type.is_array()) {
    return KeepsElementBytes(from.element(), type.element())
               ? column.WithType(type)
               : MapElements(column, [&](const Column& elements) {
                   return Convert(elements, type.element());
                 });
  }
  if (type.is_time()) {
    return TimeToTime(column, type);
  }
  if (type.is_floating_decimal()) {
    return ToFloatingDecimal(column, out_of_range);
  }
  if (type.is_exact_number() && from.is_floating_decimal()) {
    return FloatingDecimalToExact(column, type, out_of_range);
  }
  if (type.is_exact_number()) {
    return from.is_float() ? FloatToExact(column, type, out_of_range)
                           : ExactToExact(column, type, out_of_range);
  }
  Column doubles = ToDouble(column, out_of_range);
  return type.id == TypeId::kReal ? DoubleToReal(doubles, out_of_range) : std::move(doubles);
}

bool KeepsElementBytes(Type from, Type to) {
  return from.unlimited() == to || (from.is_exact_number() && to.is_exact_number() &&
                                    from.scale == to.scale && AlwaysConverts(from, to));
}

bool AlwaysConverts(Type from, Type to) {
  if (from.is_floating_decimal() || to.is_floating_decimal()) {
    return from == to || from.is_exact_number();
  }
  if (!to.is_exact_number()) {
    return from.id != TypeId::kDouble || to.id != TypeId::kReal;
  }
  if (from.is_float()) {
    return false;
  }
  const auto fits = [&](Int128 units) {
    return Within(RangeOf(to), Rescale(units, from.scale, to.scale)).has_value();
  };
  return fits(RangeOf(from).min) && fits(RangeOf(from).max);
}

}  // namespace orrery
