#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "client/sources/input/input_file.h"
#include "client/sources/parquet/field.h"
#include "client/sources/parquet/metadata.h"
#include "proto/types/column.h"

namespace orrery::sources::parquet {

/// One column in one row group. The parts outlive its pages.
struct Chunk {
  const InputFile& file;
  const Leaf& leaf;
  const ChunkLocation& location;
  /// The leaf is part of a list, map or struct.
  bool is_nested = false;
};

/// Consecutive values of a leaf. A NULL also stands for anything above it that is NULL or empty.
struct LeafValues {
  Column values;
  /// One for each value, if the leaf is nested.
  std::vector<Levels> levels;
};

/// Values in a file, which are read and decoded by the first thread that needs them.
///
/// Thread safety: safe.
class Page {
 public:
  /// `offset` is that of the bytes after the header. `dictionary` may be null.
  Page(const Chunk& chunk, const PageHeader& header, std::uint64_t offset,
       std::shared_ptr<Page> dictionary)
      : chunk_(chunk), header_(header), offset_(offset), dictionary_(std::move(dictionary)) {}

  [[nodiscard]] std::size_t size() const { return header_.value_count; }
  /// Of the leaf's `StoredType`. Throws: kDataLoss or kUnsupported.
  [[nodiscard]] const LeafValues& Values();

 private:
  LeafValues Decode() const;
  /// `levels` has 1 for each value that is not NULL, and 0 for others; or is empty if none is NULL.
  Column DecodeRows(std::string_view bytes, std::vector<std::uint32_t> levels) const;

  const Chunk chunk_;
  const PageHeader header_;
  const std::uint64_t offset_;
  const std::shared_ptr<Page> dictionary_;
  std::mutex mutex_;
  std::optional<LeafValues> values_;  ///< Guarded by `mutex_` until it is set.
};

struct PageSlice {
  std::shared_ptr<Page> page;
  std::size_t first = 0;
  std::size_t count = 0;
};

/// Requires: there is a slice. Throws: kDataLoss or kUnsupported.
[[nodiscard]] LeafValues Gather(const std::vector<PageSlice>& slices);

/// Walks through the page headers of a chunk. It reads the pages only of a leaf that repeats, as
/// nothing else tells where its rows start.
class PageWalker {
 public:
  explicit PageWalker(const Chunk& chunk) : chunk_(chunk), offset_(chunk.location.offset) {}

  /// How many of the next `count` rows take about `bytes` once decoded; at least one.
  /// Throws: kDataLoss or kUnsupported, as `Take` does.
  [[nodiscard]] std::size_t RowsWithin(std::size_t count, std::size_t bytes);
  /// Where the next `count` rows are.
  [[nodiscard]] std::vector<PageSlice> Take(std::size_t count);

 private:
  PageHeader ReadHeader();
  /// False at the end of the chunk.
  bool AddPage();

  struct Stretch {
    std::size_t row_count = 0;
    std::size_t value_count = 0;
  };
  /// Requires: the leaf repeats.
  Stretch Measure(std::size_t max_rows, std::size_t max_bytes);

  Chunk chunk_;
  std::uint64_t offset_;
  std::shared_ptr<Page> dictionary_;
  std::uint64_t values_seen_ = 0;
  std::deque<PageSlice> ahead_;
};

}  // namespace orrery::sources::parquet
