#pragma once

#include <string>
#include <string_view>

#include "proto/types/table_description.h"

namespace orrery::cli {

/// In double quotes, unless SQL reads the bare name as that name.
[[nodiscard]] std::string QuoteName(std::string_view name);
/// As a string literal.
[[nodiscard]] std::string QuoteText(const std::string& text);

/// With its schema, unless it has none, or that is `public` and the search path finds it.
[[nodiscard]] std::string SqlName(const TableDescription& table);
/// `TABLE`, `VIEW` or `MATERIALIZED VIEW`.
[[nodiscard]] std::string_view SqlKind(const TableDescription& table);
/// What a request calls it outside SQL.
[[nodiscard]] std::string RequestName(const TableDescription& table);

/// Whether a user's `name` or `schema.name` means it.
[[nodiscard]] bool IsCalled(const TableDescription& table, const std::string& name);

/// As CREATE TABLE and ALTER TABLE ... ADD take it.
[[nodiscard]] std::string ForeignKeySql(const ForeignKeyDescription& key);

/// The CREATE statement of a table or view, without a semicolon.
[[nodiscard]] std::string Definition(const TableDescription& table);
/// The same as lines of a script, with its comments, and with control characters made visible.
[[nodiscard]] std::string PrintableDefinition(const TableDescription& table);

}  // namespace orrery::cli
