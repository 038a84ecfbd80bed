#pragma once

#include "storage/catalog/catalog.h"

// What all code assumes of stored definitions. A checksum shows that a manifest is as it was
// written; these show that it was written right.

namespace orrery {

[[nodiscard]] bool IsStorable(Type type);

/// Whether equal values of the two types have equal bits.
[[nodiscard]] bool AreStoredAlike(Type left, Type right);

/// What the dictionary of a column of `type` holds, if it has one. A dimension keeps no bytes but
/// those of its dictionaries, and there synonyms must stay apart.
[[nodiscard]] std::optional<Type> DictionaryType(const TableDefinition& table, Type type);

[[nodiscard]] bool IsSortedByTime(const TableDefinition& definition);

/// Whether the column numbers, kinds, key spaces and references fit together, of the tables that
/// differ from those of `earlier` and of those that reference them.
[[nodiscard]] bool IsConsistent(const Catalog& catalog, const Catalog& earlier = {});

/// Whether a key of `table` that takes its time from a header finds it. True of other keys.
[[nodiscard]] bool FindsHeaderTime(const TableDefinition& table, const ForeignKey& key,
                                   const Catalog& catalog);

}  // namespace orrery
