#include "server/postgres/values/decoding.h"

#include <bit>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "proto/types/array.h"
#include "proto/types/calendar.h"
#include "proto/types/error.h"
#include "proto/types/interval.h"
#include "proto/types/postgres_oids.h"
#include "proto/types/sql_states.h"
#include "proto/types/utf8.h"
#include "proto/types/uuid.h"
#include "proto/types/value_text.h"
#include "server/postgres/values/big_endian.h"
#include "server/postgres/values/binary_constants.h"
#include "server/postgres/values/binary_numeric.h"

namespace orrery::postgres {
namespace {

void AppendFromText(std::string_view text, absl::TimeZone zone, Column& column) {
  // The other types take nothing but ASCII, so their text is checked only to be quoted.
  const bool keeps_text = column.type().holds_views();
  if (keeps_text) {
    CheckClientText(text);
  }
  if (!AppendParsedValue(text, zone, column)) {
    CheckClientText(text);
    FailToParse(text, column.type());
  }
}

/// The bytes of one value of a type.
class BinaryValue {
 public:
  BinaryValue(std::string_view bytes, Type type) : rest_(bytes), type_(type) {}

  void Expect(bool is_sound) const {
    if (!is_sound) {
      FailToDecode(type_);
    }
  }
  std::string_view TakeBytes(std::size_t count) {
    Expect(count <= rest_.size());
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  std::string_view TakeRest() { return TakeBytes(rest_.size()); }
  template <typename Integer>
  Integer Take() {
    std::string_view bytes = TakeBytes(sizeof(Integer));
    return TakeBigEndian<Integer>(bytes);
  }

 private:
  std::string_view rest_;
  Type type_;
};

std::int64_t TakeDate(BinaryValue& value) {
  const auto days = value.Take<std::int32_t>();
  if (days == std::numeric_limits<std::int32_t>::max()) {
    return kTimeInfinity;
  }
  return days == std::numeric_limits<std::int32_t>::min() ? kTimeMinusInfinity
                                                          : CheckedDate(days + kEpochDays);
}

std::int64_t TakeTimestamp(BinaryValue& value) {
  const auto micros = value.Take<std::int64_t>();
  return IsFiniteTime(micros) ? CheckedTimestamp(Int128{micros} + kEpochMicros) : micros;
}

Int128 TakeInterval(BinaryValue& value) {
  const auto micros = value.Take<std::int64_t>();
  const auto days = value.Take<std::int32_t>();
  return Interval::Checked(value.Take<std::int32_t>(), days, micros).Pack();
}

/// Each server numbers its own enums, and all kinds of text have the same bytes.
bool CanHoldElements(Type element, Oid sent) {
  const BuiltInType* const built_in = FindBuiltInOid(sent);
  if (element.is_string() || element.id == TypeId::kEnum) {
    return built_in == nullptr || sent == OidOf(element) || built_in->category == 'S' ||
           sent == type_oid::kUnknown;
  }
  return sent == OidOf(element);
}

std::string ArrayFromBinary(std::string_view bytes, Type type) {
  std::string array;
  Column element(type.element());
  VisitBinaryArray(bytes, type, [&](std::optional<std::string_view> value) {
    element.Truncate(0);
    value ? AppendDecoded(*value, Format::kBinary, absl::UTCTimeZone(), element)
          : element.AppendNull();
    AppendElement(element, 0, array);
  });
  return array;
}

void AppendFromBinary(BinaryValue& value, Column& column) {
  const Type type = column.type();
  if (type == kOidType || type.is_object_name()) {
    return AppendFromText(std::to_string(value.Take<Oid>()), absl::UTCTimeZone(), column);
  }
  if (type == kInternalCharType) {
    const std::string_view byte = value.TakeBytes(1);
    return AppendFromText(byte[0] == '\0' ? "" : byte, absl::UTCTimeZone(), column);
  }
  switch (type.id) {
    case TypeId::kBoolean:
      return column.Append<std::int64_t>(value.Take<std::uint8_t>() != 0 ? 1 : 0);
    case TypeId::kSmallInt:
      return column.Append<std::int64_t>(value.Take<std::int16_t>());
    case TypeId::kInteger:
      return column.Append<std::int64_t>(value.Take<std::int32_t>());
    case TypeId::kBigInt:
      return column.Append(value.Take<std::int64_t>());
    case TypeId::kReal:
      return column.Append<double>(std::bit_cast<float>(value.Take<std::uint32_t>()));
    case TypeId::kDouble:
      return column.Append(std::bit_cast<double>(value.Take<std::uint64_t>()));
    case TypeId::kNumeric: {
      const std::optional<std::string> text = TextOfBinaryNumeric(value.TakeRest());
      value.Expect(text.has_value());
      return AppendFromText(*text, absl::UTCTimeZone(), column);
    }
    case TypeId::kDate:
      return column.Append(TakeDate(value));
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return column.Append(RoundSeconds(TakeTimestamp(value), type));
    case TypeId::kTime: {
      const auto micros = value.Take<std::int64_t>();
      value.Expect(micros >= 0 && micros <= kMicrosPerDay);
      return column.Append(RoundSeconds(micros, type));
    }
    case TypeId::kInterval:
      return column.Append(TakeInterval(value));
    case TypeId::kUuid:
      return column.Append(UuidFromBytes(value.TakeBytes(sizeof(UuidBytes))));
    case TypeId::kBytea:
      return column.Append(value.TakeRest());
    case TypeId::kArray:
      return column.Append<std::string_view>(ArrayFromBinary(value.TakeRest(), type));
    case TypeId::kJsonb:
      value.Expect(value.TakeBytes(1)[0] == kJsonbVersion);
      [[fallthrough]];
    default:
      return AppendFromText(value.TakeRest(), absl::UTCTimeZone(), column);
  }
}

}  // namespace

void AppendDecoded(std::string_view bytes, Format format, absl::TimeZone zone, Column& column) {
  if (format == Format::kText) {
    return AppendFromText(bytes, zone, column);
  }
  BinaryValue value(bytes, column.type());
  AppendFromBinary(value, column);
  value.Expect(value.TakeRest().empty());
}

void VisitBinaryArray(std::string_view bytes, Type type, const ElementTextVisitor& visit) {
  BinaryValue array(bytes, type);
  const auto dimensions = array.Take<std::int32_t>();
  array.Take<std::int32_t>();  // Whether it has a NULL.
  array.Expect(dimensions >= 0 && CanHoldElements(type.element(), array.Take<Oid>()));
  if (dimensions > 1) {
    Fail(ErrorCode::kBadValue, "Arrays have one dimension. Use jsonb for more.");
  }
  const std::uint32_t count = dimensions == 0 ? 0 : array.Take<std::uint32_t>();
  if (dimensions == 1 && array.Take<std::int32_t>() != type.first_subscript() && count > 0) {
    Fail(ErrorCode::kBadValue, "Arrays start at 1, and take no bounds.");
  }
  for (std::uint32_t index = 0; index < count; ++index) {
    const auto length = array.Take<std::int32_t>();
    visit(length == -1 ? std::nullopt : std::optional(array.TakeBytes(length)));
  }
  array.Expect(array.TakeRest().empty());
}

void CheckClientText(std::string_view text) {
  if (!IsUtf8(text)) {
    Fail(sqlstate::kInvalidEncoding,
         "The text is not valid UTF-8. Convert it, or send it as bytea.");
  }
  if (text.find('\0') != text.npos) {
    Fail(sqlstate::kInvalidEncoding, "Text cannot hold a zero byte. Send it as bytea.");
  }
}

void FailToDecode(Type type) {
  Fail(sqlstate::kInvalidBinary, "The bytes are not a valid {} in binary format.", type.ToString());
}

}  // namespace orrery::postgres
