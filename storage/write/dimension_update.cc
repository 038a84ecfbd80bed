#include "storage/write/dimension_update.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "proto/types/calendar.h"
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

DimensionUpdate::Timeline::Timeline(DimensionRows& rows, std::int64_t time,
                                    const TaskContext& context)
    : snapshot_time(time),
      replay(rows, context),
      seen_keys(context.memory),
      overruled(context.memory, "Loading a dimension") {}

void DimensionUpdate::Apply(TableLoad& load) {
  if (rows_.is_versioned()) {
    timeline_.emplace(rows_, SnapshotTime(load.rules()), context_);
  }
  for (Batch& piece : load.pieces()) {
    context_.cancellation.Check();
    ApplyPiece(load.rules(), piece);
  }
  if (timeline_) {
    FinishTimeline(load.rules());
  }
}

void DimensionUpdate::FinishTimeline(const LoadRules& rules) {
  rows_.sightings().Forget(timeline_->overruled.span());
  // A snapshot that only moves a version to an earlier time adds none.
  counts_.versions +=
      std::max<std::int64_t>(0, timeline_->added_versions + timeline_->replay.Run());
  if (rules.is_snapshot) {
    Sighting sighting{.time = timeline_->snapshot_time, .column_id_limit = layout_.next_column_id};
    for (const std::size_t column : rules.kept_columns) {
      sighting.omitted_column_ids.push_back(layout_.definition.columns[column].id);
    }
    rows_.sightings().Add(std::move(sighting), std::move(timeline_->seen_keys));
  }
  timeline_.reset();
}

std::int64_t DimensionUpdate::SnapshotTime(const LoadRules& rules) const {
  if (rules.as_of) {
    return rules.as_of->As<std::int64_t>();
  }
  const TypeId type = layout_.type(*layout_.definition.time_key).id;
  const std::int64_t now = type == TypeId::kTimestampTz ? now_ : InstantToLocal(now_, rules.zone);
  return type == TypeId::kDate ? now / kMicrosPerDay : now;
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
  if (!rows_.is_versioned() && TryInsertAll(piece)) {
    return;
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

bool DimensionUpdate::TryInsertAll(const Batch& piece) {
  const std::vector<Code> ordinals = CodesOf(piece.columns.back());
  PagedArray::Writer<KeyMark> marks(key_marks_);
  for (std::size_t index = 0; index < ordinals.size(); ++index) {
    const Code ordinal = ordinals[index];
    if (rows_.OrdinalOf(ordinal) != 0 || key_marks_.Get<KeyMark>(ordinal) != KeyMark::kUnseen) {
      for (const Code marked : std::span(ordinals).first(index)) {
        marks.Set(marked, KeyMark::kUnseen);
      }
      return false;
    }
    marks.Set(ordinal, KeyMark::kNew);
  }
  rows_.WriteRows(ordinals, piece);
  counts_.inserted += ordinals.size();
  return true;
}

void DimensionUpdate::SetSnapshotTimes(const LoadRules& rules, Batch& piece) const {
  const std::size_t time_key = *layout_.definition.time_key;
  const Type type = layout_.type(time_key);
  const std::int64_t time = timeline_->snapshot_time;
  piece.columns[time_key] = Column::Uninitialized(type, piece.row_count);
  const auto times = piece.columns[time_key].mutable_values<std::int64_t>();
  for (std::size_t index = 0; index < piece.row_count; ++index) {
    const bool has_always_held =
        !rules.as_of && rows_.FindVersion(OrdinalAt(piece, index), time) == 0;
    times[index] = has_always_held ? kTimeMinusInfinity : time;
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
  const std::int64_t time = time_key ? piece.columns[*time_key].values<std::int64_t>()[index] : 0;
  const bool replaces = old_row != 0 && (!time_key || rows_.TimeOf(old_row) == time);
  const bool has_key = rows_.LatestRow(ordinal) != 0;

  auto mark = key_marks_.Get<KeyMark>(ordinal);
  const bool is_repeat =
      is_version ? replaces && seen_versions_.Get<bool>(old_row) : mark != KeyMark::kUnseen;
  if (mark == KeyMark::kUnseen) {
    mark = has_key ? KeyMark::kExisted : KeyMark::kNew;
    key_marks_.Set(ordinal, mark);
    counts_.kept -= has_key ? 1 : 0;
  }
  const bool exists = is_version ? replaces : old_row != 0;
  if (exists && rules.mode == WriteMode::kDoNothing) {
    ++counts_.unchanged;
    return false;
  }
  if (is_repeat || (exists && rules.mode == WriteMode::kInsert)) {
    FailDuplicate(rules, piece, index, is_repeat);
  }

  last_row_ = old_row;
  if (time_key) {
    NoteSighting(rules, ordinal, time, replaces);
  }
  if (exists && rows_.Matches(old_row, piece, index)) {
    ++counts_.unchanged;
  } else {
    if (time_key) {
      last_row_ = WriteVersion(rules, piece, index, old_row);
    } else {
      rows_.Write(ordinal, piece, index);
    }
    counts_.inserted += has_key ? 0 : 1;
    counts_.updated += mark == KeyMark::kExisted ? 1 : 0;
  }
  if (is_version) {
    seen_versions_.Set(last_row_, true);
  }
  return true;
}

void DimensionUpdate::NoteSighting(const LoadRules& rules, Code ordinal, std::int64_t time,
                                   bool has_version) {
  // A version that was loaded with its time key is never a snapshot's to move or to change. Nor
  // is a first one from -infinity: the snapshot saw its values only at its own time.
  if (!rules.is_snapshot) {
    if (timeline_->replay.WasSeenAt(ordinal, time)) {
      timeline_->overruled.Append(
          {ordinal, time, time == kTimeInfinity ? std::nullopt : std::optional(time + 1)});
    }
  } else if (!has_version || timeline_->replay.WasSeenAt(ordinal, time)) {
    timeline_->seen_keys.Flip(ordinal);
  }
}

std::uint32_t DimensionUpdate::WriteVersion(const LoadRules& rules, const Batch& piece,
                                            std::size_t index, std::uint32_t old_row) {
  const Code ordinal = OrdinalAt(piece, index);
  const std::int64_t time =
      piece.columns[*layout_.definition.time_key].values<std::int64_t>()[index];
  if (!rules.corrects_versions) {
    timeline_->replay.NoteWrite(ordinal, time);
  }
  std::uint32_t row = old_row;
  if (old_row == 0 || rows_.TimeOf(old_row) != time) {
    row = rows_.AddVersion(ordinal, time, old_row);
    ++timeline_->added_versions;
  } else if (const std::uint32_t previous = rows_.PreviousVersion(old_row);
             previous != 0 && timeline_->seen_keys.Contains(ordinal) &&
             rows_.Matches(previous, piece, index)) {
    // The snapshot takes back the change that another of the same time made.
    rows_.EraseVersion(old_row);
    return previous;
  }
  rows_.Write(row, piece, index);
  return row;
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
