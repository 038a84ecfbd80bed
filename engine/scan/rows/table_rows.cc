#include "engine/scan/rows/table_rows.h"

#include <algorithm>

#include "engine/logical/logical_plan.h"
#include "proto/types/error.h"
#include "storage/encoding/bit_packing.h"
#include "storage/encoding/block_encoder.h"
#include "storage/table/block_values.h"
#include "storage/table/column_properties.h"

namespace orrery::scan {
namespace {

Column RowIds(std::int64_t prefix, Rows rows) {
  Column ids = Column::Uninitialized(kBigIntType, rows.size());
  std::ranges::transform(rows, ids.mutable_values<std::int64_t>().begin(),
                         [&](std::uint32_t row) { return prefix | row; });
  return ids;
}

std::vector<std::uint32_t> Subset(Rows rows, Rows places) {
  std::vector<std::uint32_t> subset(places.size());
  Pick(rows.data(), 0, places.data(), places.size(), subset.data());
  return subset;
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
  readers_ = std::vector<Reader>(table.definition().columns.size());
  const auto segments = table.segments();
  std::size_t block_count = 0;
  for (const auto& segment : segments) {
    block_count += segment->block_count();
  }
  pieces_.reserve(block_count + 1);
  pieces_.push_back({.row_count = 1});
  for (std::uint32_t number = 0; number < segments.size(); ++number) {
    const Segment& segment = *segments[number];
    first_pieces_[&segment.stored()] = pieces_.size();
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

bool TableRows::IsCoded(std::size_t column) const { return HasCodesThroughout(table_, column); }

ScatteredColumn* TableRows::Scattered(std::size_t column) const {
  if (column >= readers_.size()) {
    return nullptr;
  }
  Reader& reader = readers_[column];
  std::call_once(reader.made, [&] {
    const bool has_codes = KeySpaceOf(column) != nullptr;
    if (has_codes ? IsCoded(column) : TypeOf(column).physical() == Physical::kInt64) {
      reader.scattered = std::make_unique<ScatteredColumn>(pieces_, column, has_codes);
    }
  });
  return reader.scattered.get();
}

Column TableRows::ReadByBlock(std::size_t column, Rows rows) const {
  Column values(TypeOf(column));
  const auto places = ForEachBlock(rows, [&](const Piece& block, Rows in_block) {
    values.AppendColumn(Gather(block, column, in_block));
  });
  return values.Take(places);
}

Column TableRows::ReadFromDisk(std::size_t column, Rows rows) const {
  ScatteredColumn* scattered = Scattered(column);
  if (scattered == nullptr) {
    return ReadByBlock(column, rows);
  }
  if (const KeySpace* keys = KeySpaceOf(column)) {
    std::vector<Code> codes(rows.size());
    ReadCodes(column, rows, codes);
    return keys->Decode(codes, 0).WithType(TypeOf(column));
  }
  Column result = Column::Uninitialized(TypeOf(column), rows.size());
  const auto values = result.mutable_values<std::int64_t>();
  std::vector<std::uint8_t> nulls(rows.size());
  const auto unread = scattered->ReadIntegers(rows, values.data(), nulls.data());
  const Column rest = ReadByBlock(column, Subset(rows, unread));
  for (std::size_t index = 0; index < unread.size(); ++index) {
    values[unread[index]] = rest.values<std::int64_t>()[index];
    nulls[unread[index]] = rest.IsNull(index) ? 1 : 0;
  }
  if (std::ranges::find(nulls, 1) != nulls.end()) {
    std::ranges::copy(nulls, result.mutable_nulls().begin());
  }
  return result;
}

Column TableRows::Read(std::size_t column, Rows rows) const {
  if (!is_resident()) {
    return ReadFromDisk(column, rows);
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
  ScatteredColumn* scattered = Scattered(column);
  if (scattered == nullptr) {
    Require(std::ranges::all_of(rows, [](std::uint32_t row) { return row == 0; }),
            "of a column with uncoded blocks, only the absent row is asked for its code");
    std::ranges::fill(codes, 0);
    return;
  }
  const auto unread = scattered->ReadCodes(rows, codes.data());
  std::vector<Code> found(unread.size());
  std::size_t count = 0;
  const auto places = ForEachBlock(Subset(rows, unread), [&](const Piece& block, Rows in_block) {
    block.Read(column).GatherCodes(in_block, std::span(found).subspan(count, in_block.size()));
    count += in_block.size();
  });
  for (std::size_t index = 0; index < unread.size(); ++index) {
    codes[unread[index]] = found[places[index]];
  }
}

Column TableRows::Gather(const Piece& block, std::size_t column, Rows rows) const {
  if (column == ScanColumn::kRowId) {
    return RowIds(block.first_row_id(), rows);
  }
  return GatherBlockValues(table_, *block.segment, block.block, column, rows);
}

}  // namespace orrery::scan
