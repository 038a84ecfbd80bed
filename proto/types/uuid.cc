#include "proto/types/uuid.h"

#include "proto/types/bytea.h"
#include "proto/types/text_cursor.h"

namespace orrery {
namespace {

constexpr UInt128 kTopBit = UInt128{1} << 127;

}  // namespace

Int128 UuidFromBytes(std::string_view bytes) {
  UInt128 number = 0;
  for (const char byte : bytes) {
    number = number << 8 | static_cast<unsigned char>(byte);
  }
  return static_cast<Int128>(number ^ kTopBit);
}

UuidBytes BytesOfUuid(Int128 uuid) {
  UuidBytes bytes{};
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<char>((static_cast<UInt128>(uuid) ^ kTopBit) >> (120 - 8 * i));
  }
  return bytes;
}

std::optional<Int128> ParseUuid(std::string_view text) {
  TextCursor cursor(text);
  const bool braced = cursor.Accept('{');
  UInt128 number = 0;
  for (int place = 0; place < 32; ++place) {
    if (place > 0 && place % 4 == 0) {
      cursor.Accept('-');
    }
    const int digit = HexDigit(cursor.Peek());
    if (digit < 0) {
      return std::nullopt;
    }
    cursor.Take(1);
    number = number << 4 | digit;
  }
  if ((braced && !cursor.Accept('}')) || !cursor.at_end()) {
    return std::nullopt;
  }
  return static_cast<Int128>(number ^ kTopBit);
}

void AppendUuid(Int128 uuid, std::string& text) {
  const UuidBytes bytes = BytesOfUuid(uuid);
  const char* next = bytes.data();
  for (const std::size_t group : {4, 2, 2, 2, 6}) {
    text.append(next == bytes.data() ? 0 : 1, '-');
    AppendHex({next, group}, text);
    next += group;
  }
}

}  // namespace orrery
