#include "proto/flight/arrow_array.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "proto/flight/malformed.h"
#include "proto/flight/type_mapping.h"
#include "proto/types/array.h"
#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/interval.h"
#include "proto/types/json_scanner.h"
#include "proto/types/utf8.h"
#include "proto/types/uuid.h"
#include "proto/types/value_text.h"

namespace orrery::flight {
namespace {

constexpr std::int64_t kMillisPerDay = kMicrosPerDay / 1000;
constexpr std::size_t kViewBytes = 16;
constexpr std::int32_t kMaxInlineViewBytes = 12;

template <typename T>
T At(std::string_view buffer, std::size_t index) {
  T value;
  std::memcpy(&value, buffer.data() + index * sizeof value, sizeof value);
  return value;
}

bool BitAt(std::string_view bits, std::size_t index) {
  return ((At<std::uint8_t>(bits, index / 8) >> (index % 8)) & 1) != 0;
}

template <typename Signed>
Int128 EitherSignAt(const ArrowType& type, std::string_view buffer, std::size_t row) {
  return type.is_signed ? Int128{At<Signed>(buffer, row)}
                        : Int128{At<std::make_unsigned_t<Signed>>(buffer, row)};
}

Int128 IntegerAt(const ArrowType& type, std::string_view buffer, std::size_t row) {
  switch (type.bits) {
    case 1:
      return BitAt(buffer, row) ? 1 : 0;
    case 8:
      return EitherSignAt<std::int8_t>(type, buffer, row);
    case 16:
      return EitherSignAt<std::int16_t>(type, buffer, row);
    case 32:
      return EitherSignAt<std::int32_t>(type, buffer, row);
    case 64:
      return EitherSignAt<std::int64_t>(type, buffer, row);
    case 128:
      return At<Int128>(buffer, row);
    default: {
      const auto low = At<Int128>(buffer, 2 * row);
      const bool fits = At<Int128>(buffer, 2 * row + 1) == (low < 0 ? -1 : 0);
      return fits ? low : kPowersOfTen[kMaxNumericDigits];
    }
  }
}

Int128 Micros(std::int64_t count, TimeUnit unit, FinerTimes finer_times) {
  switch (unit) {
    case TimeUnit::kSecond:
      return Int128{count} * kMicrosPerSecond;
    case TimeUnit::kMillisecond:
      return Int128{count} * 1000;
    case TimeUnit::kMicrosecond:
      return count;
    case TimeUnit::kNanosecond:
      break;
  }
  if (count % 1000 != 0 && finer_times == FinerTimes::kRefuse) {
    Fail(ErrorCode::kBadValue,
         "A value of {} nanoseconds would be rounded to microseconds. Round it first, or load it "
         "with the option round.",
         count);
  }
  return DivideRounded(count, 1000);
}

std::int64_t DateAt(const ArrowArray& array, std::size_t row) {
  if (array.field->type.bits == 64) {
    const auto millis = At<std::int64_t>(array.values, row);
    if (millis % kMillisPerDay != 0 && array.finer_times == FinerTimes::kRefuse) {
      Fail(ErrorCode::kBadValue,
           "A date of {} milliseconds would lose its time of day. Send it as a timestamp, or load "
           "it with the option round.",
           millis);
    }
    return CheckedDate(FloorDivide(millis, kMillisPerDay));
  }
  const auto days = At<std::int32_t>(array.values, row);
  if (days == kArrowInfiniteDate) {
    return kTimeInfinity;
  }
  return days <= -kArrowInfiniteDate ? kTimeMinusInfinity : CheckedDate(days);
}

std::int64_t TimestampAt(const ArrowArray& array, std::size_t row) {
  const auto count = At<std::int64_t>(array.values, row);
  if (count == kArrowInfiniteTimestamp) {
    return kTimeInfinity;
  }
  return count <= -kArrowInfiniteTimestamp
             ? kTimeMinusInfinity
             : CheckedTimestamp(Micros(count, array.field->type.unit, array.finer_times));
}

std::int64_t TimeAt(const ArrowArray& array, std::size_t row) {
  const ArrowType& type = array.field->type;
  const Int128 micros = Micros(static_cast<std::int64_t>(IntegerAt(type, array.values, row)),
                               type.unit, array.finer_times);
  if (micros < 0 || micros > kMicrosPerDay) {
    Fail(ErrorCode::kBadValue, "A time lies outside the day.");
  }
  return static_cast<std::int64_t>(micros);
}

Interval IntervalAt(const ArrowArray& array, std::size_t row) {
  const ArrowType& type = array.field->type;
  const auto word = [&](std::size_t index) {
    return At<std::int32_t>(array.values, row * (type.bits / 32) + index);
  };
  const auto micros = [&](std::int64_t count, TimeUnit unit) {
    return Micros(count, unit, array.finer_times);
  };
  if (type.kind == ArrowKind::kDuration) {
    return Interval::Checked(0, 0, micros(At<std::int64_t>(array.values, row), type.unit));
  }
  if (type.bits == 32) {
    return Interval::Checked(word(0), 0, 0);
  }
  if (type.bits == 64) {
    return Interval::Checked(0, word(0), micros(word(1), TimeUnit::kMillisecond));
  }
  return Interval::Checked(
      word(0), word(1), micros(At<std::int64_t>(array.values, 2 * row + 1), TimeUnit::kNanosecond));
}

std::string_view CheckedPart(std::string_view buffer, Int128 first, Int128 end) {
  CheckWellFormed(first >= 0 && first <= end && end <= std::ssize(buffer),
                  "text lies outside its buffer");
  return buffer.substr(static_cast<std::size_t>(first), static_cast<std::size_t>(end - first));
}

/// A view is a length, then either the text itself or its first bytes, buffer and offset.
std::string_view ViewedText(const ArrowArray& array, std::size_t row) {
  const std::string_view view = array.values.substr(row * kViewBytes, kViewBytes);
  const auto length = At<std::int32_t>(view, 0);
  if (length <= kMaxInlineViewBytes) {
    return CheckedPart(view.substr(sizeof length), 0, length);
  }
  const auto buffer = At<std::uint32_t>(view, 2);
  const Int128 offset = At<std::int32_t>(view, 3);
  CheckWellFormed(buffer < array.text.size(), "text names a buffer that is not there");
  return CheckedPart(array.text[buffer], offset, offset + length);
}

std::string_view TextAt(const ArrowArray& array, std::size_t row) {
  const ArrowType& type = array.field->type;
  if (type.is_view()) {
    return ViewedText(array, row);
  }
  if (type.kind == ArrowKind::kFixedSizeBinary) {
    return array.values.substr(row * type.fixed_size, type.fixed_size);
  }
  return CheckedPart(array.text.front(), IntegerAt(type, array.values, row),
                     IntegerAt(type, array.values, row + 1));
}

/// Fills the rows of a column that are not NULL.
class ColumnFiller {
 public:
  ColumnFiller(const ArrowArray& array, std::size_t first, Column& column)
      : array_(array), first_(first), column_(column) {}

