#include "storage/write/dimension_update.h"

#include <array>

#include "storage/rows/row_encoder.h"
#include "storage/rows/stored_rows.h"
#include "storage/sort/row_sort.h"

namespace orrery {
namespace {

Code OrdinalAt(const Batch& piece, std::size_t index) {
  return static_cast<Code>(piece.columns.back().values<std::int64_t>()[index]);
}

}  // namespace

DimensionUpdate::DimensionUpdate(DimensionRows& rows, std::int64_t now, RowCounts& counts,
                                 const TaskContext& context)
    : rows_(rows),
      layout_(*rows.layout()),
      now_(now),
      counts_(counts),
      context_(context),
      key_marks_(1, context.memory),
      seen_versions_(1, context.memory) {
  counts_.kept = rows.key_count();
}

void DimensionUpdate::Apply(TableLoad& load) {
  for (Batch& piece : load.pieces()) {
    context_.cancellation.Check();
    ApplyPiece(load.rules(), piece);
  }
}

void DimensionUpdate::ApplyPiece(const LoadRules& rules, Batch& piece) {
  if (rules.is_snapshot) {
    SetSnapshotTimes(rules, piece);
  } else if (const auto time_key = layout_.definition.time_key) {
    // In this order each search for a version starts where the last one ended.
    const std::array key = {SortKeyColumn{piece.columns.back()},
                            SortKeyColumn{piece.columns[*time_key]}};
    piece = piece.Take(SortedOrder(key, context_));
  }
  if (!rules.kept_columns.empty()) {
    piece = Complete(rules, piece);
  }
  std::vector<std::uint32_t> accepted;
  accepted.reserve(piece.row_count);
  for (std::size_t index = 0; index < piece.row_count; ++index) {
    if (ApplyRow(rules, piece, index)) {
      accepted.push_back(index);
    }
  }
  if (accepted.size() < piece.row_count) {
    piece = piece.Take(accepted);
  }
}

void DimensionUpdate::SetSnapshotTimes(const LoadRules& rules, Batch& piece) const {
  const std::size_t time_key = *layout_.definition.time_key;
  const Type type = layout_.type(time_key);
  const std::int64_t now = type.id == TypeId::kDate ? now_ / kMicrosPerDay : now_;
  piece.columns[time_key] = Column::Uninitialized(type, piece.row_count);
  const auto times = piece.columns[time_key].mutable_values<std::int64_t>();
  for (std::size_t index = 0; index < piece.row_count; ++index) {
    const bool is_new = rows_.LatestRow(OrdinalAt(piece, index)) == 0;
    times[index] =
        rules.as_of ? rules.as_of->As<std::int64_t>() : (is_new ? kTimeMinusInfinity : now);
  }
}

std::uint32_t DimensionUpdate::RowInEffect(const Batch& piece, std::size_t index,
                                           std::uint32_t hint) const {
  const Code ordinal = OrdinalAt(piece, index);
  const auto time_key = layout_.definition.time_key;
  return time_key ? rows_.FindVersion(ordinal,
                                      piece.columns[*time_key].values<std::int64_t>()[index], hint)
                  : rows_.LatestRow(ordinal);
}

Batch DimensionUpdate::Complete(const LoadRules& rules, const Batch& piece) const {
  std::vector<std::uint32_t> old_rows;
  std::vector<std::uint32_t> sources(piece.row_count, Column::kNoRow);
  for (std::size_t index = 0; index < piece.row_count; ++index) {
    if (const std::uint32_t row =
            RowInEffect(piece, index, old_rows.empty() ? 0 : old_rows.back())) {
      sources[index] = old_rows.size();
      old_rows.push_back(row);
    }
  }
  return KeepOldValues(
      layout_, piece, rules.kept_columns, sources,
      [&](std::size_t column) { return rows_.Read(column, old_rows); }, context_);
}

bool DimensionUpdate::ApplyRow(const LoadRules& rules, const Batch& piece, std::size_t index) {
  const Code ordinal = OrdinalAt(piece, index);
  const auto time_key = layout_.definition.time_key;
  const bool is_version = time_key && !rules.is_snapshot;
  const std::uint32_t old_row = RowInEffect(piece, index, last_row_);
  const bool replaces =
      old_row != 0 && (!time_key || rows_.TimeOf(old_row) ==
                                        piece.columns[*time_key].values<std::int64_t>()[index]);
  const bool has_key = rows_.LatestRow(ordinal) != 0;

  auto mark = key_marks_.Get<KeyMark>(ordinal);
  const bool is_repeat =
      is_version ? replaces && seen_versions_.Get<bool>(old_row) : mark != KeyMark::kUnseen;
  if (mark == KeyMark::kUnseen) {
    mark = has_key ? KeyMark::kExisted : KeyMark::kNew;
    key_marks_.Set(ordinal, mark);
    counts_.kept -= has_key ? 1 : 0;
  }
  const bool exists = is_version ? replaces : has_key;
  if (exists && rules.mode == WriteMode::kDoNothing) {
    ++counts_.unchanged;
    return false;
  }
  if (is_repeat || (exists && rules.mode == WriteMode::kInsert)) {
    FailDuplicate(rules, piece, index, is_repeat);
  }

  last_row_ = old_row;
  if (exists && old_row != 0 && rows_.Matches(old_row, piece, index)) {
    ++counts_.unchanged;
  } else {
    last_row_ = !time_key ? ordinal : (replaces ? old_row : rows_.row_limit());
    rows_.Write(last_row_, piece, index);
    if (time_key && !replaces) {
      rows_.Link(last_row_, old_row);
    }
    counts_.versions += time_key ? 1 : 0;
    counts_.inserted += has_key ? 0 : 1;
    counts_.updated += mark == KeyMark::kExisted ? 1 : 0;
  }
  if (is_version) {
    seen_versions_.Set(last_row_, true);
  }
  return true;
}

void DimensionUpdate::FailDuplicate(const LoadRules& rules, const Batch& piece, std::size_t index,
                                    bool is_repeat) const {
  std::vector<std::size_t> columns = layout_.definition.primary_key;
  if (layout_.definition.time_key && !rules.is_snapshot) {
    columns.push_back(*layout_.definition.time_key);
  }
  const std::vector<Column> key = ValuesOf(layout_, columns, piece);
  if (is_repeat) {
    FailKeyRepeats(layout_, columns, key, index);
  }
  FailKeyExists(layout_, columns, key, index);
}

}  // namespace orrery
