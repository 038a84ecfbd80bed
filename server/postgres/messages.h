#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "proto/types/error.h"
#include "server/postgres/values/big_endian.h"

// The fields of the protocol's messages. Numbers are big-endian.

namespace orrery::postgres {

/// From the client.
struct Message {
  /// 0 for those of the startup, which have no type.
  char type = 0;
  std::string_view body;
  /// If not null, the message was too large to keep, and has no body.
  const Error* refusal = nullptr;
};

/// Each call throws a protocol violation if the body ends too early.
class MessageReader {
 public:
  explicit MessageReader(std::string_view body) : rest_(body) {}

  [[nodiscard]] std::size_t size() const { return rest_.size(); }
  char Byte() { return Bytes(1).front(); }
  std::uint16_t Int16() { return Number<std::uint16_t>(); }
  std::int32_t Int32() { return Number<std::int32_t>(); }
  /// Up to a zero byte. Also throws: kBadValue unless it is UTF-8.
  std::string_view String();
  std::string_view Bytes(std::size_t count);
  /// Throws if anything is left.
  void End() const;

 private:
  template <typename Integer>
  Integer Number() {
    std::string_view bytes = Bytes(sizeof(Integer));
    return TakeBigEndian<Integer>(bytes);
  }

  std::string_view rest_;
};

/// Appends one message to `out`: `Reply(out, 'C').String(tag)`. It is whole once this is destroyed,
/// or is taken back if an exception destroys it.
class Reply {
 public:
  Reply(std::string& out, char type);
  Reply(const Reply&) = delete;
  Reply& operator=(const Reply&) = delete;
  ~Reply();

  Reply& Int8(int value) { return Number(static_cast<std::uint8_t>(value)); }
  Reply& Int16(int value) { return Number(static_cast<std::uint16_t>(value)); }
  Reply& Int32(std::int64_t value) { return Number(static_cast<std::uint32_t>(value)); }
  /// Ends it with a zero byte, and leaves out any that it holds.
  Reply& String(std::string_view text);
  Reply& Bytes(std::string_view bytes);

 private:
  Reply& Number(std::integral auto value) {
    AppendBigEndian(value, out_);
    return *this;
  }

  std::string& out_;
  const std::size_t start_;
  const int exceptions_ = std::uncaught_exceptions();
};

/// A message that has no body.
inline void WriteEmpty(char type, std::string& out) { const Reply reply(out, type); }

}  // namespace orrery::postgres
