#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "engine/logical/logical_plan.h"
#include "storage/write/table_alteration.h"

namespace orrery {

struct ExplainStatement {
  Query query;
  bool analyze = false;
  /// The tables and columns that views and policies read, and that the caller may not see.
  std::set<std::string> hidden_names;
  /// The ids of the materialized views that it may not see, any of which may serve the query.
  std::set<std::uint64_t> hidden_views;
};

struct CreateTableStatement {
  /// Checked, with its kind set. Ids, hidden columns and ordinal columns are left to storage. A
  /// foreign key to the table itself has the target 0.
  TableDefinition definition;
  /// For CREATE TABLE AS: one output for each column, of its type.
  std::optional<Query> rows;
};

/// With CASCADE the lists include the views that depend on what was named.
struct DropStatement {
  std::vector<TableId> tables;
  std::vector<QualifiedName> views;
  std::vector<std::string> schemas;
  /// The tables that stay, without their foreign keys to what goes.
  std::vector<TableAlteration> referrers;
  bool says_materialized = false;
};

struct RenameTableStatement {
  TableId table{};
  std::string new_name;
};

struct AlterTableStatement {
  /// What CASCADE removes first.
  DropStatement dependents;
  TableAlteration alteration;
  /// These can be queried now, and the change of keys must leave them so.
  std::vector<std::uint64_t> views_to_check;
};

struct CreateIndexStatement {
  TableId table{};
  TableConstraint index;
};

struct IndexOfTable {
  TableId table{};
  std::string name;

  friend bool operator==(const IndexOfTable&, const IndexOfTable&) = default;
};

struct DropIndexStatement {
  std::vector<IndexOfTable> indexes;
};

/// Also for ALTER VIEW.
struct CreateViewStatement {
  /// If it has an id, it takes the place of that view.
  ViewDefinition definition;
  std::string command = "CREATE VIEW";
};

struct CreateSchema {
  std::string name;
};
struct RenameSchema {
  std::string name;
  std::string new_name;
};
struct MoveToSchema {
  QualifiedName member;
  std::string schema;
};
struct SetComment {
  CommentTarget target;
  std::string text;
};
struct RefreshView {
  std::uint64_t view = 0;
};

struct SchemaStatement {
  std::string command;
  std::variant<CreateSchema, RenameSchema, MoveToSchema, SetComment, std::vector<SetEnum>,
               std::vector<SetAccess>, RefreshView>
      change;
};

struct TruncateStatement {
  std::vector<TableId> tables;
};

// In the statements that write rows, the last `returned_count` outputs of `rows` are RETURNING's.

/// ON CONFLICT is part of `rows`: they omit what is skipped, and hold the updated values.
struct InsertStatement {
  TableId table{};
  /// The column of the table that each output of `rows` fills, and whose type it has.
  std::vector<std::size_t> columns;
  Query rows;
  /// For ON CONFLICT DO UPDATE: a row replaces the one with its key, which is otherwise an error.
  bool upsert = false;
  /// Whose wall clock dates a version that has no time key.
  absl::TimeZone zone;
  /// For DO NOTHING with several keys, the size of each. Then `rows` starts, for each key, with
  /// whether the row can conflict on it, and its values. Of rows that conflict, the first stays.
  std::vector<std::size_t> contested_key_sizes;
  std::size_t returned_count = 0;
};

/// `rows` gives `ScanColumn::kRowId`, and then the whole new row: every visible column in order,
/// of its type.
struct UpdateStatement {
  TableId table{};
  /// The columns that SET names.
  std::vector<std::size_t> assigned;
  Query rows;
  /// The new rows are versions that take effect now, and the old ones stay.
  bool adds_versions = false;
  std::size_t returned_count = 0;
};

/// `rows` gives `ScanColumn::kRowId` and then the primary key, if any, once for each row.
struct DeleteStatement {
  TableId table{};
  Query rows;
  /// In a versioned dimension: only these versions go, and not all those of their keys.
  bool single_versions = false;
  std::size_t returned_count = 0;
};

enum class RowAction : std::uint8_t {
  kUpdate,
  kDelete,
  kInsert,
  kInsertUndated,  ///< Into a versioned dimension, without the time key.
};

/// `rows` gives a `RowAction`, the `ScanColumn::kRowId` and primary key of the stored row that it
/// is for, and then the whole new row. Those that the action does not need may be NULL.
struct MergeStatement {
  TableId table{};
  /// Or INSERT, for ON CONFLICT DO UPDATE on a unique key.
  std::string command = "MERGE";
  std::set<RowAction> actions;
  /// The rest mean what they do in the statements above.
  std::vector<std::size_t> assigned;
  Query rows;
  bool single_versions = false;
  absl::TimeZone zone;
  std::size_t returned_count = 0;
};

/// What remains when there is nothing to do, as after IF EXISTS.
struct SkippedStatement {
  /// Such as `CREATE TABLE`.
  std::string command;
  /// The last notice, if the statement has not given all its reasons already.
  std::string reason;
};

/// SHOW TABLES and DESCRIBE are queries. A statement points into the snapshot that it was bound to.
using Statement =
    std::variant<Query, ExplainStatement, CreateTableStatement, DropStatement, AlterTableStatement,
                 RenameTableStatement, CreateViewStatement, TruncateStatement, InsertStatement,
                 UpdateStatement, DeleteStatement, MergeStatement, CreateIndexStatement,
                 DropIndexStatement, SkippedStatement, SchemaStatement>;

/// The columns of RETURNING. Empty without it.
[[nodiscard]] Schema ReturnedSchema(const Statement& statement);

}  // namespace orrery
