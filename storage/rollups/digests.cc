#include "storage/rollups/digests.h"

#include <array>
#include <bit>
#include <numeric>
#include <string_view>
#include <type_traits>

#include "storage/encoding/bit_packing.h"
#include "storage/files/frames.h"

namespace orrery::rollup_storage {
namespace {

constexpr std::size_t kChunkCodes = 4096;

template <typename T>
std::uint64_t DigestOfValue(std::uint64_t digest, const T& value) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return Digest(digest, Checksum(value));
  } else {
    for (const std::uint64_t word :
         std::bit_cast<std::array<std::uint64_t, sizeof(T) / sizeof(digest)>>(value)) {
      digest = Digest(digest, word);
    }
    return digest;
  }
}

std::uint64_t DigestOfCodes(const KeyStore& keys, std::size_t first, std::size_t end) {
  std::vector<Code> codes(end - first);
  std::iota(codes.begin(), codes.end(), static_cast<Code>(first));
  std::vector<std::uint64_t> digests;
  digests.reserve(codes.size());
  for (const Code code : codes) {
    digests.push_back(Digest(kDigestSeed, code));
  }
  for (std::size_t column = 0; column < keys.types().size(); ++column) {
    DigestValues(keys.Decode(codes, column), digests);
  }
  return std::reduce(digests.begin(), digests.end());
}

}  // namespace

void DigestValues(const Column& values, std::span<std::uint64_t> digests) {
  VisitPhysical(values.type(), [&]<typename T>() {
    const std::span<const T> all = values.values<T>();
    for (std::size_t row = 0; row < all.size(); ++row) {
      digests[row] = values.IsNull(row) ? Digest(digests[row] + kDigestSeed, kDigestSeed)
                                        : DigestOfValue(digests[row], all[row]);
    }
  });
}

std::uint64_t DigestOfFile(const StoredSegment& segment) {
  const std::uint64_t start =
      segment.parent() != nullptr ? DigestOfFile(*segment.parent()) : kDigestSeed;
  return Digest(Digest(start, segment.id()), segment.state().file->checksum());
}

std::uint64_t DigestOfDeletions(const StoredSegment& segment, BlockRange blocks) {
  std::uint64_t digest = kDigestSeed;
  for (std::size_t block = blocks.first; segment.state().deleted && block < blocks.end; ++block) {
    if (const std::uint64_t* bits = segment.deleted_bits(block)) {
      digest = Digest(Digest(digest, block),
                      Checksum({reinterpret_cast<const char*>(bits),
                                MaskWords(segment.row_count(block)) * sizeof(*bits)}));
    }
  }
  return digest;
}

std::uint64_t KeyDigests::Of(const std::shared_ptr<KeyStore>& keys, Code size,
                             const TaskContext& context) {
  const std::size_t chunks = size / kChunkCodes;
  const std::uint64_t rest = DigestOfCodes(*keys, chunks * kChunkCodes, size);
  if (chunks == 0) {
    return rest;
  }
  std::vector<std::uint64_t> sums;
  {
    const MutexLock lock(mutex_);
    std::erase_if(known_, [](const auto& entry) { return entry.first.expired(); });
    const std::vector<std::uint64_t>& known = known_.try_emplace(keys, 1, 0).first->second;
    if (chunks < known.size()) {
      return known[chunks] + rest;
    }
    sums = known;
  }
  const std::size_t done = sums.size() - 1;
  sums.resize(chunks + 1);
  context.ParallelFor(chunks - done, [&](std::size_t morsel, std::size_t) {
    const std::size_t chunk = done + morsel;
    sums[chunk + 1] = DigestOfCodes(*keys, chunk * kChunkCodes, (chunk + 1) * kChunkCodes);
  });
  for (std::size_t chunk = done; chunk < chunks; ++chunk) {
    sums[chunk + 1] += sums[chunk];
  }
  const MutexLock lock(mutex_);
  if (std::vector<std::uint64_t>& known = known_[keys]; known.size() < sums.size()) {
    known = sums;
  }
  return sums.back() + rest;
}

}  // namespace orrery::rollup_storage
