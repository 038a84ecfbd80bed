#pragma once

#include <vector>

#include "client/cli/import/import_records.h"
#include "client/cli/import/import_session.h"
#include "client/cli/import/imported_table.h"

// In the source 'fr' may reference 'FR', and here text joins by its bytes. So such a column stores
// what the copy of the referenced row stores.

namespace orrery::cli {

/// Sets `loose_keys` and `spellings`. Requires: `referenced_copies` are set.
void FindSpellings(const ImportSession& session, const ImportRecords& records,
                   sources::SourceDatabase& database, std::vector<ImportedTable>& tables);

/// Has each table read whose spellings may be stale: a key is new or gone, or its table is read.
void ReadWithReferenced(std::vector<ImportedTable>& tables);

/// Throws: Error, if no spelling lets a row join all that it references, or two rows become one.
void CheckSpellings(sources::SourceDatabase& database, const ImportedTable& table);

}  // namespace orrery::cli
