#include "client/sources/values/typed_values.h"

#include <fmt/format.h>

#include <optional>
#include <utility>

#include "client/sources/values/value_reader.h"
#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/value_loss.h"
#include "proto/types/value_text.h"

namespace orrery::sources {
namespace {

bool IsCounted(Type type) { return type.is_exact_number() || type == kBooleanType; }

ExactRange CountedRange(Type type) {
  return type == kBooleanType ? ExactRange{0, 1} : RangeOf(type);
}

/// Whether every value of `from` is a value of `to`, with the same bits.
bool HasSameBits(Type from, Type to, absl::TimeZone zone) {
  if (from.is_array() && to.is_array()) {
    return HasSameBits(from.element(), to.element(), zone);
  }
  if (IsCounted(from) && IsCounted(to)) {
    return from.physical() == to.physical() && from.scale == to.scale &&
           CountedRange(to).Contains(CountedRange(from).min) &&
           CountedRange(to).Contains(CountedRange(from).max);
  }
  return from == to || (from == kRealType && to == kDoubleType) ||
         (from.id == TypeId::kText && to == kTextType) ||
         (from.is_timestamp() && to.is_timestamp() && to.dropped_digits == 0 &&
          zone == absl::UTCTimeZone());
}

class ColumnFitter {
 public:
  ColumnFitter(const Column& values, Conventions& conventions, std::size_t column,
               PieceBuilder& builder)
      : values_(values),
        conventions_(conventions),
        request_(conventions.requests()[column]),
        column_(column),
        builder_(builder) {}

  void Run() {
    const Type from = values_.type();
    const Type to = request_.type;
    const absl::TimeZone zone = conventions_.options().zone;
    if (from.element() == kTimestampTzType && to.element().is_time() &&
        to.element().id != TypeId::kTimestampTz && !conventions_.options().is_zone_named) {
      RefuseInstants();
    } else if (HasSameBits(from, to, zone) && (request_.nullable || !values_.may_have_nulls())) {
      builder_.column(column_) = values_.WithType(to);
    } else if (from.id == TypeId::kText || from == kJsonType) {
      ForEachValue([&](std::size_t row) {
        builder_.SetFromText(column_, row, values_.values<std::string_view>()[row]);
      });
    } else if (IsCounted(from) && IsCounted(to) && from.scale <= to.scale) {
      from.physical() == Physical::kInt64 ? FitExact<std::int64_t>() : FitExact<Int128>();
    } else if (from.is_time() && to.is_timestamp()) {
      FitTimes(zone);
    } else if (HasSameBits(from, to, zone)) {
      builder_.column(column_) = values_.WithType(to);
      ForEachValue([](std::size_t) {});
    } else {
      ForEachValue([&](std::size_t row) { SetThroughText(row); });
    }
  }

 private:
  template <typename Set>
  void ForEachValue(Set set) {
    for (std::size_t row = 0; row < values_.size(); ++row) {
      values_.IsNull(row) ? builder_.SetNull(column_, row) : set(row);
    }
  }

  template <typename From>
  void FitExact() {
    const Type to = request_.type;
    const Int128 factor = kPowersOfTen[to.scale - values_.type().scale];
    const ExactRange range{CountedRange(to).min / factor, CountedRange(to).max / factor};
    const auto units = values_.values<From>();
    const auto fit = [&]<typename To>(std::span<To> results) {
      ForEachValue([&](std::size_t row) {
        if (range.Contains(units[row])) {
          results[row] = static_cast<To>(units[row] * factor);
        } else {
          SetThroughText(row);
        }
      });
    };
    Column& result = builder_.column(column_);
    to.physical() == Physical::kInt64 ? fit(result.mutable_values<std::int64_t>())
                                      : fit(result.mutable_values<Int128>());
  }

  /// An instant and a wall-clock time convert in the load's zone.
  void FitTimes(absl::TimeZone zone) {
    const Type from = values_.type();
    const auto times = values_.values<std::int64_t>();
    const auto results = builder_.column(column_).mutable_values<std::int64_t>();
    ForEachValue([&](std::size_t row) {
      const std::int64_t time = from == kDateType ? DateToTimestamp(times[row]) : times[row];
      if ((from == kTimestampTzType) == (request_.type.id == TypeId::kTimestampTz)) {
        results[row] = time;
      } else {
        results[row] =
            from == kTimestampTzType ? InstantToLocal(time, zone) : LocalToInstant(time, zone);
      }
      if (RoundSeconds(results[row], request_.type) != results[row]) {
        SetThroughText(row, Value::Of(request_.type.unlimited(), results[row]));
      }
    });
  }

  void RefuseInstants() {
    ForEachValue([&](std::size_t row) {
      if (values_.type().is_array() || IsFiniteTime(values_.values<std::int64_t>()[row])) {
        builder_.Refuse(column_, row,
                        fmt::format("{} {}", Quoted(ValueText(values_.ValueAt(row))),
                                    WhyZoneIsNeeded(request_.type.element())));
      } else {
        SetThroughText(row);
      }
    });
  }

  void SetThroughText(std::size_t row) { SetThroughText(row, values_.ValueAt(row)); }

  /// The rules and messages for text apply, but this text is known to have a decimal point.
  void SetThroughText(std::size_t row, Value value) {
    if (!own_text_) {
      ValueOptions options = conventions_.options();
      options.decimal_mark = DecimalMark::kPoint;
      own_text_.emplace(std::vector{request_}, options);
    }
    const absl::TimeZone zone = conventions_.options().zone;
    if (value.type() == kTimestampTzType && request_.type == kDateType) {
      value = Value::Of(kTimestampType, InstantToLocal(value.As<std::int64_t>(), zone));
    }
    const std::string text = ValueText(value, zone);
    builder_.SetParsed(column_, row, text,
                       [&](Column& parsed) { return ReadValue(text, *own_text_, 0, parsed); });
  }

  const Column& values_;
  Conventions& conventions_;
  const ColumnRequest& request_;
  std::size_t column_;
  PieceBuilder& builder_;
  std::optional<Conventions> own_text_;
};

}  // namespace

void SetFromTypedValues(const Column& values, Conventions& conventions, std::size_t column,
                        PieceBuilder& builder) {
  ColumnFitter(values, conventions, column, builder).Run();
}

std::string RowText(std::span<const Column> columns, std::size_t row) {
  std::string line;
  for (const Column& column : columns) {
    line += &column == columns.data() ? "" : ",";
    if (column.IsNull(row)) {
      continue;
    }
    const std::string text = ValueText(column.ValueAt(row));
    const bool quoted = column.type().holds_views();
    line.append(quoted ? 1 : 0, '"');
    for (const char c : text) {
      line.append(c == '"' ? 2 : 1, c);
    }
    line.append(quoted ? 1 : 0, '"');
  }
  return line;
}

}  // namespace orrery::sources
