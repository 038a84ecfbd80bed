#include "engine/bind/bind_index.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/bind/bind_constraint.h"
#include "engine/bind/bind_table.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/search_path.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "proto/types/sql_states.h"

namespace orrery::binder {
namespace {

std::optional<IndexOfTable> FindIndexIn(const Snapshot& snapshot, const std::string& schema,
                                        const ast::Name& name) {
  for (const Table* table : snapshot.tables()) {
    const TableDefinition& definition = table->definition();
    const TableConstraint* found = definition.FindConstraint(name.text);
    if (found == nullptr || found->kind == ConstraintKind::kCheck ||
        !SameName(definition.schema, schema)) {
      continue;
    }
    if (!found->is_index()) {
      FailAt(name.position, sqlstate::kDependentObjects,
             "\"{}\" is a constraint. Drop it with ALTER TABLE {} DROP CONSTRAINT {}.", found->name,
             definition.qualified_name().Quoted(), QuoteIdentifier(found->name));
    }
    return IndexOfTable{definition.id, found->name};
  }
  if (NameConflict(snapshot, {schema, name.text})) {
    Reject(name.position, "\"{}\" is not an index.", name.text);
  }
  return std::nullopt;
}

std::optional<IndexOfTable> FindIndex(const BindContext& context, const ast::TableName& name) {
  std::optional<IndexOfTable> index;
  static_cast<void>(FindOnPath(context, name, [&](const QualifiedName& tried) {
    index = FindIndexIn(*context.snapshot, tried.schema, name.name);
    return index.has_value();
  }));
  return index;
}

}  // namespace

Statement BindCreateIndex(const Binding& binding, const ast::CreateIndex& syntax) {
  TableDefinition table = StoredTable(binding.context, syntax.table).definition();
  if (syntax.if_not_exists) {
    if (auto conflict = IndexNameConflict(binding.snapshot(), table, syntax.index.name->text)) {
      return SkippedStatement{"CREATE INDEX", std::move(*conflict)};
    }
  }
  AddConstraints(binding, {&syntax.index, 1}, table);
  const TableConstraint& index = table.constraints.back();
  binding.context.Notify(
      fmt::format("Index \"{}\" {}, and will speed up no query. A table's sort_key does that work.",
                  index.name, index.is_unique() ? "is enforced as a constraint" : "is only noted"));
  return CreateIndexStatement{table.id, index};
}

Statement BindDropIndex(const Binding& binding, const ast::DropIndex& syntax) {
  DropIndexStatement drop;
  for (const ast::TableName& name : syntax.names) {
    if (std::optional<IndexOfTable> index = FindIndex(binding.context, name)) {
      if (std::ranges::count(drop.indexes, *index) == 0) {
        drop.indexes.push_back(std::move(*index));
      }
      continue;
    }
    const std::string missing = fmt::format("There is no index \"{}\".", name.name.text);
    if (!syntax.if_exists) {
      FailAt(name.name.position, ErrorCode::kNotFound, "{}", missing);
    }
    binding.context.Notify(missing);
  }
  return drop;
}

Statement BindUpkeep(Binding& binding, const ast::Upkeep& syntax) {
  for (const auto& [table, columns] : syntax.subjects) {
    const FromRows relation = BindTable(binding, {}, table, nullptr);
    const Scope scope{&relation.names};
    for (const ast::Name& column : columns) {
      static_cast<void>(ResolveColumn(binding, scope, {&column, 1}));
    }
  }
  if (syntax.is_vacuum) {
    return SkippedStatement{"VACUUM",
                            "VACUUM does nothing: tables are compacted in the background, or at "
                            "once by `orrery compact`."};
  }
  return SkippedStatement{"ANALYZE", "ANALYZE does nothing: statistics are always up to date."};
}

}  // namespace orrery::binder
