#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "client/sources/input/input_file.h"
#include "client/sources/parquet/metadata.h"
#include "proto/types/column.h"

namespace orrery::sources::parquet {

/// One column in one row group. The parts outlive its pages.
struct Chunk {
  const InputFile& file;
  const SchemaNode& leaf;
  const ChunkLocation& location;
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
  [[nodiscard]] const Column& Values();

 private:
  Column Decode() const;
  /// `levels` has 1 for each row that is not NULL, or is empty if none is.
  Column DecodeRows(std::string_view bytes, std::vector<std::uint32_t> levels) const;

  const Chunk chunk_;
  const PageHeader header_;
  const std::uint64_t offset_;
  const std::shared_ptr<Page> dictionary_;
  std::mutex mutex_;
  std::optional<Column> values_;  ///< Guarded by `mutex_` until it is set.
};

struct PageSlice {
  std::shared_ptr<Page> page;
  std::size_t first = 0;
  std::size_t count = 0;
};

/// Walks through the page headers of a chunk, without reading the pages.
class PageWalker {
 public:
  explicit PageWalker(const Chunk& chunk) : chunk_(chunk), offset_(chunk.location.offset) {}

  /// Where the next `count` rows are. Throws: kDataLoss or kUnsupported.
  [[nodiscard]] std::vector<PageSlice> Take(std::size_t count);

 private:
  PageHeader ReadHeader();
  void NextPage();

  Chunk chunk_;
  std::uint64_t offset_;
  std::shared_ptr<Page> dictionary_;
  PageSlice rest_;
};

}  // namespace orrery::sources::parquet
