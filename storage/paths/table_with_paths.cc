#include "storage/paths/table_with_paths.h"

#include <utility>

namespace orrery {

class TableWithPaths::SegmentWithPaths final : public Segment {
 public:
  SegmentWithPaths(const TableWithPaths& table, std::size_t number)
      : table_(table), number_(number), stored_(*table.stored_.stored_segments()[number]) {}

  [[nodiscard]] const Segment& stored() const override { return stored_; }
  [[nodiscard]] std::size_t block_count() const override { return stored_.block_count(); }
  [[nodiscard]] std::size_t row_count(std::size_t block) const override {
    return stored_.row_count(block);
  }
  [[nodiscard]] const std::uint64_t* deleted_bits(std::size_t block) const override {
    return stored_.deleted_bits(block);
  }

  [[nodiscard]] const BlockStatistics& statistics(std::size_t block,
                                                  std::size_t column) const override {
    const PathColumn* path = table_.PathAt(column);
    return path != nullptr ? path->statistics(number_, block) : stored_.statistics(block, column);
  }
  [[nodiscard]] bool IsInFile(std::size_t block, std::size_t column) const override {
    return table_.PathAt(column) == nullptr && stored_.IsInFile(block, column);
  }
  [[nodiscard]] ColumnBlock Read(std::size_t block, std::size_t column) const override {
    const PathColumn* path = table_.PathAt(column);
    return path != nullptr ? path->Read(number_, block) : stored_.Read(block, column);
  }
  [[nodiscard]] Column ReadValues(std::size_t block, std::size_t column) const override {
    const PathColumn* path = table_.PathAt(column);
    return path != nullptr ? path->ReadValues(number_, block) : stored_.ReadValues(block, column);
  }

  [[nodiscard]] const Segment* parent() const override { return stored_.parent(); }
  [[nodiscard]] std::size_t parent_block(std::size_t block) const override {
    return stored_.parent_block(block);
  }
  void ReadParentRuns(std::size_t block, ParentRuns& runs) const override {
    stored_.ReadParentRuns(block, runs);
  }

 private:
  const TableWithPaths& table_;
  const std::size_t number_;
  const StoredSegment& stored_;
};

TableWithPaths::TableWithPaths(const StoredTable& table, MemoryBudget& memory)
    : stored_(table), definition_(table.definition()), reservation_(memory, kPathReadingPurpose) {
  for (std::size_t number = 0; number < table.segments().size(); ++number) {
    segments_.push_back(std::make_shared<SegmentWithPaths>(*this, number));
  }
}

std::size_t TableWithPaths::AddColumn(std::string name, PathColumnPtr column) {
  for (const auto& segment : segments_) {
    reservation_.Grow(segment->block_count() *
                      (sizeof(BlockStatistics) + sizeof(LocatedPath::Block)));
  }
  definition_.columns.push_back({std::move(name), column->type()});
  paths_.push_back(std::move(column));
  return definition_.columns.size() - 1;
}

const KeySpace* TableWithPaths::key_space(std::size_t column) const {
  const PathColumn* path = PathAt(column);
  return path != nullptr ? path->key_space() : stored_.key_space(column);
}

const PathColumn* TableWithPaths::PathAt(std::size_t column) const {
  const std::size_t own_count = stored_.layout()->column_count();
  return column < own_count ? nullptr : paths_[column - own_count].get();
}

}  // namespace orrery
