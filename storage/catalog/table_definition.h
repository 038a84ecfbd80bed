#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "proto/types/interval.h"
#include "proto/types/qualified_name.h"
#include "proto/types/value.h"
#include "storage/catalog/grants.h"
#include "storage/catalog/source_name.h"
#include "storage/catalog/table_constraint.h"

namespace orrery {

/// Never reused, and kept by a rename.
enum class TableId : std::uint64_t {};
inline constexpr TableId kNoTable{};

/// It comes from the same series as the ids of files, views and key spaces.
[[nodiscard]] constexpr std::uint64_t NumberOf(TableId id) {
  return static_cast<std::uint64_t>(id);
}

/// Each session keeps its temporary tables and views in a schema whose name starts so. Such a
/// schema needs no definition, and nothing in it outlives the process or reaches a backup.
inline constexpr std::string_view kTemporarySchemaPrefix = "pg_temp_";

[[nodiscard]] constexpr bool IsTemporarySchema(std::string_view schema) {
  return schema.starts_with(kTemporarySchemaPrefix);
}

struct SchemaDefinition {
  std::string name;
  std::string comment;
  /// Storage assigns it. The `public` that a data folder starts with has 0.
  std::uint64_t id = 0;
  std::vector<Type> enums;
  Grants grants;
};

/// Makes, changes or drops an enum.
struct SetEnum {
  std::string schema;
  /// 0 for a new one.
  std::uint64_t id = 0;
  /// Empty to drop it.
  std::string name;
  /// As `EnumType` holds them. They include all that it had.
  std::vector<std::string> values;
};

/// What each commit of its session does to a temporary table.
enum class OnCommit : std::uint8_t { kPreserveRows, kDeleteRows, kDrop };

enum class TableKind : std::uint8_t { kDimension, kVersioned, kComposite, kAttached };

struct ColumnDefinition {
  std::string name;
  Type type;
  bool not_null = false;
  /// For rows that do not bring the column. None means NULL.
  std::optional<Value> default_value;
  /// Holds the ordinals of a foreign key. Users never see it, and it has codes but no values.
  bool hidden = false;
  /// Names the column in files, across ALTER TABLE. Storage assigns it.
  std::uint32_t id = 0;
  std::string comment;
  /// In place of `default_value`: SQL that the engine computes for each such row.
  std::string default_expression;
  /// The enums that it names.
  std::vector<SourceName> default_enums;
  /// What the rows hold whose files lack the column: its default when it was added.
  std::optional<Value> absent_value;
  Grants grants;
};

/// A column of the row that another foreign key leads to, such as the date of a line's order.
struct HeaderColumn {
  /// That key's position among the table's foreign keys.
  std::size_t key = 0;
  /// `ColumnDefinition::id`, in its target.
  std::uint32_t column_id = 0;
};

/// Column numbers here and below are positions in `TableDefinition::columns`.
struct ForeignKey {
  /// In the order of the target's primary key.
  std::vector<std::size_t> columns;
  TableId target{};
  /// The time at which a versioned target is read.
  std::optional<std::size_t> time_column;
  /// For a resident target, the column whose codes are the target's ordinals: the key column
  /// itself, or a hidden one. Storage assigns it.
  std::optional<std::size_t> ordinal_column;
  /// In place of `time_column`. The header is not versioned.
  std::optional<HeaderColumn> header_time;
  /// Of the constraint. Storage chooses one if it is empty, as it does for the primary key.
  std::string name;

  [[nodiscard]] bool has_time() const { return time_column || header_time; }
};

/// The columns that a table or view had when a view of it was made. Those of a view count from 1.
struct KnownColumns {
  /// Later columns are hidden.
  std::uint32_t last_id = 0;
  std::map<std::uint32_t, std::string> names;
};

/// Its text stays as it was written, and is read with the names of that day.
struct ViewDefinition {
  std::string name;
  /// Replace the first names of the query's columns.
  std::vector<std::string> column_names;
  std::string query;
  std::vector<SourceName> sources;
  /// By the id of the table or view.
  std::map<std::uint64_t, KnownColumns> known_columns;
  /// Storage assigns it.
  std::uint64_t id = 0;
  std::string schema{kDefaultSchema};
  std::string comment;
  /// Of the first columns.
  std::vector<std::string> column_comments;
  Grants grants;
  /// Of the first columns.
  std::vector<Grants> column_grants;
  /// It declares a rollup, and is otherwise read as any view is.
  bool is_materialized = false;

