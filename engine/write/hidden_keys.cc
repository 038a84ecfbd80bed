#include "engine/write/hidden_keys.h"

#include <vector>

#include "engine/bind/privileges.h"

namespace orrery {

void HiddenKeys::NoteWritten(const Rights& rights, const Snapshot& snapshot, TableId table) {
  if (!rights.is_limited()) {
    return;
  }
  const TableDefinition& written = snapshot.table(table).definition();
  std::vector<std::size_t> keys = written.primary_key;
  if (written.time_key) {
    keys.push_back(*written.time_key);
  }
  bool shows = binder::MayQuote(rights, written, keys);
  for (const Table* other : snapshot.tables()) {
    const TableDefinition& attached = other->definition();
    const ForeignKey* link =
        attached.parent_key ? &attached.foreign_keys[*attached.parent_key] : nullptr;
    if (link != nullptr && (attached.id == table || link->target == table)) {
      shows = shows && binder::MayQuote(rights, attached, link->columns) &&
              rights.MaySee(snapshot.table(link->target).definition());
    }
  }
  if (!shows) {
    label_ = written.qualified_name().Label();
  }
}

void HiddenKeys::FailWithoutDetails(const Error& error, std::string_view table) {
  Fail(error.kind(),
       "A row breaks a constraint of table \"{}\". The details would show what you may not read.",
       table);
}

}  // namespace orrery
