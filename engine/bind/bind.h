#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/bind/rights.h"
#include "engine/bind/statement.h"
#include "engine/parse/parser.h"
#include "proto/types/column_source.h"
#include "storage/table/snapshot.h"
#include "storage/write/write_options.h"

namespace orrery {

/// Rows whose columns are computed only if a query needs them.
struct VirtualRows {
  std::size_t count = 0;
  std::function<Column(std::size_t position)> column;
};

/// A table of `system`, `pg_catalog` or `information_schema`.
struct VirtualTable {
  const Schema& schema;
  std::function<VirtualRows()> read;
  /// Its `tableoid`, or 0 if it has none.
  std::uint32_t oid = 0;
};

/// Gets both names in lower case, and gives nothing for an unknown table.
using VirtualTableSource =
    std::function<std::optional<VirtualTable>(std::string_view schema, std::string_view table)>;

class CatalogReader;
class ObjectNames;
class SessionAccess;

/// Where a session looks for what a name without a schema means.
struct SearchPath {
  /// They need not exist.
  std::vector<std::string> schemas{std::string(kDefaultSchema)};
  /// What `pg_temp` stands for. Empty while the session has no temporary tables.
  std::string temporary_schema;

  /// False for the temporary schemas of other sessions.
  [[nodiscard]] bool MaySee(std::string_view schema) const {
    return !IsTemporarySchema(schema) || schema == temporary_schema;
  }
};

/// All that the meaning of a statement depends on, besides its text.
struct BindContext {
  const Snapshot* snapshot = nullptr;
  /// `$1` comes first. Text, and a NULL of type text, take their type as a quoted literal does.
  std::vector<Value> parameters;
  absl::TimeZone zone = absl::UTCTimeZone();
  /// In microseconds since 1970 UTC. It decides which versions are current.
  std::int64_t now = 0;
  /// `now()`, if that is earlier.
  std::optional<std::int64_t> transaction_start;
  /// `current_user`.
  std::string user;
  /// May be empty.
  VirtualTableSource virtual_tables;
  SearchPath search_path;
  /// May be null.
  std::shared_ptr<SessionAccess> session;
  /// Where to put what the user should know if the statement succeeds. May be null.
  std::vector<std::string>* notices = nullptr;
  /// Both are null where the catalog cannot be read.
  std::shared_ptr<const ObjectNames> object_names;
  std::shared_ptr<const CatalogReader> catalog;
  /// If `snapshot` notes each name that is looked up, for its lock: the same one that does not.
  const Snapshot* unnoted_snapshot = nullptr;
  Rights rights;
  /// Whether a name in any letter case is that of a limited token. May be empty.
  std::function<bool(std::string_view)> is_limited_token;
  /// Where to put those of a query. May be null.
  ColumnSources* sources = nullptr;

  void Notify(std::string notice) const;
};

/// Throws: kInvalidArgument, kNotFound, kAlreadyExists, kUnsupported and kBadValue, with a position
/// in the parsed text where there is one.
[[nodiscard]] Statement Bind(const ParsedStatement& statement, const BindContext& context);

struct StatementDescription {
  /// Text where nothing implies another type.
  std::vector<Type> parameter_types;
  /// The result's columns. Empty for a statement that writes without RETURNING, and for EXPLAIN.
  Schema schema;
  bool is_explain = false;
};

/// Checks a statement whose parameters have no values yet, and infers their types.
[[nodiscard]] StatementDescription Describe(const ParsedStatement& statement,
                                            const BindContext& context);

/// `DELETE FROM table WHERE predicate`, for a load that brings `columns`, or all if that is empty.
/// The predicate is exactly one expression, and positions count from its start.
[[nodiscard]] DeleteStatement BindReplaceWhere(const Table& table, std::string_view predicate,
                                               const std::vector<std::string>& columns,
                                               const BindContext& context);

/// A query that fails if the caller's policies refuse one of a load's rows, which bring `columns`.
[[nodiscard]] Query BindPolicyCheck(const Table& table, const std::vector<std::size_t>& columns,
                                    Batch rows, const BindContext& context);

/// All the columns of a view. Throws: as `Bind`, if what the view reads has changed.
[[nodiscard]] Schema ViewSchema(const ViewDefinition& view, const BindContext& context);
/// No columns in place of an error, so that one broken view does not stop a walk over them all.
[[nodiscard]] Schema ViewSchemaUnlessBroken(const ViewDefinition& view, const BindContext& context);

/// For a view that could be queried before a table was altered. Throws: kConstraint if it cannot
/// now.
void CheckViewSurvives(const ViewDefinition& view, BindContext context);

/// The defaults that are expressions, of the columns that a load does not bring.
[[nodiscard]] std::vector<ComputedDefault> BindComputedDefaults(
    const TableDefinition& table, const std::vector<std::size_t>& brought,
    const BindContext& context);

/// The condition of one of the table's policies, with today's names.
[[nodiscard]] std::string PolicyText(const TableDefinition& table, const ViewDefinition& condition,
                                     const BindContext& context);

/// The query of a view, with the names that its tables and columns have today. Empty for a limited
/// caller.
[[nodiscard]] std::string ViewText(const ViewDefinition& view, const BindContext& context);

}  // namespace orrery
