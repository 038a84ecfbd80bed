#include "storage/state/save_changes.h"

#include <algorithm>
#include <utility>

namespace orrery {
namespace {

void NoteCodes(const SegmentFile& file, const TableLayout& layout, CodesInUse& codes) {
  for (std::size_t column = 0; column < layout.column_count(); ++column) {
    const auto place = file.FindColumn(layout.definition.columns[column].id);
    if (place && layout.key_stores[column]) {
      Code highest = 0;
      for (const BlockEntry& entry : file.entries(*place)) {
        highest = std::max(highest, entry.statistics.max_code);
      }
      codes.Note(layout.key_stores[column], highest);
    }
  }
}

}  // namespace

SavedChanges::~SavedChanges() { std::ranges::for_each(row_logs_, &FilePrefix::CutBack); }

TableState SavedChanges::SaveTable(const StoredTable* old, TableState table,
                                   const WriteContext& context) {
  std::erase_if(table.segments,
                [](const SegmentState& segment) { return segment.live_row_count() == 0; });
  for (SegmentState& segment : table.segments) {
    const bool is_new = old == nullptr || !old->FindSegment(segment.file->id());
    if (is_new) {
      segment.file->MakeDurable();
    }
    // Renumbering keeps the segments whose codes stay the same in the new spaces.
    if (is_new || old->layout() != table.layout) {
      NoteCodes(*segment.file, *table.layout, codes_);
    }
    if (segment.deleted && !segment.deletion_file.file) {
      segment.deletion_file = segment.deleted->Save(context.folder);
    }
  }
  codes_.Note(table.layout->keys, 0);
  for (std::size_t column = 0; column < table.layout->column_count(); ++column) {
    const auto& keys = table.layout->key_stores[column];
    // The default of a dimension's new column is in no logged row.
    const bool is_added =
        keys && table.rows && old != nullptr &&
        table.layout->definition.columns[column].id >= old->layout()->next_column_id;
    codes_.Note(keys, is_added ? keys->size() - 1 : 0);
  }
  if (table.rows) {
    const bool has_log = old != nullptr && table.row_log.log.file && !table.row_log.log.IsLost();
    if (has_log) {
      row_logs_.push_back(table.row_log.log);
    }
    table.row_log.Record(*table.rows, has_log ? &old->dimension() : nullptr, codes_, context);
  }
  return table;
}

DatabaseState SavedChanges::Save(const DatabaseState& base, DatabaseState changed,
                                 const WriteContext& context) {
  // Parents come before their attached tables, which saving them may change.
  for (const TableId id : changed.TablesChangedSince(base)) {
    if (const TablePtr table = changed.Find(id)) {
      changed.Put(SaveTable(base.Find(id).get(), table->state(), context));
    }
  }
  for (const auto& [keys, highest] : codes_.highest()) {
    keys_.emplace_back(keys).Extend(highest, context);
  }
  return changed;
}

void SavedChanges::ListKeyLogs(const DatabaseState& before, DatabaseState& draft) const {
  for (const TableId id : draft.catalog().tables().KeysChangedSince(before.catalog().tables())) {
    if (const TablePtr old = before.Find(id)) {
      const TablePtr table = draft.Find(id);
      const auto kept =
          table ? table->layout()->OwnKeyStores() : std::vector<std::shared_ptr<KeyStore>>();
      for (const auto& keys : old->layout()->OwnKeyStores()) {
        if (std::ranges::count(kept, keys) == 0) {
          draft.key_logs.Erase(keys->id());
        }
      }
    }
  }
  for (const KeySaving& saving : keys_) {
    const KeyLog& log = saving.log();
    const KeyLog* listed = draft.key_logs.Find(log.keys->id());
    if (listed == nullptr || listed->logged.IsOlderThan(log.logged)) {
      draft.key_logs.Put(log.keys->id(), log);
    }
  }
}

void SavedChanges::Keep() {
  row_logs_.clear();
  std::ranges::for_each(keys_, &KeySaving::Keep);
}

}  // namespace orrery
