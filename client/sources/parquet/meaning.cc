#include "client/sources/parquet/meaning.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "client/sources/parquet/julian_calendar.h"
#include "client/sources/source_options.h"
#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/interval.h"
#include "proto/types/json_scanner.h"
#include "proto/types/uuid.h"
#include "proto/types/value_text.h"

namespace orrery::sources::parquet {
namespace {

Type PlainType(Storage storage) {
  constexpr Type kTypes[] = {kBooleanType, kIntegerType, kBigIntType, kTimestampType,
                             kRealType,    kDoubleType,  kByteaType,  kByteaType};
  return kTypes[static_cast<std::size_t>(storage)];
}

Type IntegerType(const SchemaNode& leaf) {
  const Annotation& annotation = leaf.annotation;
  if (leaf.storage == Storage::kInt64) {
    return annotation.is_signed ? kBigIntType : Type::Numeric(20, 0);
  }
  const std::int64_t bits =
      std::min<std::int64_t>(annotation.bits, 32) + (annotation.is_signed ? 0 : 1);
  return bits <= 16 ? kSmallIntType : (bits <= 32 ? kIntegerType : kBigIntType);
}

std::optional<Type> TypeOf(const SchemaNode& leaf) {
  const Annotation& annotation = leaf.annotation;
  const Storage storage = *leaf.storage;
  const bool is_integer = storage == Storage::kInt32 || storage == Storage::kInt64;
  const bool is_bytes = storage == Storage::kBytes || storage == Storage::kFixedBytes;
  const auto has_width = [&](std::uint64_t bytes) {
    return storage == Storage::kFixedBytes && leaf.fixed_bytes == bytes;
  };
  const auto provided = [](bool fits, Type type) {
    return fits ? std::optional(type) : std::nullopt;
  };
  switch (annotation.meaning) {
    case Meaning::kPlain:
    case Meaning::kAlwaysNull:
      return storage == Storage::kInt96 && annotation.is_utc ? kTimestampTzType
                                                             : PlainType(storage);
    case Meaning::kString:
    case Meaning::kEnum:
      return provided(is_bytes, kTextType);
    case Meaning::kJson:
      return provided(is_bytes, kJsonbType);
    case Meaning::kVerbatimJson:
      return provided(is_bytes, kJsonType);
    case Meaning::kBson:
    case Meaning::kGeometry:
    case Meaning::kGeography:
      return provided(is_bytes, kByteaType);
    case Meaning::kInteger:
      return provided(is_integer, IntegerType(leaf));
    case Meaning::kDecimal:
      return provided((is_integer || is_bytes) && annotation.precision >= 1 &&
                          annotation.scale >= 0 && annotation.scale <= annotation.precision,
                      Type::Numeric(static_cast<int>(annotation.precision),
                                    static_cast<int>(annotation.scale)));
    case Meaning::kDate:
      return provided(storage == Storage::kInt32, kDateType);
    case Meaning::kTime:
      return provided(is_integer, kTimeType);
    case Meaning::kDuration:
    case Meaning::kMonths:
      return provided(is_integer, kIntervalType);
    case Meaning::kInterval:
      return provided(has_width(12), kIntervalType);
    case Meaning::kIntervalText:
      return provided(is_bytes, kIntervalType);
    case Meaning::kTimestamp:
      return provided(storage == Storage::kInt64,
                      annotation.is_utc ? kTimestampTzType : kTimestampType);
    case Meaning::kUuid:
      return provided(has_width(16), kUuidType);
    case Meaning::kFloat16:
      return provided(has_width(2), kRealType);
    default:
      return std::nullopt;
  }
}

/// Converts one column, value by value.
class Interpreter {
 public:
  Interpreter(const Column& stored, const SchemaNode& leaf, Type type, bool round,
              const RefuseValue& refuse)
      : stored_(stored), leaf_(leaf), type_(type), round_(round), refuse_(refuse) {}

