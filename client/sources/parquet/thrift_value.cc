#include "client/sources/parquet/thrift_value.h"

namespace orrery::sources::parquet {

ThriftValue::ThriftValue(ByteReader& bytes, Kind kind, int depth)
    : bytes_(bytes), kind_(kind), depth_(depth) {
  constexpr int kMaxDepth = 32;
  Expect(depth <= kMaxDepth, "the metadata is nested too deeply");
}

void ThriftValue::Claim(bool is_right_kind) {
  Expect(is_right_kind, "a field of the metadata has the wrong type");
  read_ = true;
}

bool ThriftValue::AsBoolean() {
  Claim(kind_ == Kind::kTrue || kind_ == Kind::kFalse);
  return kind_ == Kind::kTrue;
}

std::int64_t ThriftValue::AsInteger() {
  Claim(kind_ >= Kind::kByte && kind_ <= Kind::kInt64);
  return kind_ == Kind::kByte ? bytes_.Read<std::int8_t>() : bytes_.ReadZigZag();
}

std::uint64_t ThriftValue::AsCount() {
  const std::int64_t count = AsInteger();
  Expect(count >= 0, "a size or position is negative");
  return count;
}

std::string_view ThriftValue::AsBytes() {
  Claim(kind_ == Kind::kBytes);
  return bytes_.Take(bytes_.ReadVarint());
}

void ThriftValue::ForEachField(const std::function<void(int, ThriftValue&)>& visit) {
  Claim(kind_ == Kind::kStruct);
  std::int16_t id = 0;
  while (const auto header = bytes_.Read<std::uint8_t>()) {
    id = static_cast<std::int16_t>(header >> 4 != 0 ? id + (header >> 4) : bytes_.ReadZigZag());
    ThriftValue field(bytes_, static_cast<Kind>(header & 15), depth_ + 1);
    visit(id, field);
    field.SkipIfUnread();
  }
}

ThriftValue ThriftValue::Item(int kind) {
  const bool is_boolean =
      static_cast<Kind>(kind) == Kind::kTrue || static_cast<Kind>(kind) == Kind::kFalse;
  return {bytes_, is_boolean ? Kind::kByte : static_cast<Kind>(kind), depth_ + 1};
}

void ThriftValue::ForEachItem(const std::function<void(ThriftValue&)>& visit) {
  Claim(kind_ == Kind::kList || kind_ == Kind::kSet);
  const auto header = bytes_.Read<std::uint8_t>();
  for (auto left = header >> 4 == 15 ? bytes_.ReadVarint() : header >> 4; left > 0; --left) {
    ThriftValue item = Item(header & 15);
    visit(item);
    item.SkipIfUnread();
  }
}

void ThriftValue::SkipIfUnread() {
  if (read_ || kind_ == Kind::kTrue || kind_ == Kind::kFalse) {
    return;
  }
  switch (kind_) {
    case Kind::kDouble:
    case Kind::kUuid:
      bytes_.Take(kind_ == Kind::kDouble ? 8 : 16);
      return;
    case Kind::kBytes:
      AsBytes();
      return;
    case Kind::kList:
    case Kind::kSet:
      return ForEachItem([](ThriftValue&) {});
    case Kind::kStruct:
      return ForEachField([](int, ThriftValue&) {});
    case Kind::kMap:
      if (std::uint64_t left = bytes_.ReadVarint(); left > 0) {
        for (const auto kinds = bytes_.Read<std::uint8_t>(); left > 0; --left) {
          Item(kinds >> 4).SkipIfUnread();
          Item(kinds & 15).SkipIfUnread();
        }
      }
      return;
    default:
      AsInteger();
  }
}

}  // namespace orrery::sources::parquet
