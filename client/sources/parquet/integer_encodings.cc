#include "client/sources/parquet/integer_encodings.h"

#include <algorithm>

#include "client/sources/parquet/writing/byte_writer.h"
#include "proto/types/int128.h"

namespace orrery::sources::parquet {
namespace {

/// Reads `values` of `width` bits each, packed from the lowest bit up, from the front of `bytes`.
/// `Word` has at least 7 bits more than `width`.
template <typename Word, typename T>
void UnpackBits(std::string_view bytes, std::size_t width, std::span<T> values) {
  Expect(values.size() * width <= bytes.size() * 8, "the data ends too soon");
  const Word mask = (Word{1} << width) - 1;
  for (std::size_t i = 0, bit = 0; i < values.size(); ++i, bit += width) {
    Word word = 0;
    if (bit / 8 + sizeof(Word) <= bytes.size()) [[likely]] {
      std::memcpy(&word, bytes.data() + bit / 8, sizeof(Word));
    } else {
      bytes.copy(reinterpret_cast<char*>(&word), sizeof(Word), bit / 8);
    }
    values[i] = static_cast<T>(word >> bit % 8 & mask);
  }
}

/// Some writers leave out the padding of the last group.
void SkipPacked(ByteReader& bytes, std::uint64_t count, std::size_t width) {
  bytes.Take(std::min<std::uint64_t>(count / 8 * width, bytes.rest().size()));
}

constexpr std::uint64_t kMaxRun = std::uint64_t{1} << 31;

/// Values are packed in groups of so many.
constexpr std::size_t kGroupSize = 8;

void AppendPacked(std::span<const std::uint32_t> values, int width, std::string& bytes) {
  const std::size_t groups = (values.size() + kGroupSize - 1) / kGroupSize;
  AppendVarint(groups << 1 | 1, bytes);
  std::uint64_t word = 0;
  int bits = 0;
  for (std::size_t i = 0; i < groups * kGroupSize; ++i) {
    word |= std::uint64_t{i < values.size() ? values[i] : 0} << bits;
    for (bits += width; bits >= 8; bits -= 8, word >>= 8) {
      bytes += static_cast<char>(word);
    }
  }
}

}  // namespace

void AppendRuns(std::span<const std::uint32_t> values, int width, std::string& bytes) {
  const auto run_at = [&](std::size_t start) {
    std::size_t end = start;
    while (end < values.size() && values[end] == values[start]) {
      ++end;
    }
    return end - start;
  };
  while (!values.empty()) {
    std::size_t count = 0;
    while (count < values.size() && run_at(count) < 2 * kGroupSize) {
      count = std::min(count + kGroupSize, values.size());
    }
    if (count > 0) {
      AppendPacked(values.first(count), width, bytes);
    } else {
      count = run_at(0);
      AppendVarint(count << 1, bytes);
      bytes.append(reinterpret_cast<const char*>(values.data()), (width + 7) / 8);
    }
    values = values.subspan(count);
  }
}

void DecodeRuns(ByteReader& bytes, int width, std::span<std::uint32_t> values) {
  Expect(width <= 32, "a bit width is too large");
  while (!values.empty()) {
    const std::uint64_t header = bytes.ReadVarint();
    const bool packed = (header & 1) != 0;
    Expect(header >> 1 < kMaxRun, "a run is too long");
    const std::uint64_t length = (header >> 1) * (packed ? 8 : 1);
    const auto run = values.first(std::min<std::uint64_t>(length, values.size()));
    if (packed) {
      UnpackBits<std::uint64_t>(bytes.rest(), width, run);
      SkipPacked(bytes, length, width);
    } else {
      std::uint32_t value = 0;
      bytes.Take((width + 7) / 8).copy(reinterpret_cast<char*>(&value), sizeof(value));
      std::ranges::fill(run, value);
    }
    values = values.subspan(run.size());
  }
}

void DecodeDeltas(ByteReader& bytes, std::span<std::int64_t> values) {
  const std::uint64_t block_size = bytes.ReadVarint();
  const std::uint64_t part_count = bytes.ReadVarint();
  Expect(bytes.ReadVarint() == values.size(), "a page has the wrong number of values");
  auto previous = static_cast<std::uint64_t>(bytes.ReadZigZag());
  if (values.empty()) {
    return;
  }
  values.front() = static_cast<std::int64_t>(previous);
  const std::uint64_t part_size = block_size / std::max<std::uint64_t>(part_count, 1);
  Expect(part_count > 0 && part_size > 0 && part_size < kMaxRun && part_size % 8 == 0,
         "a delta block has an invalid size");
  for (values = values.subspan(1); !values.empty();) {
    const auto least = static_cast<std::uint64_t>(bytes.ReadZigZag());
    for (const unsigned char width : bytes.Take(part_count)) {
      if (values.empty()) {
        break;
      }
      Expect(width <= 64, "a bit width is too large");
      const auto part = values.first(std::min<std::uint64_t>(part_size, values.size()));
      width <= 57 ? UnpackBits<std::uint64_t>(bytes.rest(), width, part)
                  : UnpackBits<UInt128>(bytes.rest(), width, part);
      SkipPacked(bytes, part_size, width);
      for (std::int64_t& value : part) {
        previous += least + value;
        value = static_cast<std::int64_t>(previous);
      }
      values = values.subspan(part.size());
    }
  }
}

}  // namespace orrery::sources::parquet