  Column Run() {
    if (type_ == kUuidType) {
      return Map<std::string_view, Int128>(UuidFromBytes);
    }
    switch (leaf_.annotation.meaning) {
      case Meaning::kTime:
        return Map<std::int64_t, std::int64_t>(
            [&](std::int64_t ticks) { return TimeOfDay(ticks); });
      case Meaning::kDuration:
        return Map<std::int64_t, Int128>([&](std::int64_t ticks) {
          const Int128 micros = Micros(ticks);
          return Packed(
              [&] { return Interval::Checked(0, micros / kMicrosPerDay, micros % kMicrosPerDay); });
        });
      case Meaning::kMonths:
        return Map<std::int64_t, Int128>([&](std::int64_t months) {
          return Packed([&] { return Interval::Checked(months, 0, 0); });
        });
      case Meaning::kInterval:
        return Map<std::string_view, Int128>([&](std::string_view bytes) {
          const auto parts = ByteReader(bytes).Read<std::array<std::uint32_t, 3>>();
          return Packed(
              [&] { return Interval::Checked(parts[0], parts[1], Int128{parts[2]} * 1000); });
        });
      case Meaning::kIntervalText:
        return Map<std::string_view, Int128>([&](std::string_view text) {
          return Packed([&] {
            return Interval::Unpack(ParseValue(CheckedText(text), kIntervalType).As<Int128>());
          });
        });
      case Meaning::kFloat16:
        return Map<std::string_view, double>(HalfFloat);
      default:
        break;
    }
    if (type_.is_exact_number()) {
      return type_.physical() == Physical::kInt64 ? Exact<std::int64_t>() : Exact<Int128>();
    }
    if (type_.is_time()) {
      return Times();
    }
    if (type_.holds_views()) {
      return Map<std::string_view, std::string_view>(
          [&](std::string_view text) { return CheckedText(text); });
    }
    return stored_.WithType(type_);
  }

 private:
  template <typename From, typename To, typename Convert>
  Column Map(Convert convert) {
    result_ = Column::Uninitialized(type_, stored_.size());
    result_.AddNullsOf(stored_);
    if (type_.holds_views()) {
      result_.ShareTextOf(stored_);
    }
    const auto values = stored_.values<From>();
    const auto nulls = stored_.nulls();
    const auto results = result_.mutable_values<To>();
    for (std::size_t row = 0; row < values.size(); ++row) {
      row_ = row;
      results[row] =
          nulls.empty() || nulls[row] == 0 ? static_cast<To>(convert(values[row])) : To{};
    }
    return std::move(result_);
  }

  /// Returns a harmless value.
  template <typename T = std::int64_t>
  T Refuse(std::string reason) {
    result_.mutable_nulls()[row_] = 1;
    refuse_(row_, std::move(reason));
    return T{};
  }

  template <typename T>
  Column Exact() {
    const ExactRange range = RangeOf(type_);
    const auto checked = [&](Int128 units) {
      return range.Contains(units)
                 ? units
                 : Refuse(fmt::format("The value does not fit the file's own type, {}.",
                                      type_.ToString()));
    };
    if (stored_.type() == kTextType) {
      return Map<std::string_view, T>(
          [&](std::string_view bytes) { return checked(BigEndian(bytes)); });
    }
    if (leaf_.annotation.meaning == Meaning::kInteger && !leaf_.annotation.is_signed) {
      const std::uint64_t mask = leaf_.storage == Storage::kInt32 ? 0xFFFF'FFFF : ~std::uint64_t{0};
      return Map<std::int64_t, T>([&](std::int64_t bits) { return checked(bits & mask); });
    }
    return type_ == kBigIntType || type_ == kIntegerType ? stored_.WithType(type_)
                                                         : Map<std::int64_t, T>(checked);
  }

  /// Two's complement. A value too long for 128 bits becomes one that no numeric holds.
  static Int128 BigEndian(std::string_view bytes) {
    Int128 value = !bytes.empty() && (bytes.front() & 0x80) != 0 ? -1 : 0;
    for (const unsigned char byte : bytes) {
      if ((value << 8) >> 8 != value) {
        return kPowersOfTen[kMaxNumericDigits];
      }
      value = value << 8 | byte;
    }
    return value;
  }

  /// DuckDB writes infinities as the greatest value and its negative.
  Column Times() {
    if (leaf_.storage == Storage::kInt96) {
      return Map<std::string_view, std::int64_t>([&](std::string_view value) {
        ByteReader bytes(value);
        const auto nanos = bytes.Read<std::int64_t>();
        const std::int64_t julian_day = bytes.Read<std::int32_t>();
        return Timestamp(Int128{julian_day + kMinDay} * kMicrosPerDay + RoundedMicros(nanos));
      });
    }
    const std::int64_t greatest =
        type_ == kDateType ? std::numeric_limits<std::int32_t>::max() : kTimeInfinity;
    return Map<std::int64_t, std::int64_t>([&](std::int64_t value) {
      if (value == greatest || value == -greatest) {
        return value > 0 ? kTimeInfinity : kTimeMinusInfinity;
      }
      if (type_ == kDateType) {
        const std::int64_t day = leaf_.annotation.julian_zone ? FromJulianDays(value) : value;
        return day >= kMinDay && day <= kMaxDay ? day : Refuse("The date is out of range.");
      }
      return Timestamp(Micros(value));
    });
  }

