#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include "runtime/mutex.h"
#include "storage/segment/segment_file.h"
#include "storage/segment/write_context.h"

namespace orrery {

enum class SegmentUse : std::uint8_t {
  kTable,
  /// To be read back once: quickly encoded, in small blocks, with no bounds on values. It counts as
  /// spilled.
  kScratch,
};

/// A segment's file while it is being written.
class SegmentOutput {
 public:
  SegmentOutput(SegmentUse use, const WriteContext& context);

  /// `bytes` holds the blocks of `entries`, whose offsets count from its start. This makes those
  /// the file's, and adds their checksums. Thread safety: safe with itself.
  void Write(std::string_view bytes, std::span<BlockEntry> entries);
  /// `entries` has a list for each column, and then one for any paths. The file is not synced yet.
  [[nodiscard]] SegmentFilePtr Finish(std::span<const std::uint32_t> column_ids,
                                      std::span<const BlockShape> blocks,
                                      std::span<const std::vector<BlockEntry>> entries,
                                      std::string_view path_directory, std::uint64_t parent_id);

 private:
  /// Returns the offset.
  std::uint64_t Append(std::string_view bytes);

  SegmentUse use_;
  std::shared_ptr<StoredFile> stored_;
  std::unique_ptr<OpenFile> file_;
  std::unique_ptr<SpillClaim> claim_;
  Mutex mutex_;
  /// The file's last bytes, which are not written yet, and where they belong.
  std::string tail_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t tail_offset_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace orrery
