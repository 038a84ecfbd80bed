#include "storage/paths/path_column.h"

namespace orrery {
namespace {

class Presence final : public PathColumn {
 public:
  Presence(const StoredTable& table, std::size_t column) : table_(table), column_(column) {
    type_ = kBooleanType;
    for (const SegmentPtr& segment : table.stored_segments()) {
      statistics_.emplace_back();
      for (std::size_t block = 0; block < segment->block_count(); ++block) {
        statistics_.back().emplace_back(segment->statistics(block, column)).SetIntegerBounds(1, 1);
      }
    }
  }

  [[nodiscard]] ColumnBlock Read(std::size_t segment, std::size_t block) const override {
    const BlockStatistics& bounds = statistics(segment, block);
    if (bounds.all_null()) {
      return ColumnBlock::OfNullIntegers(bounds.row_count);
    }
    // A block with only some NULLs is in the file, so its bits outlive the view.
    return ColumnBlock::OfOnes(
        bounds.row_count,
        bounds.null_count == 0
            ? nullptr
            : table_.stored_segments()[segment]->Read(block, column_).null_bits());
  }

 private:
  const StoredTable& table_;
  const std::size_t column_;
};

}  // namespace

PathColumnPtr MakePresence(const StoredTable& table, std::size_t column) {
  return std::make_unique<Presence>(table, column);
}

}  // namespace orrery
