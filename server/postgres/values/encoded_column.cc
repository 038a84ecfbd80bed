#include "server/postgres/values/encoded_column.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdint>
#include <limits>
#include <utility>

#include "proto/types/array.h"
#include "proto/types/calendar.h"
#include "proto/types/interval.h"
#include "proto/types/object_name.h"
#include "proto/types/postgres_oids.h"
#include "proto/types/uuid.h"
#include "proto/types/value_text.h"
#include "server/postgres/values/big_endian.h"
#include "server/postgres/values/binary_constants.h"
#include "server/postgres/values/binary_numeric.h"
#include "server/postgres/values/float_text.h"

namespace orrery::postgres {
namespace {

constexpr std::size_t kMaxIntegerCharacters = 20;

template <typename Integer>
constexpr auto kStoreAs =
    [](std::int64_t value, char* out) { return StoreBigEndian(static_cast<Integer>(value), out); };

char* StoreDate(std::int64_t days, char* out) {
  using Limits = std::numeric_limits<std::int32_t>;
  return kStoreAs<std::int32_t>(
      IsFiniteTime(days) ? days - kEpochDays : (days > 0 ? Limits::max() : Limits::min()), out);
}

char* StoreInterval(Int128 packed, char* out) {
  const Interval interval = Interval::Unpack(packed);
  return StoreBigEndian(interval.months,
                        StoreBigEndian(interval.days, StoreBigEndian(interval.micros, out)));
}

void AppendTextOfFloats(std::string_view array, Type element_type, std::string& out) {
  Column elements(element_type);
  UnpackElements(array, elements);
  const EncodedColumn texts(elements, Format::kText, absl::UTCTimeZone());
  out += '{';
  for (std::size_t row = 0; row < elements.size(); ++row) {
    out.append(row == 0 ? "" : ",").append(texts.IsNull(row) ? "NULL" : texts[row]);
  }
  out += '}';
}

void AppendBinaryArray(std::string_view array, Type type, std::string& out) {
  const Type element_type = type.element();
  const bool has_dimension = !array.empty() || type.array_form == ArrayForm::kVector;
  Column elements(element_type);
  UnpackElements(array, elements);
  AppendBigEndian<std::int32_t>(has_dimension ? 1 : 0, out);
  AppendBigEndian<std::int32_t>(std::ranges::count(elements.nulls(), 1) > 0 ? 1 : 0, out);
  AppendBigEndian(OidOf(element_type), out);
  if (!has_dimension) {
    return;
  }
  AppendBigEndian(static_cast<std::int32_t>(elements.size()), out);
  AppendBigEndian<std::int32_t>(type.first_subscript(), out);
  const EncodedColumn encoded(elements, Format::kBinary, absl::UTCTimeZone());
  for (std::size_t row = 0; row < elements.size(); ++row) {
    AppendBigEndian(encoded.IsNull(row) ? -1 : static_cast<std::int32_t>(encoded[row].size()), out);
    out += encoded[row];
  }
}

}  // namespace

EncodedColumn::EncodedColumn(Column column, Format format, absl::TimeZone zone)
    : column_(std::move(column)) {
  format == Format::kText ? EncodeText(zone) : EncodeBinary();
}

std::size_t EncodedColumn::ByteCount() const {
  if (!starts_.empty()) {
    return starts_.back();
  }
  std::size_t bytes = 0;
  for (std::size_t row = 0; row < column_.size(); ++row) {
    bytes += (*this)[row].size();
  }
  return bytes;
}

template <typename T, typename Append>
void EncodedColumn::EncodeEach(const Append& append) {
  const auto values = column_.values<T>();
  starts_.resize(values.size() + 1);
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!column_.IsNull(row)) {
      append(values[row], row);
    }
    starts_[row + 1] = bytes_.size();
  }
}

template <typename T, typename Store>
void EncodedColumn::StoreEach(std::size_t most_bytes, const Store& store) {
  const auto values = column_.values<T>();
  starts_.resize(values.size() + 1);
  bytes_.resize(values.size() * most_bytes);
  char* next = bytes_.data();
  for (std::size_t row = 0; row < values.size(); ++row) {
    next = column_.IsNull(row) ? next : store(values[row], next);
    starts_[row + 1] = next - bytes_.data();
  }
}

