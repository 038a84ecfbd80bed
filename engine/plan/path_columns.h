#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "engine/logical/logical_plan.h"
#include "runtime/task_context.h"

namespace orrery {
class PathColumn;
class StoredTable;
class TableWithPaths;
struct LocatedPath;
}  // namespace orrery

namespace orrery::planning {

/// A column of json or jsonb that a table on disk gives to the steps above its scan.
struct ScannedDocuments {
  ScanNode* scan = nullptr;
  const StoredTable* table = nullptr;
  ScanColumn column;
  /// Those that it has passed so far, and that its paths must pass too.
  std::vector<ProjectNode*> projections;
};

using JsonKeys = std::vector<std::string>;

/// Adds stored paths to a query's scans. Each call gives a reference to the new column, or null if
/// the path is better taken from the documents.
class PathColumns {
 public:
  PathColumns(ColumnRegistry& columns, const TaskContext& context)
      : columns_(columns), context_(context) {}

  enum class Strings { kMayBeNumbers, kAreNot };

  /// What `->>` gives.
  [[nodiscard]] ExpressionPtr Text(const ScannedDocuments& documents, const JsonKeys& keys);
  /// The bytes of what `->` gives, as bytea. Requires: jsonb.
  [[nodiscard]] ExpressionPtr Bytes(const ScannedDocuments& documents, const JsonKeys& keys);
  /// An exact number, of the type `wanted` if that is at hand.
  [[nodiscard]] ExpressionPtr Number(const ScannedDocuments& documents, const JsonKeys& keys,
                                     Type wanted, Strings strings);
  /// True, or NULL where the document is.
  [[nodiscard]] ExpressionPtr Presence(const ScannedDocuments& documents);

  [[nodiscard]] static bool AreObjects(const ScannedDocuments& documents);

  /// Those that the scans now read.
  [[nodiscard]] std::vector<std::shared_ptr<const Table>> tables() const;

 private:
  using Maker = std::function<std::unique_ptr<const PathColumn>()>;
  using PathMaker = std::function<std::unique_ptr<const PathColumn>(LocatedPath)>;

  /// `form` follows the column's name in EXPLAIN, and tells its paths apart.
  ExpressionPtr Add(const ScannedDocuments& documents, const std::string& form, const Maker& make);
  ExpressionPtr AddPath(const ScannedDocuments& documents, const JsonKeys& keys,
                        const std::string& form, const PathMaker& make);
  ExpressionPtr Expose(const ScannedDocuments& documents, const std::string& form,
                       std::size_t position);

  ColumnRegistry& columns_;
  const TaskContext& context_;
  std::map<const Table*, std::shared_ptr<TableWithPaths>> tables_;
  /// By table, column and form. None for one that was tried in vain.
  std::map<std::tuple<const Table*, std::size_t, std::string>, std::optional<std::size_t>>
      positions_;
};

}  // namespace orrery::planning
