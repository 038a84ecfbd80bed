#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "client/cli/import/import_session.h"
#include "client/cli/import/imported_table.h"

namespace orrery::cli {

/// Creates the source's enums as columns come to need them, and adds the labels that they lack.
/// Calls throw kAlreadyExists if a type has its labels in another order than the source's.
class ImportedEnums {
 public:
  /// Without a session, the statements are only printed.
  ImportedEnums(const ImportSession* session, const ImportCommand& command)
      : session_(session), command_(command) {}

  /// Brings up to date the enums that an existing target has under the source's names.
  void Refresh(const ImportedTable& table);

  /// `ProposedColumn`, with its enum if it has one.
  [[nodiscard]] ColumnDescription Propose(const ImportedTable& table,
                                          const sources::ResultColumn& column);

 private:
  struct Adopted {
    std::string sql_name;
    Names labels;
  };

  void Update(const sources::SourceEnum& source, const std::string& sql_name);
  [[nodiscard]] std::optional<Names> StoredLabels(const std::string& sql_name) const;
  void Define(const std::string& sql) const;

  const ImportSession* session_;
  const ImportCommand& command_;
  /// By the source's name, in lower case.
  std::map<std::string, Adopted> adopted_;
  /// The name in Orrery, in lower case, and the labels that it was given.
  std::set<std::pair<std::string, Names>> updated_;
};

}  // namespace orrery::cli