  std::int64_t Timestamp(Int128 micros) {
    const bool fits = micros >= kMinDay * kMicrosPerDay && micros < (kMaxDay + 1) * kMicrosPerDay;
    if (!fits) {
      return Refuse("The timestamp is out of range.");
    }
    const Annotation& annotation = leaf_.annotation;
    const auto time = static_cast<std::int64_t>(micros);
    return annotation.julian_zone && annotation.is_utc
               ? FromJulianInstant(time, *annotation.julian_zone)
               : time;
  }

  Int128 Micros(std::int64_t ticks) {
    const std::int64_t step = leaf_.annotation.nanos_per_tick;
    return step == 1 ? RoundedMicros(ticks) : Int128{ticks} * (step / kNanosPerMicro);
  }

  std::int64_t RoundedMicros(std::int64_t nanos) {
    const std::int64_t excess = FloorModulo(nanos, kNanosPerMicro);
    if (excess != 0 && !round_) {
      return Refuse(
          "The time has a fraction of a microsecond, which cannot be stored. Pass --round.");
    }
    return FloorDivide(nanos, kNanosPerMicro) + (excess >= kNanosPerMicro / 2 ? 1 : 0);
  }

  std::int64_t TimeOfDay(std::int64_t ticks) {
    const Int128 micros = Micros(ticks);
    return micros >= 0 && micros <= kMicrosPerDay ? static_cast<std::int64_t>(micros)
                                                  : Refuse("The time of day is out of range.");
  }

  template <typename Make>
  Int128 Packed(Make make_interval) {
    try {
      return make_interval().Pack();
    } catch (const Error& error) {
      return Refuse(error.what());
    }
  }

  static double HalfFloat(std::string_view bytes) {
    const auto bits = ByteReader(bytes).Read<std::uint16_t>();
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    double size =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
    if (exponent == 31) {
      size = fraction == 0 ? std::numeric_limits<double>::infinity()
                           : std::numeric_limits<double>::quiet_NaN();
    }
    return bits >> 15 != 0 ? -size : size;
  }

  std::string_view CheckedText(std::string_view text) {
    if (text.size() > kMaxRowBytes) {
      return Refuse<std::string_view>(
          fmt::format("The value is longer than the limit of {} MiB.", kMaxRowBytes >> 20));
    }
    if (type_ == kByteaType) {
      return text;
    }
    // Most values are short and ASCII, for which a call of the library would cost more.
    char all_bits = 0;
    for (const char byte : text) {
      all_bits |= byte;
    }
    if ((all_bits & 0x80) != 0 && !simdjson::validate_utf8(text.data(), text.size())) {
      return Refuse<std::string_view>(
          "The value is binary data, not UTF-8 text. Make the column bytea.");
    }
    const std::string fault = type_ == kJsonType ? WhyNotJson(text) : "";
    return fault.empty() ? text : Refuse<std::string_view>(WhyNotParsed(text, type_));
  }

  const Column& stored_;
  const SchemaNode& leaf_;
  const Type type_;
  const bool round_;
  const RefuseValue& refuse_;
  Column result_;
  std::size_t row_ = 0;
};

}  // namespace

SourceColumn DescribeLeaf(const SchemaNode& leaf) {
  SourceColumn column;
  const Meaning meaning = leaf.annotation.meaning;
  Expect(leaf.storage >= Storage::kBoolean && leaf.storage <= Storage::kFixedBytes &&
             leaf.fixed_bytes <= std::numeric_limits<std::int32_t>::max(),
         "a column has an invalid type");
  if (meaning == Meaning::kDecimal && leaf.annotation.precision > kMaxNumericDigits) {
    column.refusal = fmt::format("is a decimal of more than {} digits", kMaxNumericDigits);
  } else if (meaning == Meaning::kPeriod) {
    column.refusal = "is a pandas period";
  } else if (column.type = TypeOf(leaf); !column.type) {
    column.refusal =
        fmt::format("has Parquet's logical type number {}", static_cast<std::int64_t>(meaning));
  }
  return column;
}

Type TypeToRead(const SchemaNode& leaf, Type own, Type wanted) {
  if (own == kByteaType && wanted != kByteaType) {
    const bool may_be_uuid = leaf.storage == Storage::kFixedBytes && leaf.fixed_bytes == 16;
    return may_be_uuid && wanted == kUuidType ? kUuidType : kTextType;
  }
  return own == kJsonbType ? kJsonType : own;
}

Column Interpret(const Column& stored, const SchemaNode& leaf, Type type, bool round,
                 const RefuseValue& refuse) {
  return Interpreter(stored, leaf, type, round, refuse).Run();
}

}  // namespace orrery::sources::parquet
