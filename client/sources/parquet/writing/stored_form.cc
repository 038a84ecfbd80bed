#include "client/sources/parquet/writing/stored_form.h"

#include <algorithm>
#include <limits>

#include "client/sources/parquet/writing/byte_writer.h"
#include "proto/types/uuid.h"
#include "proto/types/value_text.h"

namespace orrery::sources::parquet {
namespace {

constexpr int kMaxInt32Digits = 9;

/// Parquet's own interval is never negative, and ends at milliseconds.
bool IsStoredAsItsText(Type type) {
  return TravelsAsItsText(type) || type == kIntervalType || type.is_floating_decimal();
}

/// Without the plus signs of `-1 days +02:00:00`, which DuckDB does not read.
Column IntervalTexts(const Column& intervals) {
  Column texts(kTextType);
  for (std::size_t row = 0; row < intervals.size(); ++row) {
    std::string text = ValueText(intervals.ValueAt(row));
    std::erase(text, '+');
    intervals.IsNull(row) ? texts.AppendNull() : texts.Append<std::string_view>(text);
  }
  return texts;
}

SchemaNode Optional(Storage storage, const Annotation& annotation = {}) {
  return {.storage = storage,
          .fixed_bytes = sizeof(Int128),
          .repetition = Repetition::kOptional,
          .annotation = annotation};
}

}  // namespace

SchemaNode LeafFor(Type type) {
  using enum Storage;
  if (type.is_json()) {
    return Optional(kBytes, {Meaning::kJson});
  }
  if (type.id == TypeId::kText || IsStoredAsItsText(type)) {
    return Optional(kBytes, {Meaning::kString});
  }
  switch (type.id) {
    case TypeId::kBoolean:
      return Optional(kBoolean);
    case TypeId::kSmallInt:
      return Optional(kInt32, {.meaning = Meaning::kInteger, .bits = 16});
    case TypeId::kInteger:
      return Optional(kInt32);
    case TypeId::kBigInt:
      return Optional(kInt64);
    case TypeId::kReal:
      return Optional(kFloat);
    case TypeId::kDouble:
      return Optional(kDouble);
    case TypeId::kNumeric:
      return Optional(type.precision <= kMaxInt32Digits
                          ? kInt32
                          : (type.precision <= kMaxInt64Digits ? kInt64 : kFixedBytes),
                      {Meaning::kDecimal, type.precision, type.scale});
    case TypeId::kDate:
      return Optional(kInt32, {Meaning::kDate});
    case TypeId::kTime:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return Optional(kInt64,
                      {.meaning = type.is_timestamp() ? Meaning::kTimestamp : Meaning::kTime,
                       .nanos_per_tick = kNanosPerMicro,
                       .is_utc = type.id == TypeId::kTimestampTz});
    case TypeId::kUuid:
      return Optional(kFixedBytes, {Meaning::kUuid});
    default:
      return Optional(kBytes);
  }
}

Column ToStored(const Column& values) {
  if (values.type() == kIntervalType) {
    return IntervalTexts(values);
  }
  if (IsStoredAsItsText(values.type())) {
    return FormatColumn(values, absl::UTCTimeZone());
  }
  Column stored = values;
  if (values.type().is_time()) {
    // Infinities are the greatest value and its negative, as DuckDB has them.
    const std::int64_t greatest =
        values.type() == kDateType ? std::numeric_limits<std::int32_t>::max() : kTimeInfinity;
    for (std::int64_t& time : stored.mutable_values<std::int64_t>()) {
      time = std::clamp(time, -greatest, greatest);
    }
  }
  return stored;
}

void AppendPlain(std::int64_t value, const SchemaNode& leaf, std::string& bytes) {
  if (leaf.storage == Storage::kInt64) {
    AppendRaw(value, bytes);
  } else if (leaf.storage == Storage::kInt32) {
    AppendRaw(static_cast<std::int32_t>(value), bytes);
  } else {
    bytes += static_cast<char>(value);
  }
}

void AppendPlain(Int128 value, const SchemaNode& leaf, std::string& bytes) {
  if (leaf.annotation.meaning == Meaning::kUuid) {
    AppendRaw(BytesOfUuid(value), bytes);
  } else {
    AppendRaw(value, bytes);
    std::reverse(bytes.end() - sizeof value, bytes.end());
  }
}

void AppendPlain(double value, const SchemaNode& leaf, std::string& bytes) {
  leaf.storage == Storage::kFloat ? AppendRaw(static_cast<float>(value), bytes)
                                  : AppendRaw(value, bytes);
}

void AppendPlain(std::string_view value, const SchemaNode& /*leaf*/, std::string& bytes) {
  bytes += value;
}

}  // namespace orrery::sources::parquet
