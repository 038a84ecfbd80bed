#include "engine/scan/arrays/table_with_codes.h"

#include <algorithm>
#include <utility>

namespace orrery {

class TableWithCodes::SegmentWithCodes final : public Segment {
 public:
  SegmentWithCodes(const TableWithCodes& table, const Segment& own)
      : own_(own), own_count_(table.own_count_), sources_(table.sources_) {
    statistics_.reserve(own.block_count() * sources_.size());
    for (std::size_t block = 0; block < own.block_count(); ++block) {
      for (const std::size_t source : sources_) {
        BlockStatistics& codes = statistics_.emplace_back(own.statistics(block, source));
        codes.SetIntegerBounds(codes.min_code, codes.max_code);
      }
    }
  }

  [[nodiscard]] const Segment& stored() const override { return own_.stored(); }
  [[nodiscard]] std::size_t block_count() const override { return own_.block_count(); }
  [[nodiscard]] std::size_t row_count(std::size_t block) const override {
    return own_.row_count(block);
  }
  [[nodiscard]] const std::uint64_t* deleted_bits(std::size_t block) const override {
    return own_.deleted_bits(block);
  }
  [[nodiscard]] const BlockStatistics& statistics(std::size_t block,
                                                  std::size_t column) const override {
    return column < own_count_ ? own_.statistics(block, column)
                               : statistics_[block * sources_.size() + column - own_count_];
  }
  [[nodiscard]] bool IsInFile(std::size_t block, std::size_t column) const override {
    return !LacksCodes(block, column) && own_.IsInFile(block, SourceOf(column));
  }
  [[nodiscard]] ColumnBlock Read(std::size_t block, std::size_t column) const override {
    return LacksCodes(block, column) ? ColumnBlock::OfNullCodes(row_count(block))
                                     : own_.Read(block, SourceOf(column));
  }
  [[nodiscard]] Column ReadValues(std::size_t block, std::size_t column) const override {
    return LacksCodes(block, column) ? Column::Repeat(Value::Null(kBigIntType), row_count(block))
                                     : own_.ReadValues(block, column);
  }
  [[nodiscard]] const Segment* parent() const override { return own_.parent(); }
  [[nodiscard]] std::size_t parent_block(std::size_t block) const override {
    return own_.parent_block(block);
  }
  void ReadParentRuns(std::size_t block, ParentRuns& runs) const override {
    own_.ReadParentRuns(block, runs);
  }

 private:
  [[nodiscard]] std::size_t SourceOf(std::size_t column) const {
    return column < own_count_ ? column : sources_[column - own_count_];
  }

  /// A block of NULLs may be stored as text.
  [[nodiscard]] bool LacksCodes(std::size_t block, std::size_t column) const {
    return column >= own_count_ && statistics(block, column).all_null();
  }

  const Segment& own_;
  const std::size_t own_count_;
  const std::span<const std::size_t> sources_;
  std::vector<BlockStatistics> statistics_;
};

TableWithCodes::TableWithCodes(const Table& table, std::vector<std::size_t> sources,
                               MemoryBudget& memory)
    : table_(table),
      own_count_(table.definition().columns.size()),
      sources_(std::move(sources)),
      definition_(table.definition()),
      reservation_(memory, "A join") {
  for (const std::size_t source : sources_) {
    const ColumnDefinition& column = table.definition().columns[source];
    definition_.columns.push_back(
        {.name = column.name, .type = kBigIntType, .not_null = column.not_null, .id = column.id});
    spaces_.push_back(std::make_unique<NumberSpace>(1, table.key_space(source)->size()));
  }
  for (const auto& segment : table.segments()) {
    reservation_.Grow(segment->block_count() * sources_.size() * sizeof(BlockStatistics));
    segments_.push_back(std::make_shared<SegmentWithCodes>(*this, *segment));
  }
}

std::optional<std::size_t> TableWithCodes::CodesOf(std::size_t source) const {
  const auto found = std::ranges::find(sources_, source);
  return found != sources_.end() ? std::optional(own_count_ + (found - sources_.begin()))
                                 : std::nullopt;
}

const KeySpace* TableWithCodes::key_space(std::size_t column) const {
  return column < own_count_ ? table_.key_space(column) : spaces_[column - own_count_].get();
}

}  // namespace orrery