void EncodedColumn::EncodeText(absl::TimeZone zone) {
  const Type type = column_.type();
  if (type.id == TypeId::kBoolean) {
    StoreEach<std::int64_t>(1, [](std::int64_t value, char* out) {
      *out = value != 0 ? 't' : 'f';
      return out + 1;
    });
  } else if (type.is_integer()) {
    StoreEach<std::int64_t>(kMaxIntegerCharacters, [](std::int64_t value, char* out) {
      return std::to_chars(out, out + kMaxIntegerCharacters, value).ptr;
    });
  } else if (type.is_float()) {
    EncodeEach<double>([&](double value, std::size_t row) {
      AppendValueText(column_, row, zone, bytes_);
      AvoidHalfwayText(value, type, starts_[row], bytes_);
    });
  } else if (type.element().is_float() && type.first_subscript() == 1) {
    EncodeEach<std::string_view>([&](std::string_view array, std::size_t) {
      AppendTextOfFloats(array, type.element(), bytes_);
    });
  } else if (type.id != TypeId::kText && type.id != TypeId::kJson) {
    VisitPhysical(type, [&]<typename T>() {
      EncodeEach<T>([&](T, std::size_t row) { AppendValueText(column_, row, zone, bytes_); });
    });
  }
}

void EncodedColumn::EncodeBinary() {
  const absl::TimeZone utc = absl::UTCTimeZone();
  const Type type = column_.type();
  if (type == kOidType) {
    return StoreEach<std::int64_t>(sizeof(Oid), kStoreAs<Oid>);
  }
  if (type == kInternalCharType) {
    return EncodeEach<std::string_view>(
        [&](std::string_view text, std::size_t) { bytes_ += text.empty() ? '\0' : text[0]; });
  }
  switch (type.id) {
    case TypeId::kBoolean:
      return StoreEach<std::int64_t>(1, kStoreAs<std::int8_t>);
    case TypeId::kSmallInt:
      return StoreEach<std::int64_t>(2, kStoreAs<std::int16_t>);
    case TypeId::kInteger:
      return StoreEach<std::int64_t>(4, kStoreAs<std::int32_t>);
    case TypeId::kBigInt:
    case TypeId::kTime:
      return StoreEach<std::int64_t>(8, kStoreAs<std::int64_t>);
    case TypeId::kReal:
      return StoreEach<double>(4, [](double value, char* out) {
        return StoreBigEndian(std::bit_cast<std::uint32_t>(static_cast<float>(value)), out);
      });
    case TypeId::kDouble:
      return StoreEach<double>(8, [](double value, char* out) {
        return StoreBigEndian(std::bit_cast<std::uint64_t>(value), out);
      });
    case TypeId::kDate:
      return StoreEach<std::int64_t>(4, StoreDate);
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return StoreEach<std::int64_t>(8, [](std::int64_t micros, char* out) {
        return StoreBigEndian(IsFiniteTime(micros) ? micros - kEpochMicros : micros, out);
      });
    case TypeId::kInterval:
      return StoreEach<Int128>(16, StoreInterval);
    case TypeId::kUuid:
      return StoreEach<Int128>(
          16, [](Int128 uuid, char* out) { return std::ranges::copy(BytesOfUuid(uuid), out).out; });
    case TypeId::kNumeric:
      return VisitPhysical(type, [&]<typename T>() {
        std::string decimal;
        EncodeEach<T>([&](T, std::size_t row) {
          decimal.clear();
          AppendValueText(column_, row, utc, decimal);
          AppendBinaryNumeric(decimal, bytes_);
        });
      });
    case TypeId::kJsonb:
      return EncodeEach<std::string_view>([&](std::string_view, std::size_t row) {
        bytes_ += kJsonbVersion;
        AppendValueText(column_, row, utc, bytes_);
      });
    case TypeId::kArray:
      return EncodeEach<std::string_view>(
          [&](std::string_view array, std::size_t) { AppendBinaryArray(array, type, bytes_); });
    case TypeId::kObjectName:
      return StoreEach<std::string_view>(sizeof(Oid), [](std::string_view name, char* out) {
        return StoreBigEndian(OidOf(name), out);
      });
    case TypeId::kBytea:
      return;
    default:
      return EncodeText(utc);
  }
}

}  // namespace orrery::postgres
