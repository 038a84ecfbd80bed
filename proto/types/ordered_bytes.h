#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "proto/types/int128.h"
#include "proto/types/synonyms.h"

// The pieces of arrays and jsonb, whose bytes sort as their values do.

namespace orrery {

/// Throws: kDataLoss. Only a damaged file can hold bytes that were not written here.
[[noreturn]] void FailMalformedBytes();

/// An integer is a byte that gives its sign and length, and then digits in base 128.
inline constexpr int kOrderedZero = 0x40;
void AppendOrderedInteger(Int128 value, std::string& bytes);
void AppendIdleInteger(Int128 value, std::string& bytes);

// Each of these takes from the front of `bytes`.

inline std::string_view TakeBytes(std::string_view& bytes, std::size_t count) {
  if (count > bytes.size()) [[unlikely]] {
    FailMalformedBytes();
  }
  const std::string_view taken(bytes.data(), count);
  bytes.remove_prefix(count);
  return taken;
}
/// Takes `end` too, but does not return it.
inline std::string_view TakeUntil(std::string_view& bytes, char end) {
  const std::string_view taken = TakeBytes(bytes, bytes.find(end));
  bytes.remove_prefix(1);
  return taken;
}
Int128 TakeOrderedInteger(std::string_view& bytes);
/// What an idle run holds, or nothing if none is next.
inline std::string_view TakeIdleRun(std::string_view& bytes) {
  if (!bytes.starts_with(kIdleMark)) {
    return {};
  }
  bytes.remove_prefix(1);
  return TakeUntil(bytes, kIdleMark);
}

}  // namespace orrery
