#include "engine/scan/rows/table_rows.h"

#include <algorithm>

#include "engine/plan/logical_plan.h"
#include "storage/encoding/block_encoder.h"
#include "storage/table/block_values.h"

namespace orrery::scan {
namespace {

Column RowIds(std::int64_t prefix, Rows rows) {
  Column ids = Column::Uninitialized(kBigIntType, rows.size());
  std::ranges::transform(rows, ids.mutable_values<std::int64_t>().begin(),
                         [&](std::uint32_t row) { return prefix | row; });
  return ids;
}

}  // namespace

TableRows::TableRows(const Table& table) : table_(table) {
  if (is_resident()) {
    const bool rows_are_ordinals = table.definition().kind == TableKind::kDimension;
    limit_ =
        std::max({1U, table.dimension().row_limit(), rows_are_ordinals ? table.keys().size() : 0});
    for (std::uint64_t first = 0; first < limit_; first += kMaxBlockRows) {
      pieces_.push_back(
          {.first_row = first,
           .row_count = static_cast<std::uint32_t>(std::min(kMaxBlockRows, limit_ - first))});
    }
    return;
  }
  pieces_.push_back({.row_count = 1});
  const auto segments = table.segments();
  for (std::uint32_t number = 0; number < segments.size(); ++number) {
    const Segment& segment = *segments[number];
    first_pieces_[&segment] = pieces_.size();
    for (std::uint32_t block = 0, blocks = segment.block_count(); block < blocks; ++block) {
      const auto row_count = static_cast<std::uint32_t>(segment.row_count(block));
      pieces_.push_back({&segment, number, block, limit_, row_count});
      limit_ += row_count;
    }
  }
}

Type TableRows::TypeOf(std::size_t column) const {
  const TableDefinition& definition = table_.definition();
  if (column == ScanColumn::kRowId) {
    return kBigIntType;
  }
  return definition.columns[column == ScanColumn::kValidTo ? *definition.time_key : column].type;
}

const KeySpace* TableRows::KeySpaceOf(std::size_t column) const {
  return column < table_.definition().columns.size() ? table_.key_space(column) : nullptr;
}

template <typename Visitor>
std::vector<std::uint32_t> TableRows::ForEachBlock(Rows rows, Visitor visit) const {
  std::vector<std::uint64_t> sorted;
  sorted.reserve(rows.size());
  for (std::uint32_t index = 0; index < rows.size(); ++index) {
    if (rows[index] != 0) {
      sorted.push_back(std::uint64_t{rows[index]} << 32 | index);
    }
  }
  if (!std::ranges::is_sorted(sorted)) {
    std::ranges::sort(sorted);
  }
  std::vector<std::uint32_t> places(rows.size(), Column::kNoRow);
  std::vector<std::uint32_t> in_block;
  for (std::uint32_t place = 0; place < sorted.size();) {
    const Piece& block =
        std::ranges::upper_bound(pieces_, sorted[place] >> 32, {}, &Piece::first_row)[-1];
    in_block.clear();
    for (; place < sorted.size() && (sorted[place] >> 32) - block.first_row < block.row_count;
         ++place) {
      in_block.push_back((sorted[place] >> 32) - block.first_row);
      places[static_cast<std::uint32_t>(sorted[place])] = place;
    }
    visit(block, in_block);
  }
  return places;
}

Column TableRows::Read(std::size_t column, Rows rows) const {
  if (!is_resident()) {
    Column values(TypeOf(column));
    const auto places = ForEachBlock(rows, [&](const Piece& block, Rows in_block) {
      values.AppendColumn(Gather(block, column, in_block));
    });
    return values.Take(places);
  }
  if (column == ScanColumn::kRowId) {
    return RowIds(0, rows);
  }
  const Dimension& dimension = table_.dimension();
  return column == ScanColumn::kValidTo ? dimension.ReadValidTo(rows)
                                        : dimension.Read(column, rows);
}

void TableRows::ReadCodes(std::size_t column, Rows rows, std::span<Code> codes) const {
  if (is_resident()) {
    table_.dimension().ReadCodes(column, rows, codes);
    return;
  }
  std::vector<Code> found(rows.size());
  std::size_t count = 0;
  const auto places = ForEachBlock(rows, [&](const Piece& block, Rows in_block) {
    block.Read(column).GatherCodes(in_block, std::span(found).subspan(count, in_block.size()));
    count += in_block.size();
  });
  std::ranges::transform(places, codes.begin(), [&](std::uint32_t place) {
    return place == Column::kNoRow ? 0 : found[place];
  });
}

Column TableRows::Gather(const Piece& block, std::size_t column, Rows rows) const {
  if (column == ScanColumn::kRowId) {
    return RowIds(std::int64_t{block.segment_number} << 40 | std::int64_t{block.block} << 14, rows);
  }
  return GatherBlockValues(table_, *block.segment, block.block, column, rows);
}

}  // namespace orrery::scan
