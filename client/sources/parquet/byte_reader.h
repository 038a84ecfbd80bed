#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "proto/types/error.h"

namespace orrery::sources::parquet {

static_assert(std::endian::native == std::endian::little);

/// Throws kDataLoss, with a clause that the caller puts after the file's name and the place.
inline void Expect(bool sound, const char* fault) {
  if (!sound) [[unlikely]] {
    Fail(ErrorCode::kDataLoss, "{}", fault);
  }
}

/// Reads bytes from left to right, and never past their end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }

  std::string_view Take(std::uint64_t count) {
    Expect(count <= rest_.size(), "the data ends too soon");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <typename T>
  T Read() {
    T value;
    std::memcpy(&value, Take(sizeof(T)).data(), sizeof(T));
    return value;
  }

  /// Seven bits to a byte, the lowest first.
  std::uint64_t ReadVarint() {
    std::uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      Expect(shift < 64, "a number is too long");
      const auto byte = Read<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) {
        return value;
      }
    }
  }

  std::int64_t ReadZigZag() {
    const std::uint64_t folded = ReadVarint();
    return static_cast<std::int64_t>(folded >> 1 ^ -(folded & 1));
  }

 private:
  std::string_view rest_;
};

}  // namespace orrery::sources::parquet
