#pragma once

#include <cstdint>
#include <string>

// The other half of ByteReader.

namespace orrery::sources::parquet {

template <typename T>
void AppendRaw(T value, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

inline void AppendVarint(std::uint64_t value, std::string& bytes) {
  for (; value >= 0x80; value >>= 7) {
    bytes += static_cast<char>(value | 0x80);
  }
  bytes += static_cast<char>(value);
}

inline void AppendZigZag(std::int64_t value, std::string& bytes) {
  AppendVarint(static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63),
               bytes);
}

}  // namespace orrery::sources::parquet
