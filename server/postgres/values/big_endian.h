#pragma once

#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

namespace orrery::postgres {

/// Returns the end of what it wrote.
template <std::integral Integer>
char* StoreBigEndian(Integer value, char* out) {
  for (std::size_t byte = sizeof(Integer); byte-- > 0;) {
    *out++ = static_cast<char>(static_cast<std::make_unsigned_t<Integer>>(value) >> (8 * byte));
  }
  return out;
}

template <std::integral Integer>
void AppendBigEndian(Integer value, std::string& out) {
  char bytes[sizeof(Integer)];
  StoreBigEndian(value, bytes);
  out.append(bytes, sizeof(bytes));
}

/// Takes it from the front of `bytes`. Requires: there are enough.
template <std::integral Integer>
Integer TakeBigEndian(std::string_view& bytes) {
  std::make_unsigned_t<Integer> value = 0;
  for (std::size_t byte = 0; byte < sizeof(Integer); ++byte) {
    value = value << 8 | static_cast<unsigned char>(bytes[byte]);
  }
  bytes.remove_prefix(sizeof(Integer));
  return static_cast<Integer>(value);
}

}  // namespace orrery::postgres
