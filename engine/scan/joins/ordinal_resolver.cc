#include "engine/scan/joins/ordinal_resolver.h"

#include <vector>

#include "engine/scan/rows/frame.h"

namespace orrery::scan {

OrdinalResolver::OrdinalResolver(const Star& star, std::size_t table)
    : star_(star),
      table_(table),
      target_(star.rows(table).table()),
      is_plain_dimension_(target_.definition().kind == TableKind::kDimension) {
  const StarTable& joined = star.table(table);
  if (joined.method == JoinMethod::kArray &&
      star.rows(joined.parent).KeySpaceOf(joined.key[0]) == &target_.keys()) {
    stored_column_ = joined.key[0];
  }
  for (const ForeignKey& key : star.rows(joined.parent).table().definition().foreign_keys) {
    if (key.target == target_.definition().id && key.columns == joined.key) {
      stored_column_ = key.ordinal_column;
    }
  }
}

void OrdinalResolver::ReadOrdinals(Frame& frame, std::span<Code> ordinals) const {
  const StarTable& joined = star_.table(table_);
  if (stored_column_) {
    frame.ReadCodes({joined.parent, *stored_column_}, ordinals);
    return;
  }
  std::vector<Column> keys;
  keys.reserve(joined.key.size());
  for (const std::size_t column : joined.key) {
    keys.push_back(frame.Read(ColumnPlace{joined.parent, column}));
  }
  target_.keys().Find(keys, ordinals);
  if (is_plain_dimension_) {
    // A running load may have numbered more keys since the query began.
    const std::uint64_t limit = star_.rows(table_).limit();
    for (Code& ordinal : ordinals) {
      ordinal = ordinal < limit ? ordinal : 0;
    }
  }
}

void OrdinalResolver::Resolve(Frame& frame, std::span<std::uint32_t> rows) {
  ReadOrdinals(frame, rows);
  if (target_.definition().kind == TableKind::kVersioned) {
    const VersionIndex& versions = target_.dimension().versions();
    const std::int64_t now = star_.table(table_).scan.current_time;
    for (std::uint32_t& row : rows) {
      row = RowAt(versions, row, now);
    }
  }
}

std::optional<std::size_t> OrdinalResolver::ordinal_column() const {
  return is_plain_dimension_ ? stored_column_ : std::nullopt;
}

std::optional<Reach> OrdinalResolver::ReachOf(const Piece& block) const {
  const std::optional<std::size_t> column = ordinal_column();
  return column ? std::optional(Reach::OfCodes(block.statistics(*column))) : std::nullopt;
}

}  // namespace orrery::scan
