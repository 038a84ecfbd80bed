#include "engine/bind/bind_definition.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/bind/bind_query.h"
#include "engine/bind/bind_table.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/dependents.h"
#include "engine/bind/search_path.h"
#include "engine/expression/number_types.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "proto/types/sql_states.h"

namespace orrery::binder {
namespace {

constexpr std::string_view kNoDataNotice =
    "A materialized view is always current, so WITH NO DATA has no effect.";

/// A query of a view is larger and deeper than the view itself, so it may pass a limit.
void CheckCanBeQueried(const BindContext& context, const QualifiedName& name,
                       const ViewDefinition& new_view, std::size_t position) {
  if (const std::optional<Error> error = ErrorOfQuerying(context, name, &new_view)) {
    FailAt(position, error->code(), "View \"{}\" could not be queried. {}", name.Label(),
           error->what());
  }
}

/// Other views may read the columns by name and type.
void CheckKeepsColumns(const Schema& before, const Schema& after, const ast::Name& view) {
  for (std::size_t column = 0; column < before.size(); ++column) {
    if (column >= after.size() || !SameName(before[column].name, after[column].name) ||
        DeliveredType(before[column].type) != after[column].type) {
      Reject(view.position,
             "Other views read \"{}\", so column {} must stay \"{}\" of type {}. Drop them first.",
             view.text, column + 1, before[column].name, before[column].type.ToString());
    }
  }
}

/// A grant must not pass to another column that takes the place of its own.
std::vector<Grants> ColumnGrantsByName(const BindContext& context, const ViewDefinition& replaced,
                                       const Schema& after) {
  if (replaced.column_grants.empty() ||
      ErrorOfQuerying(context, replaced.qualified_name(), nullptr)) {
    return {};
  }
  const Schema before = ViewSchema(replaced, context);
  std::vector<Grants> grants(after.size());
  for (std::size_t old = 0; old < std::min(before.size(), replaced.column_grants.size()); ++old) {
    for (std::size_t column = 0; column < after.size(); ++column) {
      if (SameName(before[old].name, after[column].name)) {
        grants[column] = replaced.column_grants[old];
      }
    }
  }
  return grants;
}

/// As in PostgreSQL, a view of something temporary is temporary too.
QualifiedName PlaceView(const Binding& binding, ast::TableName written) {
  const Dependencies& reads = binding.dependencies;
  const bool reads_temporary = std::ranges::any_of(reads.views, &ViewDefinition::is_temporary) ||
                               std::ranges::any_of(reads.tables, [&](TableId id) {
                                 return binding.snapshot().table(id).definition().is_temporary();
                               });
  if (reads_temporary && written.schema.empty()) {
    written.schema = kOwnTemporarySchema;
  }
  QualifiedName place = PlaceNew(binding.context, written);
  if (reads_temporary && !IsTemporarySchema(place.schema)) {
    Reject(written.name.position,
           "The view reads a temporary table, so it cannot be in the schema \"{}\".", place.schema);
  }
  return place;
}

std::string_view DropCommand(ast::Drop::Kind kind) {
  if (kind == ast::Drop::Kind::kMaterializedView) {
    return "DROP MATERIALIZED VIEW";
  }
  return kind == ast::Drop::Kind::kTable ? "DROP TABLE" : "DROP VIEW";
}

}  // namespace

void CheckKindOfView(const ViewDefinition& view, bool says_materialized, std::string_view verb,
                     std::size_t position) {
  if (view.is_materialized != says_materialized) {
    FailAt(position, sqlstate::kWrongObjectType, "\"{}\" is {}a materialized view. Use {} {}VIEW.",
           view.name, view.is_materialized ? "" : "not ", verb,
           view.is_materialized ? "MATERIALIZED " : "");
  }
}

Statement BindCreateView(Binding& binding, const ast::CreateView& syntax) {
  const ast::Name& name = syntax.view.name;
  const std::string command = syntax.is_materialized ? "CREATE MATERIALIZED VIEW" : "CREATE VIEW";
  Schema schema = Finish(binding, BindQuery(binding, {}, *syntax.query)).schema;
  const QualifiedName place = PlaceView(binding, syntax.view);
  if (syntax.is_materialized && IsTemporarySchema(place.schema)) {
    FailAt(name.position, ErrorCode::kUnsupported,
           "A materialized view cannot be temporary, nor read what is. Use CREATE VIEW.");
  }
  if (auto conflict =
          syntax.if_not_exists ? NameConflict(binding.snapshot(), place) : std::nullopt) {
    return SkippedStatement{command, std::move(*conflict)};
  }
  if (syntax.with_no_data) {
    binding.context.Notify(std::string(kNoDataNotice));
  }
  const ViewDefinition* replaced = syntax.or_replace ? binding.snapshot().FindView(place) : nullptr;
  if (replaced != nullptr && replaced->is_materialized) {
    FailAt(name.position, sqlstate::kWrongObjectType,
           "\"{}\" is a materialized view, and cannot be replaced. Drop it first.", replaced->name);
  }
  if (replaced == nullptr) {
    CheckNewName(binding.snapshot(), place, name.position, false);
  }
  if (syntax.column_names.size() > schema.size()) {
    Reject(name.position, "The query has {} columns, but {} names are given.", schema.size(),
           syntax.column_names.size());
  }
  CreateViewStatement create{{.name = name.text,
                              .query = syntax.query_text,
                              .id = replaced != nullptr ? replaced->id : 0,
                              .is_materialized = syntax.is_materialized},
                             command};
  for (const ast::Name& column : syntax.column_names) {
    schema[create.definition.column_names.size()].name = column.text;
    create.definition.column_names.push_back(column.text);
  }
  create.definition.schema = place.schema;
  if (replaced != nullptr) {
    create.definition.comment = replaced->comment;
    create.definition.column_comments = replaced->column_comments;
    create.definition.grants = replaced->grants;
    create.definition.column_grants = ColumnGrantsByName(binding.context, *replaced, schema);
  }
  if (IsTemporarySchema(place.schema) && syntax.view.schema.empty()) {
    binding.context.Notify(fmt::format("View \"{}\" is temporary.", name.text));
  }
  StoreSources(binding, create.definition);
  std::set<std::string> names;
  for (const Field& field : schema) {
    if (!names.insert(LowerCase(field.name)).second) {
      Reject(syntax.query->position, "The view would have two columns \"{}\". Give one an alias.",
             field.name);
    }
  }
  if (binding.dependencies.views.contains(replaced)) {
    Reject(name.position, "View \"{}\" would read itself.", name.text);
  }
  CheckCanBeQueried(binding.context, place, create.definition, name.position);
  if (replaced == nullptr) {
    return create;
  }
  for (const auto& [view, reads, keys] : ViewUses(binding.context)) {
    if (view == replaced || !reads.views.contains(replaced)) {
      continue;
    }
    CheckKeepsColumns(ViewSchema(*replaced, binding.context), schema, name);
    if (!ErrorOfQuerying(binding.context, view->qualified_name(), nullptr)) {
      CheckCanBeQueried(binding.context, view->qualified_name(), create.definition, name.position);
    }
  }
  return create;
}

Statement BindRefreshView(const BindContext& context, const ast::RefreshView& syntax) {
  const ViewDefinition* view = FindStoredView(context, syntax.view);
  const std::size_t position = syntax.view.name.position;
  if (view == nullptr) {
    FailAt(position, sqlstate::kUndefinedTable, "There is no materialized view \"{}\".",
           AsWritten(syntax.view));
  }
  if (!view->is_materialized) {
    FailAt(position, sqlstate::kWrongObjectType,
           "\"{}\" is not a materialized view, so there is nothing to refresh.", view->name);
  }
  if (syntax.with_no_data) {
    context.Notify(std::string(kNoDataNotice));
  }
  return SchemaStatement{"REFRESH MATERIALIZED VIEW", RefreshView{view->id}};
}

std::string AlterCommand(bool names_view, bool says_materialized) {
  if (says_materialized) {
    return "ALTER MATERIALIZED VIEW";
  }
  return names_view ? "ALTER VIEW" : "ALTER TABLE";
}

Statement BindAlterView(const BindContext& context, const ast::AlterTable& syntax) {
  const ast::Name& name = syntax.table.name;
  const ViewDefinition* stored = FindStoredView(context, syntax.table);
  const std::string command = AlterCommand(syntax.names_view, syntax.says_materialized);
  if (stored == nullptr) {
    if (syntax.if_exists) {
      return SkippedStatement{command, fmt::format("There is no view \"{}\".", name.text)};
    }
    FailAt(name.position, sqlstate::kUndefinedTable, "There is no view \"{}\".", name.text);
  }
  if (syntax.names_view) {
    CheckKindOfView(*stored, syntax.says_materialized, "ALTER", name.position);
  }
  ViewDefinition view = *stored;
  const auto& change = syntax.changes.front();
  if (const auto* rename = std::get_if<ast::RenameTable>(&change)) {
    if (!SameName(view.name, rename->new_name.text)) {
      CheckNewName(*context.snapshot, {view.schema, rename->new_name.text},
                   rename->new_name.position, false);
    }
    view.name = rename->new_name.text;
  } else if (const auto* column = std::get_if<ast::RenameColumn>(&change)) {
    TableDefinition shape{.name = view.name};
    for (const Field& field : ViewSchema(view, context)) {
      shape.columns.push_back({field.name, field.type});
    }
    const std::size_t renamed = ColumnNumber(shape, column->name);
    if (shape.FindColumn(column->new_name.text).value_or(renamed) != renamed) {
      FailAt(column->new_name.position, sqlstate::kDuplicateColumn,
             "View \"{}\" already has a column \"{}\".", view.name, column->new_name.text);
    }
    while (view.column_names.size() <= renamed) {
      view.column_names.push_back(shape.columns[view.column_names.size()].name);
    }
    view.column_names[renamed] = column->new_name.text;
  } else {
    Reject(name.position, "\"{}\" is a view, not a table.", view.name);
  }
  return CreateViewStatement{std::move(view), command};
}

Statement BindDrop(const BindContext& context, const ast::Drop& syntax) {
  const bool drops_views = syntax.kind != ast::Drop::Kind::kTable;
  const bool says_materialized = syntax.kind == ast::Drop::Kind::kMaterializedView;
  std::set<TableId> tables;
  std::set<const ViewDefinition*> views;
  for (const ast::TableName& name : syntax.names) {
    if (!drops_views) {
      if (const Table* table =
              syntax.if_exists ? FindStoredTable(context, name) : &StoredTable(context, name)) {
        tables.insert(table->definition().id);
      } else {
        context.Notify(fmt::format("There is no table \"{}\".", AsWritten(name)));
      }
    } else if (const ViewDefinition* view = FindStoredView(context, name)) {
      if (syntax.kind != ast::Drop::Kind::kAnyView) {
        CheckKindOfView(*view, says_materialized, "DROP", name.name.position);
      }
      views.insert(view);
    } else if (!syntax.if_exists) {
      FailAt(name.name.position, sqlstate::kUndefinedTable, "There is no view \"{}\".",
             AsWritten(name));
    } else {
      context.Notify(fmt::format("There is no view \"{}\".", AsWritten(name)));
    }
  }
  const ast::Name& first = syntax.names[0].name;
  if (tables.empty() && views.empty()) {
    return SkippedStatement{std::string(DropCommand(syntax.kind))};
  }

  DropStatement drop{.tables = {tables.begin(), tables.end()},
                     .says_materialized = says_materialized};
  for (const auto& [view, reads, keys] : ViewUses(context)) {
    const bool depends =
        std::ranges::any_of(tables, [&](TableId id) { return reads.tables.contains(id); }) ||
        std::ranges::any_of(views, [&](const auto* other) { return reads.views.contains(other); });
    if (depends && !views.contains(view) && !syntax.cascade) {
      FailAt(first.position, sqlstate::kDependentObjects,
             "View \"{}\" reads what this would drop. Drop the view first, or add CASCADE.",
             view->qualified_name().Label());
    }
    if (depends) {
      drop.views.push_back(view->qualified_name());
    }
  }
  if (syntax.cascade) {
    drop.referrers = WithoutKeysTo(*context.snapshot, tables);
  }
  return drop;
}

}  // namespace orrery::binder
