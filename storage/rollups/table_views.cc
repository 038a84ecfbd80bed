#include "storage/rollups/table_views.h"

#include <atomic>
#include <bit>
#include <utility>

#include "proto/types/error.h"
#include "storage/encoding/bit_packing.h"

namespace orrery::rollup_storage {
namespace {

/// Those of stored tables count up from 1.
std::atomic<std::uint64_t> last_view_revision = 0;

[[noreturn]] void FailNotResident() {
  Fail(ErrorCode::kInternal, "Internal error: a table on disk was read as a dimension.");
}

}  // namespace

std::uint64_t CountLiveRows(const StoredSegment& segment, BlockRange blocks) {
  std::uint64_t count = 0;
  for (std::size_t block = blocks.first; block < blocks.end; ++block) {
    count += segment.row_count(block);
    if (const std::uint64_t* deleted = segment.deleted_bits(block)) {
      for (const std::uint64_t word : std::span(deleted, MaskWords(segment.row_count(block)))) {
        count -= std::popcount(word);
      }
    }
  }
  return count;
}

TableOfSegments::TableOfSegments(LayoutPtr layout)
    : layout_(std::move(layout)), revision_(--last_view_revision) {}

const KeySpace& TableOfSegments::keys() const { FailNotResident(); }

const Dimension& TableOfSegments::dimension() const { FailNotResident(); }

void SomeBlocks::Add(const SegmentPtr& segment, std::span<const BlockRange> ranges,
                     std::uint64_t row_count) {
  for (const BlockRange range : ranges) {
    if (range.size() == segment->state().file->blocks().size()) {
      AddSegment(segment);
    } else {
      AddSegment(std::make_shared<SegmentPart>(*segment, range));
    }
  }
  AddRows(row_count);
}

RowsOfPieces::RowsOfPieces(TableLayout layout, std::vector<SegmentFilePtr> files)
    : TableOfSegments(std::make_shared<const TableLayout>(std::move(layout))),
      files_(std::move(files)) {
  for (const SegmentFilePtr& file : files_) {
    AddSegment(ViewOf(this->layout(), file));
    AddRows(file->summary().row_count);
  }
}

void RowsOfPieces::CheckFiles() const {
  for (const SegmentFilePtr& file : files_) {
    file->CheckIntact();
  }
}

void RowsOfPieces::DistrustBlocks() const {
  for (const SegmentFilePtr& file : files_) {
    file->DistrustBlocks();
  }
}

}  // namespace orrery::rollup_storage