  void Fill() {
    switch (array_.field->type.kind) {
      case ArrowKind::kFloat:
        return FillWith<double>([&](std::size_t row) {
          return array_.field->type.bits == 32 ? At<float>(array_.values, row)
                                               : At<double>(array_.values, row);
        });
      case ArrowKind::kDate:
        return FillWith<std::int64_t>([&](std::size_t row) { return DateAt(array_, row); });
      case ArrowKind::kTimestamp:
        return FillWith<std::int64_t>([&](std::size_t row) { return TimestampAt(array_, row); });
      case ArrowKind::kTime:
        return FillWith<std::int64_t>([&](std::size_t row) { return TimeAt(array_, row); });
      case ArrowKind::kInterval:
      case ArrowKind::kDuration:
        return FillWith<Int128>([&](std::size_t row) { return IntervalAt(array_, row).Pack(); });
      case ArrowKind::kBool:
      case ArrowKind::kInt:
      case ArrowKind::kDecimal:
        return column_.type().physical() == Physical::kInt128 ? FillExact<Int128>()
                                                              : FillExact<std::int64_t>();
      default:
        if (column_.type() == kUuidType) {
          return FillWith<Int128>(
              [&](std::size_t row) { return UuidFromBytes(TextAt(array_, row)); });
        }
        return FillText();
    }
  }

 private:
  template <typename T, typename ValueAt>
  void FillWith(const ValueAt& value_at) {
    const std::span<T> values = column_.mutable_values<T>();
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = column_.IsNull(i) ? T{} : value_at(first_ + i);
    }
  }

  template <typename T>
  void FillExact() {
    const Type type = column_.type();
    FillWith<T>([&](std::size_t row) {
      const Int128 units = IntegerAt(array_.field->type, array_.values, row);
      if (type.id == TypeId::kNumeric && !FitsDigits(units, type.precision)) {
        Fail(ErrorCode::kBadValue, "A decimal has more than the {} digits of its type.",
             type.precision);
      }
      return static_cast<T>(units);
    });
  }

