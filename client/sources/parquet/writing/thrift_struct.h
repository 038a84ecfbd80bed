#pragma once

#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>

#include "client/sources/parquet/thrift_value.h"
#include "client/sources/parquet/writing/byte_writer.h"

namespace orrery::sources::parquet {

/// Builds a struct in Thrift's compact protocol.
/// Requires: each field's number is from 1 to 15 more than the one before it.
class ThriftStruct {
 public:
  ThriftStruct& Boolean(int id, bool value) {
    return Start(id, value ? ThriftKind::kTrue : ThriftKind::kFalse);
  }
  ThriftStruct& Byte(int id, std::int64_t value) {
    Start(id, ThriftKind::kByte).bytes_ += static_cast<char>(value);
    return *this;
  }
  /// Takes an enumerator too.
  ThriftStruct& Int32(int id, auto value) {
    return Start(id, ThriftKind::kInt32).Put(static_cast<std::int64_t>(value));
  }
  ThriftStruct& Int64(int id, std::uint64_t value) {
    return Start(id, ThriftKind::kInt64).Put(static_cast<std::int64_t>(value));
  }
  ThriftStruct& Bytes(int id, std::string_view value) {
    return Start(id, ThriftKind::kBytes).Put(value);
  }
  ThriftStruct& Struct(int id, const ThriftStruct& value) {
    return Start(id, ThriftKind::kStruct).Put(value);
  }
  /// `convert` makes each item an integer, bytes or a struct, as `kind` says.
  ThriftStruct& List(int id, ThriftKind kind, const auto& items, auto convert) {
    constexpr std::size_t kLongList = 15;
    const std::size_t size = std::size(items);
    Start(id, ThriftKind::kList);
    AppendHeader(size < kLongList ? size : kLongList, kind);
    if (size >= kLongList) {
      AppendVarint(size, bytes_);
    }
    for (const auto& item : items) {
      Put(convert(item));
    }
    return *this;
  }

  void AppendTo(std::string& bytes) const {
    bytes.append(bytes_).push_back(static_cast<char>(ThriftKind::kStop));
  }

 private:
  void AppendHeader(std::size_t number, ThriftKind kind) {
    bytes_ += static_cast<char>(number << 4 | static_cast<std::size_t>(kind));
  }
  ThriftStruct& Start(int id, ThriftKind kind) {
    AppendHeader(id - std::exchange(last_id_, id), kind);
    return *this;
  }
  ThriftStruct& Put(std::int64_t value) {
    AppendZigZag(value, bytes_);
    return *this;
  }
  ThriftStruct& Put(std::string_view value) {
    AppendVarint(value.size(), bytes_);
    bytes_ += value;
    return *this;
  }
  ThriftStruct& Put(const ThriftStruct& value) {
    value.AppendTo(bytes_);
    return *this;
  }

  std::string bytes_;
  int last_id_ = 0;
};

}  // namespace orrery::sources::parquet
