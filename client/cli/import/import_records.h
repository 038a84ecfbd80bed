#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/connection.h"
#include "client/cli/load/loader.h"
#include "proto/types/table_description.h"

namespace orrery::cli {

struct ImportRecord {
  /// The database and the table in it.
  std::string source;
  std::string watermark;

  friend bool operator==(const ImportRecord&, const ImportRecord&) = default;
};

/// What earlier imports have noted of each table, in the table `orrery_imports`.
class ImportRecords {
 public:
  ImportRecords(const Connection& connection, const std::vector<TableDescription>& existing);

  [[nodiscard]] std::optional<ImportRecord> Find(const std::string& table) const;
  void Set(const std::string& table, const ImportRecord& record);

  /// The first import creates the table.
  void AddStatements(std::vector<std::string>& statements) const;
  /// Makes the changes part of the loader's commit.
  void AddChanges(Loader& loader) const;

 private:
  bool has_table_;
  std::map<std::string, ImportRecord> stored_;
  std::string changed_rows_;
};

}  // namespace orrery::cli
