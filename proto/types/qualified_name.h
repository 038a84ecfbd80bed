#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace orrery {

/// The one catalog, and the schema that a new data folder has.
inline constexpr std::string_view kCatalogName = "orrery";
inline constexpr std::string_view kDefaultSchema = "public";
/// What a session calls the schema of its own temporary tables.
inline constexpr std::string_view kOwnTemporarySchema = "pg_temp";

/// A table or view, by its schema and its name there.
struct QualifiedName {
  std::string schema;
  std::string name;

  [[nodiscard]] static QualifiedName InDefaultSchema(std::string_view name) {
    return {std::string(kDefaultSchema), std::string(name)};
  }

  /// The form in which names are compared.
  [[nodiscard]] QualifiedName Folded() const;
  /// For messages and reports: `schema.name`, or the name alone in `public` and in no schema.
  [[nodiscard]] std::string Label() const;
  /// For SQL, and for requests that name a table. An empty schema is left out.
  [[nodiscard]] std::string Quoted() const;

  friend auto operator<=>(const QualifiedName&, const QualifiedName&) = default;
};

/// `name` as a quoted identifier, for writing SQL.
[[nodiscard]] std::string QuoteIdentifier(std::string_view name);

/// The names between the dots of `text`, each of which may be in double quotes. Nothing if one is
/// empty, or a quote stays open.
[[nodiscard]] std::optional<std::vector<std::string>> SplitAtDots(std::string_view text);

/// `text` read as `schema.name` or `orrery.schema.name`, if it has that form.
[[nodiscard]] std::optional<QualifiedName> ParseQualifiedName(std::string_view text);

}  // namespace orrery
