#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proto/types/table_description.h"

// Looks into the descriptions of Orrery's tables, and writes SQL about them. Names ignore case.

namespace orrery::cli {

using Names = std::vector<std::string>;

[[nodiscard]] bool SameName(const std::string& left, const std::string& right);
[[nodiscard]] bool SameName(const QualifiedName& left, const QualifiedName& right);
[[nodiscard]] bool SameNames(const Names& left, const Names& right);
[[nodiscard]] bool HasName(const Names& names, const std::string& name);

/// Null if there is none.
[[nodiscard]] const TableDescription* TableNamed(const std::vector<TableDescription>& tables,
                                                 const QualifiedName& name);
[[nodiscard]] const ColumnDescription* ColumnNamed(const TableDescription& table,
                                                   const std::string& name);

/// As in a definition, such as `integer` or the name of an enum.
[[nodiscard]] std::string TypeSql(const ColumnDescription& column);

/// `value`, which is of that column, in a form that can be compared and tells spellings apart.
[[nodiscard]] std::string Comparable(const std::string& value, const ColumnDescription& column);

/// What reads every stored row: for a versioned dimension, its history.
[[nodiscard]] std::string StoredRows(const TableDescription& table);

/// `pattern` for each name, which it has as `{0}` in quotes, with `separator` between.
[[nodiscard]] std::string ForEachName(const Names& names, std::string_view pattern,
                                      std::string_view separator = ", ");

/// What follows `ON CONFLICT ... DO` to replace these columns.
[[nodiscard]] std::string ConflictAction(const Names& replaced);

}  // namespace orrery::cli
