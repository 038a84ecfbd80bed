#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "client/sources/parquet/byte_reader.h"

namespace orrery::sources::parquet {

enum class ThriftKind : std::uint8_t {
  kStop,
  kTrue,
  kFalse,
  kByte,
  kInt16,
  kInt32,
  kInt64,
  kDouble,
  kBytes,
  kList,
  kSet,
  kMap,
  kStruct,
  kUuid,
};

/// The next value in Thrift's compact protocol, to be read at most once. Debian's Thrift library
/// would bring Boost and Qt with it, for these few lines.
///
/// Every call throws kDataLoss if the value is of another kind.
class ThriftValue {
 public:
  /// A struct at the front of `bytes`.
  explicit ThriftValue(ByteReader& bytes) : ThriftValue(bytes, Kind::kStruct, 0) {}

  bool AsBoolean();
  std::int64_t AsInteger();
  /// An integer that is not negative.
  std::uint64_t AsCount();
  std::string_view AsBytes();
  /// These skip whatever `visit` leaves unread.
  void ForEachField(const std::function<void(int id, ThriftValue&)>& visit);
  void ForEachItem(const std::function<void(ThriftValue&)>& visit);

 private:
  using Kind = ThriftKind;

  ThriftValue(ByteReader& bytes, Kind kind, int depth);

  /// A boolean in a container takes a byte, unlike one in a struct.
  ThriftValue Item(int kind);
  void Claim(bool is_right_kind);
  void SkipIfUnread();

  ByteReader& bytes_;
  Kind kind_;
  int depth_;
  bool read_ = false;
};

}  // namespace orrery::sources::parquet
