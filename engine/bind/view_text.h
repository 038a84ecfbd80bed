#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "engine/bind/view_sources.h"
#include "engine/parse/tokens.h"

namespace orrery::binder {

/// Rewrites a view's text with today's names, as the binder meets each of the old ones. A table
/// keeps its old names as aliases, so `FROM t` may become `FROM u AS t (id, old_name)`.
class ViewRespelling {
 public:
  /// `own_rows` is for a policy's condition: the scan of its table, which has no alias.
  explicit ViewRespelling(const ViewDefinition& view, const ScanNode* own_rows = nullptr);

  /// Null unless the binder is in the text of a view that is being respelled.
  [[nodiscard]] static ViewRespelling* Of(const Binding& binding);

  /// `is_outdated` says that `written` no longer leads to the source.
  void NoteSource(const Binding& binding, const ast::TableName& written, bool has_alias,
                  const Source& source, bool is_outdated, std::span<const NamedValue> columns);
  /// What stands before `table` in the name of a column.
  void NoteQualifier(std::span<const ast::Name> written, const ast::Name& table);
  /// The name of an enum, which no longer leads to it.
  void NoteType(const ast::TableName& written, const QualifiedName& today);
  /// A column, with what stands before it.
  void NoteColumn(const Binding& binding, std::span<const ast::Name> written,
                  const NamedValue& column);
  /// A name after the dot of a path.
  void NoteStep(const Binding& binding, const ast::Name& written, const NamedValue& column);
  /// A name that ends an item of SELECT, and so labels it.
  void NoteLabel(const ast::Name& written);
  /// `key.*`.
  void NoteStar(const Binding& binding, const ast::Expr& star, std::span<const NamedValue> columns);

  [[nodiscard]] std::string Text() const;

 private:
  struct Edit {
    std::size_t end = 0;
    std::string text;
  };

  [[nodiscard]] std::size_t TokenAt(std::size_t position) const;
  [[nodiscard]] bool Is(std::size_t token, std::string_view word) const;
  void AddColumnAliases(std::size_t alias, std::span<const std::string> names);

  const ViewDefinition& view_;
  const ScanNode* own_rows_;
  std::vector<parser::Token> tokens_;
  /// By the old names of tables, in lower case. Empty for one that has been given an alias.
  std::map<QualifiedName, std::string> schemas_of_today_;
  /// By where each begins.
  std::map<std::size_t, Edit> edits_;
};

}  // namespace orrery::binder
