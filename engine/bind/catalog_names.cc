#include "engine/bind/catalog_names.h"

#include <algorithm>
#include <set>

#include "engine/bind/search_path.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "proto/types/sql_states.h"

namespace orrery::binder {
namespace {

constexpr std::string_view kCurrentSuffix = "_current";
constexpr std::string_view kHistorySuffix = "_history";

/// The names that a table or view answers to.
std::vector<QualifiedName> AllNames(const BindContext& context) {
  std::vector<QualifiedName> names;
  for (const Table* table : context.snapshot->tables()) {
    const TableDefinition& definition = table->definition();
    if (!context.rights.MaySee(definition)) {
      continue;
    }
    names.push_back(definition.qualified_name());
    for (const std::string_view suffix : {kCurrentSuffix, kHistorySuffix}) {
      if (definition.kind == TableKind::kVersioned) {
        names.push_back({definition.schema, definition.name + std::string(suffix)});
      }
    }
  }
  for (const ViewDefinition* view : context.snapshot->views()) {
    if (context.rights.MaySee(*view)) {
      names.push_back(view->qualified_name());
    }
  }
  std::erase_if(names, [&](const auto& name) { return !context.search_path.MaySee(name.schema); });
  return names;
}

/// `name` without `_current` or `_history`, if it ends in one.
std::optional<std::string> WithoutVersionSuffix(const std::string& name) {
  const std::string lower = LowerCase(name);
  for (const std::string_view suffix : {kCurrentSuffix, kHistorySuffix}) {
    if (lower.ends_with(suffix) && name.size() > suffix.size()) {
      return name.substr(0, name.size() - suffix.size());
    }
  }
  return std::nullopt;
}

/// Whether a table, a view or a dimension's versions have the name, and the caller may see them.
bool IsSeen(const BindContext& context, const QualifiedName& name) {
  if (const Table* table = context.snapshot->FindTable(name)) {
    return context.rights.MaySee(table->definition());
  }
  if (const ViewDefinition* view = context.snapshot->FindView(name)) {
    return context.rights.MaySee(*view);
  }
  const std::optional<VersionView> versions = FindVersionView(*context.snapshot, name);
  return versions && context.rights.MaySee(versions->table->definition());
}

}  // namespace

std::optional<QualifiedName> Resolve(const BindContext& context, const ast::TableName& table) {
  return FindOnPath(context, table, [&](const QualifiedName& name) {
    return IsSeen(context, name) ||
           (IsBuiltInSchema(name.schema) && context.virtual_tables &&
            (!table.schema.empty() ||
             context.virtual_tables(LowerCase(name.schema), LowerCase(name.name))));
  });
}

ast::TableName NameInRequest(const BindContext& context, const std::string& text) {
  const ast::TableName whole{"", {text}};
  const std::optional<QualifiedName> parts = ParseQualifiedName(text);
  return parts && !Resolve(context, whole) ? ast::TableName{parts->schema, {parts->name}} : whole;
}

std::string AsWritten(const ast::TableName& table) {
  return (table.schema.empty() ? "" : table.schema + ".") + table.name.text;
}

std::optional<VersionView> FindVersionView(const Snapshot& snapshot, const QualifiedName& name) {
  const std::optional<std::string> stem = WithoutVersionSuffix(name.name);
  const Table* table = stem ? snapshot.FindTable({name.schema, *stem}) : nullptr;
  if (table == nullptr || table->definition().kind != TableKind::kVersioned) {
    return std::nullopt;
  }
  return VersionView{
      table, LowerCase(name.name).ends_with(kHistorySuffix) ? Versions::kAll : Versions::kCurrent};
}

void FailOnUnknownTable(const BindContext& context, const ast::TableName& table,
                        std::vector<std::string> more_candidates) {
  const ast::Name& name = table.name;
  const auto fail = [&](const std::string& hint) {
    return Error(sqlstate::kUndefinedTable,
                 fmt::format("There is no table \"{}\"{}", AsWritten(table), hint))
        .At(name.position);
  };
  if (const std::optional<std::string> stem = WithoutVersionSuffix(name.text)) {
    const std::optional<QualifiedName> found = Resolve(context, {table.schema, {*stem}});
    if (const Table* stored = found ? context.snapshot->FindTable(*found) : nullptr) {
      throw fail(fmt::format(": \"{}\" has no time key, so it keeps no versions.",
                             stored->definition().name));
    }
  }
  std::set<std::string> searched;
  static_cast<void>(FindOnPath(context, table, [&](const QualifiedName& tried) {
    searched.insert(LowerCase(tried.schema));
    return false;
  }));
  for (const QualifiedName& other : AllNames(context)) {
    if (searched.contains(LowerCase(other.schema))) {
      more_candidates.push_back(other.name);
    } else if (SameName(other.name, name.text)) {
      throw fail(fmt::format(". Did you mean \"{}.{}\"?", other.schema, other.name));
    }
  }
  if (!table.schema.empty() && !IsBuiltInSchema(table.schema) &&
      !LowerCase(table.schema).starts_with(kOwnTemporarySchema) &&
      (context.snapshot->FindSchema(table.schema) == nullptr ||
       IsHiddenSchema(context, table.schema))) {
    throw fail(fmt::format(", and no schema \"{}\".", table.schema));
  }
  throw fail("." + Suggestion(name.text, more_candidates));
}

const Table* FindStoredTable(const BindContext& context, const ast::TableName& table) {
  const Snapshot& snapshot = *context.snapshot;
  const ast::Name& name = table.name;
  const std::optional<QualifiedName> found = Resolve(context, table);
  if (!found) {
    return nullptr;
  }
  if (const Table* stored = snapshot.FindTable(*found)) {
    return stored;
  }
  if (snapshot.FindView(*found) != nullptr) {
    Reject(name.position, "\"{}\" is a view, not a table.", name.text);
  }
  if (const std::optional<VersionView> view = FindVersionView(snapshot, *found)) {
    Reject(name.position, "\"{}\" only shows versions. Name \"{}\" itself.", name.text,
           view->table->definition().name);
  }
  FailAt(name.position, ErrorCode::kNotFound,
         "The schema \"{}\" is Orrery's own, and cannot be changed.", found->schema);
}

const Table& StoredTable(const BindContext& context, const ast::TableName& table) {
  const Table* found = FindStoredTable(context, table);
  if (found == nullptr) {
    FailOnUnknownTable(context, table);
  }
  return *found;
}

const ViewDefinition* FindView(const BindContext& context, const ast::TableName& view) {
  const std::optional<QualifiedName> found = Resolve(context, view);
  return found ? context.snapshot->FindView(*found) : nullptr;
}

const ViewDefinition* FindStoredView(const BindContext& context, const ast::TableName& view) {
  if (const std::optional<QualifiedName> found = Resolve(context, view);
      found && context.snapshot->FindTable(*found) != nullptr) {
    Reject(view.name.position, "\"{}\" is a table, not a view.", view.name.text);
  }
  return FindView(context, view);
}

std::optional<std::string> NameConflict(const Snapshot& snapshot, const QualifiedName& name) {
  if (const Table* table = snapshot.FindTable(name)) {
    return fmt::format("Table \"{}\" already exists.",
                       table->definition().qualified_name().Label());
  }
  if (const ViewDefinition* view = snapshot.FindView(name)) {
    return fmt::format("View \"{}\" already exists.", view->qualified_name().Label());
  }
  if (const std::optional<VersionView> view = FindVersionView(snapshot, name)) {
    return fmt::format("\"{}\" already exists: it shows the versions of \"{}\".", name.Label(),
                       view->table->definition().name);
  }
  return std::nullopt;
}

void CheckNewName(const Snapshot& snapshot, const QualifiedName& name, std::size_t position,
                  bool versioned) {
  if (const std::optional<std::string> conflict = NameConflict(snapshot, name)) {
    FailAt(position, sqlstate::kDuplicateTable, "{}", *conflict);
  }
  for (const std::string_view suffix : {kCurrentSuffix, kHistorySuffix}) {
    const auto conflict = NameConflict(snapshot, {name.schema, name.name + std::string(suffix)});
    if (versioned && conflict) {
      FailAt(position, sqlstate::kDuplicateTable,
             "{} The versioned dimension \"{}\" needs that name.", *conflict, name.name);
    }
  }
}

std::size_t ColumnNumber(const TableDefinition& table, const ast::Name& name) {
  if (const std::optional<std::size_t> column = table.FindColumn(name.text)) {
    return *column;
  }
  std::vector<std::string> candidates;
  for (const ColumnDefinition& column : table.columns) {
    if (!column.hidden) {
      candidates.push_back(column.name);
    }
  }
  FailAt(name.position, sqlstate::kUndefinedColumn, "Table \"{}\" has no column \"{}\".{}",
         table.name, name.text, Suggestion(name.text, candidates));
}

std::vector<std::size_t> ColumnNumbers(const TableDefinition& table, const ast::Names& names) {
  std::vector<std::size_t> columns;
  for (const ast::Name& name : names) {
    const std::size_t column = ColumnNumber(table, name);
    if (std::ranges::count(columns, column) > 0) {
      Reject(name.position, "Column \"{}\" is listed twice.", name.text);
    }
    columns.push_back(column);
  }
  return columns;
}

}  // namespace orrery::binder
