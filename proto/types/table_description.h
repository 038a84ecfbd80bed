#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "proto/types/qualified_name.h"
#include "proto/types/type.h"

namespace orrery {

enum class RelationKind {
  kDimension,
  kVersionedDimension,
  kComposite,
  kAttached,
  kView,
};

struct ColumnDescription {
  std::string name;
  Type type;
  bool nullable = true;
  std::string comment;
  /// As SQL, or empty. Clients get an enum's `type` as text, so only this names it.
  std::string enum_sql;
  std::string default_sql;
};

struct ForeignKeyDescription {
  std::vector<std::string> columns;
  std::string referenced_table;
  std::vector<std::string> referenced_columns;
  /// The column that picks a version of a versioned dimension, or empty. It is not in `columns`.
  std::string time_column;
  std::string referenced_schema;
  /// Of the constraint, and of the primary key that it references. Like `primary_key_name`, only
  /// the server has them.
  std::string name;
  std::string referenced_key_name;

  [[nodiscard]] QualifiedName target() const { return {referenced_schema, referenced_table}; }
};

/// A CHECK or UNIQUE constraint, or an index.
struct ConstraintDescription {
  std::string name;
  bool is_index = false;
  bool is_unique = false;
  /// As in `CHECK (price > 0)`. For an index, what follows the table's name in CREATE INDEX.
  std::string sql;
};

/// A table or view as clients see it. Names are spelled as they were declared.
struct TableDescription {
  std::string name;
  RelationKind kind = RelationKind::kComposite;
  std::vector<ColumnDescription> columns;
  std::vector<std::string> primary_key;
  std::vector<std::string> sort_key;
  std::string time_key;  ///< Versioned dimensions only.
  std::string parent;    ///< Attached tables only.
  std::vector<ForeignKeyDescription> foreign_keys;
  std::string view_sql;         ///< Views only.
  std::uint64_t row_count = 0;  ///< Tables only.
  std::string retention;        ///< Such as `90 days`, or empty.
  std::vector<ConstraintDescription> constraints;
  std::string schema;
  std::string parent_schema;
  std::string comment;
  /// Whether the session's search path finds it by its name alone.
  bool is_visible = true;
  std::string primary_key_name;
  bool is_materialized = false;  ///< Views only.

  [[nodiscard]] QualifiedName qualified_name() const { return {schema, name}; }
};

struct SchemaDescription {
  std::string name;
  std::string comment;
};

/// For a loader that creates the table called `text`: `schema.name` if there is such a schema, and
/// otherwise one name, dots and all, in no schema.
[[nodiscard]] QualifiedName NameOfNewTable(const std::string& text,
                                           const std::vector<SchemaDescription>& schemas);

}  // namespace orrery