  void FillText() {
    column_.KeepAlive(array_.body);
    std::size_t total_bytes = 0;
    FillWith<std::string_view>([&](std::size_t row) {
      const std::string_view text = TextAt(array_, row);
      total_bytes += text.size();
      CheckRepeatedText(total_bytes);
      if (column_.type() != kByteaType && !IsUtf8(text)) {
        Fail(ErrorCode::kBadValue, "Text is not valid UTF-8.");
      }
      if (column_.type() == kJsonType && !WhyNotJson(text).empty()) {
        FailToParse(text, kJsonType);
      }
      return text;
    });
  }

  const ArrowArray& array_;
  std::size_t first_;
  Column& column_;
};

bool IsNullAt(const ArrowArray& array, std::size_t row) {
  return !array.validity.empty() && !BitAt(array.validity, row);
}

Column ReadLists(const ArrowArray& lists, std::size_t first, std::size_t count) {
  constexpr std::size_t kPartElements = 16'384;
  const ArrowType& type = lists.field->type;
  const auto start = [&](std::size_t row) {
    return type.kind == ArrowKind::kFixedSizeList ? Int128{row} * type.fixed_size
                                                  : IntegerAt(type, lists.values, row);
  };
  const ArrowArray& elements = lists.children.front();
  Column arrays(SqlTypeOf(*lists.field));
  std::string array;
  std::size_t total_bytes = 0;
  for (std::size_t row = first; row < first + count; ++row) {
    if (IsNullAt(lists, row)) {
      arrays.AppendNull();
      continue;
    }
    CheckWellFormed(
        start(row) >= 0 && start(row) <= start(row + 1) && start(row + 1) <= elements.length,
        "a list lies outside its elements");
    array.clear();
    const auto end = static_cast<std::size_t>(start(row + 1));
    for (auto next = static_cast<std::size_t>(start(row)); next < end; next += kPartElements) {
      const Column part = elements.Read(next, std::min(kPartElements, end - next));
      for (std::size_t element = 0; element < part.size(); ++element) {
        AppendElement(part, element, array);
      }
      CheckRepeatedText(total_bytes + array.size());
    }
    total_bytes += array.size();
    arrays.Append<std::string_view>(array);
  }
  return arrays;
}

Column ReadFromDictionary(const ArrowArray& array, std::size_t first, std::size_t count) {
  std::vector<std::uint32_t> positions(count, Column::kNoRow);
  for (std::size_t i = 0; i < count; ++i) {
    if (!IsNullAt(array, first + i)) {
      const Int128 index = IntegerAt(array.field->dictionary->index, array.values, first + i);
      CheckWellFormed(index >= 0 && index < std::ssize(*array.dictionary),
                      "an index lies outside its dictionary");
      positions[i] = static_cast<std::uint32_t>(index);
    }
  }
  return array.dictionary->Take(positions);
}

}  // namespace

void CheckRepeatedText(std::size_t bytes) {
  constexpr std::size_t kMaxBytes = std::size_t{256} << 20;
  if (bytes > kMaxBytes) [[unlikely]] {
    Fail(ErrorCode::kInvalidArgument,
         "A few thousand rows repeat their text to more than {} MiB. Send smaller batches.",
         kMaxBytes >> 20);
  }
}

Column ArrowArray::Read(std::size_t first, std::size_t count) const {
  if (dictionary != nullptr) {
    return ReadFromDictionary(*this, first, count);
  }
  if (field->type.is_list()) {
    return ReadLists(*this, first, count);
  }
  const Type type = SqlTypeOf(*field);
  if (field->type.kind == ArrowKind::kNull) {
    return Column::Repeat(Value::Null(type), count);
  }
  Column column = Column::Uninitialized(type, count);
  if (!validity.empty()) {
    const std::span<std::uint8_t> nulls = column.mutable_nulls();
    for (std::size_t i = 0; i < count; ++i) {
      nulls[i] = IsNullAt(*this, first + i) ? 1 : 0;
    }
  }
  try {
    ColumnFiller(*this, first, column).Fill();
  } catch (const Error& error) {
    Fail(error.code(), "Column \"{}\": {}", field->name, error.what());
  }
  return column;
}

Value ArrowArray::ValueAt(std::size_t row) const {
  if (field->type.kind != ArrowKind::kUnion) {
    return Read(row, 1).ValueAt(0);
  }
  const auto id = std::ranges::find(field->child_ids, At<std::uint8_t>(validity, row));
  CheckWellFormed(id != field->child_ids.end(), "a union's row names a child that is not there");
  const ArrowArray& child = children[id - field->child_ids.begin()];
  const auto offset = At<std::uint32_t>(values, row);
  CheckWellFormed(offset < child.length, "a union's row lies outside its child");
  return child.ValueAt(offset);
}

}  // namespace orrery::flight
