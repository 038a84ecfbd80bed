#include "proto/types/ordered_bytes.h"

#include "proto/types/error.h"

namespace orrery {

void FailMalformedBytes() {
  Fail(ErrorCode::kDataLoss, "A stored array or jsonb value is malformed. Restore a backup.");
}

void AppendOrderedInteger(Int128 value, std::string& bytes) {
  int digits = 0;
  for (Int128 rest = value < 0 ? ~value : value; rest != 0; rest >>= 7) {
    ++digits;
  }
  bytes += static_cast<char>(value < 0 ? kOrderedZero - 1 - digits : kOrderedZero + digits);
  while (digits-- > 0) {
    bytes += static_cast<char>(value >> (7 * digits) & 0x7F);
  }
}

void AppendIdleInteger(Int128 value, std::string& bytes) {
  bytes += kIdleMark;
  AppendOrderedInteger(value, bytes);
  bytes += kIdleMark;
}

Int128 TakeOrderedInteger(std::string_view& bytes) {
  const int head = static_cast<unsigned char>(TakeBytes(bytes, 1)[0]) - kOrderedZero;
  UInt128 value = head < 0 ? ~UInt128{0} : 0;
  for (const char digit : TakeBytes(bytes, head < 0 ? -1 - head : head)) {
    value = value << 7 | (digit & 0x7F);
  }
  return static_cast<Int128>(value);
}

}  // namespace orrery
