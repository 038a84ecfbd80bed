#include "storage/state/save_changes.h"

#include <utility>

namespace orrery {
namespace {

void NoteCodes(const SegmentFile& file, const TableLayout& layout, CodesInUse& codes) {
  for (std::size_t column = 0; column < layout.column_count(); ++column) {
    const auto place = file.FindColumn(layout.definition.columns[column].id);
    if (place && layout.key_stores[column]) {
      for (const BlockEntry& entry : file.entries(*place)) {
        codes.Note(*layout.key_stores[column], entry.statistics.max_code);
      }
    }
  }
}

TableState SaveTable(const StoredTable* old, TableState table, CodesInUse& codes,
                     DataFolder& folder) {
  std::erase_if(table.segments,
                [](const SegmentState& segment) { return segment.live_row_count() == 0; });
  for (SegmentState& segment : table.segments) {
    if (old == nullptr || !old->FindSegment(segment.file->id())) {
      segment.file->MakeDurable();
      NoteCodes(*segment.file, *table.layout, codes);
    }
    if (segment.deleted && !segment.deletion_file.file) {
      segment.deletion_file = segment.deleted->Save(folder);
    }
  }
  if (table.rows) {
    const bool has_log = old != nullptr && table.row_log.log.file;
    table.row_log.Record(*table.rows, has_log ? &old->dimension() : nullptr, codes, folder);
  }
  return table;
}

}  // namespace

void SaveChanges(const DatabaseState& before, DatabaseState& after, DataFolder& folder) {
  CodesInUse codes;
  // Parents come before their attached tables, which saving them may change.
  for (const auto& [id, table] : after.stored_tables()) {
    if (const TablePtr old = before.Find(id); old != table) {
      after.Put(SaveTable(old.get(), table->state(), codes, folder));
    }
  }
  after.key_logs.clear();
  for (const auto& [id, table] : after.stored_tables()) {
    for (const std::shared_ptr<KeyStore>& keys : table->layout()->OwnKeyStores()) {
      const auto old = before.key_logs.find(keys->id());
      KeyLog log = old != before.key_logs.end() ? old->second : KeyLog{keys};
      // The default of a dimension's new column is in no logged row.
      const bool is_new = old == before.key_logs.end() && table->definition().is_resident();
      log.Extend(is_new ? keys->draft_size() - 1 : codes.highest(*keys), folder);
      after.key_logs.emplace(keys->id(), std::move(log));
    }
  }
}

}  // namespace orrery