  [[nodiscard]] QualifiedName qualified_name() const { return {schema, name}; }
  [[nodiscard]] bool is_temporary() const { return IsTemporarySchema(schema); }
};

/// Which rows of a table some limited callers may read or write.
struct Policy {
  std::string name;
  /// None for all commands.
  std::optional<Privilege> command;
  /// A row must pass all such policies, and one of the others.
  bool is_restrictive = false;
  /// As in `Grant`.
  std::vector<std::string> grantees;
  /// USING and WITH CHECK. Each is kept as a view is, to outlast renamings: its `query` is the
  /// condition, and its name and schema are those that the table had.
  std::optional<ViewDefinition> visible_rows;
  std::optional<ViewDefinition> new_rows;
};

/// When a table's policies hold. Files hold these numbers.
enum class RowSecurity : std::uint8_t { kIfAnyPolicy, kEnabled, kDisabled };

struct TableDefinition {
  TableId id{};
  std::string name;
  TableKind kind = TableKind::kComposite;
  /// Hidden columns come last.
  std::vector<ColumnDefinition> columns;
  /// Never includes the time key.
  std::vector<std::size_t> primary_key;
  std::vector<std::size_t> sort_key;
  std::optional<std::size_t> time_key;
  std::vector<ForeignKey> foreign_keys;
  /// For an attached table, the position in `foreign_keys` of the one to its parent.
  std::optional<std::size_t> parent_key;
  /// Rows go once the time that the sort key starts with is older than this.
  std::optional<Interval> retention;
  /// In order of creation.
  std::vector<TableConstraint> constraints;
  std::string schema{kDefaultSchema};
  std::string comment;
  OnCommit on_commit = OnCommit::kPreserveRows;
  std::string primary_key_name;
  Grants grants;
  /// In order of creation.
  std::vector<Policy> policies;
  RowSecurity row_security = RowSecurity::kIfAnyPolicy;

  [[nodiscard]] QualifiedName qualified_name() const { return {schema, name}; }
  [[nodiscard]] bool is_temporary() const { return IsTemporarySchema(schema); }
  [[nodiscard]] bool is_resident() const {
    return kind == TableKind::kDimension || kind == TableKind::kVersioned;
  }
  [[nodiscard]] bool has_row_security() const {
    return row_security == RowSecurity::kIfAnyPolicy ? !policies.empty()
                                                     : row_security == RowSecurity::kEnabled;
  }
  [[nodiscard]] std::size_t visible_column_count() const;
  [[nodiscard]] bool UsesEnum(std::uint64_t enum_id) const;
  /// Ignores letter case and hidden columns.
  [[nodiscard]] std::optional<std::size_t> FindColumn(std::string_view column_name) const;
  [[nodiscard]] std::optional<std::size_t> FindColumnById(std::uint32_t column_id) const;
  /// Also an index. Ignores letter case, and gives null for an unknown name.
  [[nodiscard]] const TableConstraint* FindConstraint(std::string_view constraint_name) const;
};

/// Replaces all that says who may use a table, a view or, without a name, a schema.
struct SetAccess {
  QualifiedName owner;
  Grants grants;
  /// Of the first columns. The others have none.
  std::vector<Grants> column_grants;
  std::vector<Policy> policies;
  RowSecurity row_security = RowSecurity::kIfAnyPolicy;
};

/// What a comment is on: a table or view, one of its columns, or, without a name, a schema.
struct CommentTarget {
  QualifiedName owner;
  std::optional<std::size_t> column;
};

}  // namespace orrery
