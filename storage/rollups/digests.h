#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "proto/types/column.h"
#include "runtime/mutex.h"
#include "runtime/task_context.h"
#include "storage/keys/key_store.h"
#include "storage/segment/segment_part.h"

// Digests of content, by which pieces name their inputs. Files hold them, so a change here makes
// all pieces stale.

namespace orrery::rollup_storage {

inline constexpr std::uint64_t kDigestSeed = 0x6F72'7265'7279'2121;

/// Every bit of the result depends on every bit of both, so results may be added up.
[[nodiscard]] constexpr std::uint64_t Digest(std::uint64_t digest, std::uint64_t word) {
  for (const std::uint64_t odd : {0xBF58'476D'1CE4'E5B9U, 0x94D0'49BB'1331'11EBU}) {
    word = (word ^ word >> 31 ^ digest) * odd;
    digest = digest >> 29 | digest << 35;
  }
  return (word ^ word >> 30) + digest;
}

/// Takes each row's value into its digest.
void DigestValues(const Column& values, std::span<std::uint64_t> digests);

/// Of the segment's file, and of its parent's.
[[nodiscard]] std::uint64_t DigestOfFile(const StoredSegment& segment);
[[nodiscard]] std::uint64_t DigestOfDeletions(const StoredSegment& segment, BlockRange blocks);

/// Digests of the first keys of key spaces. It reads each key about once.
///
/// Thread safety: safe.
class KeyDigests {
 public:
  /// Of the codes below `size`. Requires: all are published.
  [[nodiscard]] std::uint64_t Of(const std::shared_ptr<KeyStore>& keys, Code size,
                                 const TaskContext& context);

 private:
  Mutex mutex_;
  /// The digest up to the start of each chunk of codes.
  std::map<std::weak_ptr<KeyStore>, std::vector<std::uint64_t>, std::owner_less<>> known_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::rollup_storage
