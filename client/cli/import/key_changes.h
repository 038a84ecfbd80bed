#pragma once

#include <map>
#include <vector>

#include "client/cli/import/column_changes.h"
#include "client/cli/import/import_session.h"
#include "client/cli/import/imported_table.h"

namespace orrery::cli {

/// Keeps the foreign keys of existing tables in step with the source, and out of the way while
/// their columns change. The three steps come in this order.
class KeyChanges {
 public:
  /// By the name of the target.
  using Changes = std::map<QualifiedName, ColumnChanges>;

  KeyChanges(const ImportSession& session, const ImportCommand& command,
             std::vector<ImportedTable>& tables)
      : session_(session), command_(command), tables_(tables) {}

  /// Drops the keys, of any table, that `changes` disturb, and those that the source has dropped.
  void Loosen(const Changes& changes);
  /// Once all tables have their columns: puts back those that still fit, and adds the new ones.
  void Tie();
  /// Once they have their rows: stores details with their parents again.
  void Attach();

 private:
  struct LooseKey {
    ForeignKeyDescription key;
    bool is_restored = true;
    bool is_to_parent = false;
  };

  [[nodiscard]] ImportedTable* Imported(const TableDescription& table) const;
  [[nodiscard]] std::vector<ForeignKeyDescription> NewKeys(
      ImportedTable& table, const std::vector<TableDescription>& stored,
      const std::vector<ForeignKeyDescription>& restored) const;
  [[nodiscard]] bool MatchTypes(const TableDescription& table, const ForeignKeyDescription& key,
                                const TableDescription& referenced) const;

  const ImportSession& session_;
  const ImportCommand& command_;
  std::vector<ImportedTable>& tables_;
  std::map<QualifiedName, std::vector<LooseKey>> loose_;
};

/// Gives its primary key to each earlier copy that had no use for one, and is now referenced.
void KeyReferencedCopies(const ImportSession& session, const ImportRecords& records,
                         sources::SourceDatabase& database,
                         const std::vector<ImportedTable>& tables);

}  // namespace orrery::cli
