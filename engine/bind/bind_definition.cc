#include "engine/bind/bind_definition.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/bind/bind_constraint.h"
#include "engine/bind/bind_create_table.h"
#include "engine/bind/bind_query.h"
#include "engine/bind/bind_table.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/search_path.h"
#include "engine/expression/number_types.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"

namespace orrery::binder {
namespace {

struct ViewUse {
  const ViewDefinition* view = nullptr;
  Dependencies reads;
};

std::vector<ViewUse> ViewUses(const BindContext& context) {
  std::vector<ViewUse> uses;
  for (const ViewDefinition* view : context.snapshot->views()) {
    Binding binding(context);
    try {
      static_cast<void>(BindView(binding, *view));
    } catch (const Error& error) {
      // A view can break, as when a view that it reads is given new columns. What it read
      // before failing still counts, and it must not stop other changes.
      if (error.code() == ErrorCode::kInternal) {
        throw;
      }
    }
    uses.push_back({view, std::move(binding.dependencies)});
  }
  return uses;
}

/// Why the view called `name` could not be queried, if `new_view`, which may be null, were stored.
std::optional<Error> ErrorOfQuerying(const BindContext& context, const QualifiedName& name,
                                     const ViewDefinition* new_view) {
  Binding binding(context);
  binding.new_view = new_view;
  const ParsedStatement parsed = ParseSql("SELECT * FROM " + name.Quoted()).at(0);
  try {
    static_cast<void>(
        Finish(binding, BindQuery(binding, {}, *std::get<ast::QueryPtr>(parsed.tree->body))));
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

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

class TableAlterer {
 public:
  TableAlterer(Binding& binding, const TableDefinition& table) : binding_(binding), table_(table) {}

  void Apply(const ast::AddColumn& change) {
    if (change.if_not_exists && table_.FindColumn(change.column.name.text)) {
      binding_.context.Notify(
          fmt::format("Column \"{}\" already exists.", change.column.name.text));
      return;
    }
    table_.columns.push_back(BindNewColumn(binding_, table_, change.column));
    changes_.emplace_back(AddColumn{table_.columns.back()});
    Constrain(change.constraints);
  }

  void Apply(const ast::Constraint& change) { Constrain({&change, 1}); }

  void Apply(const ast::DropColumn& change) {
    if (change.if_exists && !table_.FindColumn(change.name.text)) {
      binding_.context.Notify(fmt::format("There is no column \"{}\".", change.name.text));
      return;
    }
    ColumnDefinition& column = UnreadColumn(change.name);
    changes_.emplace_back(DropColumn{column.name});
    std::erase_if(table_.constraints,
                  [&](const TableConstraint& constraint) { return constraint.Reads(column.name); });
    // Hidden, not erased, so that the other columns keep the positions that views know them by.
    column.hidden = true;
  }

  void Apply(const ast::RenameColumn& change) {
    const ColumnDefinition& column = table_.columns[ColumnNumber(table_, change.name)];
    if (!SameName(column.name, change.new_name.text)) {
      static_cast<void>(BindNewColumn(binding_, table_, {change.new_name, column.type}));
    }
    changes_.emplace_back(RenameColumn{column.name, change.new_name.text});
  }

  void Apply(const ast::RenameTable& change) {
    if (!SameName(table_.name, change.new_name.text)) {
      CheckNewName(binding_.snapshot(), {table_.schema, change.new_name.text},
                   change.new_name.position, table_.time_key.has_value());
    }
    changes_.emplace_back(RenameTable{change.new_name.text});
  }

  void Apply(const ast::SetOption& change) {
    if (!SameName(change.name.text, "retention")) {
      Refuse(change.name.position, "Changing any option but retention",
             "Create a new table and fill it with INSERT ... SELECT.");
    }
    changes_.emplace_back(SetRetention{
        change.value ? std::optional(BindRetention(*change.value, change.name.position))
                     : std::nullopt});
  }

  Statement Result() && {
    if (changes_.empty()) {
      return SkippedStatement{"ALTER TABLE"};
    }
    return AlterTableStatement{table_.id, std::move(changes_)};
  }

 private:
  void Constrain(std::span<const ast::Constraint> syntax) {
    const std::size_t first_new = table_.constraints.size();
    AddConstraints(binding_, syntax, table_);
    std::ranges::copy(std::span(table_.constraints).subspan(first_new),
                      std::back_inserter(changes_));
  }

  ColumnDefinition& UnreadColumn(const ast::Name& name) {
    const std::size_t column = ColumnNumber(table_, name);
    for (const auto& [view, reads] : ViewUses(binding_.context)) {
      if (reads.columns.contains({table_.id, column})) {
        Reject(name.position, "View \"{}\" reads column \"{}\". Drop the view first.", view->name,
               name.text);
      }
    }
    return table_.columns[column];
  }

  Binding& binding_;
  TableDefinition table_;
  std::vector<TableChange> changes_;
};

Statement BindAlterView(const BindContext& context, ViewDefinition view,
                        const ast::AlterTable& syntax) {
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
      FailAt(column->new_name.position, ErrorCode::kAlreadyExists,
             "View \"{}\" already has a column \"{}\".", view.name, column->new_name.text);
    }
    while (view.column_names.size() <= renamed) {
      view.column_names.push_back(shape.columns[view.column_names.size()].name);
    }
    view.column_names[renamed] = column->new_name.text;
  } else {
    Reject(syntax.table.name.position, "\"{}\" is a view, not a table.", view.name);
  }
  return CreateViewStatement{std::move(view), syntax.names_view ? "ALTER VIEW" : "ALTER TABLE"};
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

}  // namespace

Statement BindCreateView(Binding& binding, const ast::CreateView& syntax) {
  const ast::Name& name = syntax.view.name;
  Schema schema = Finish(binding, BindQuery(binding, {}, *syntax.query)).schema;
  const QualifiedName place = PlaceView(binding, syntax.view);
  const ViewDefinition* replaced = syntax.or_replace ? binding.snapshot().FindView(place) : nullptr;
  if (replaced == nullptr) {
    CheckNewName(binding.snapshot(), place, name.position, false);
  }
  if (syntax.column_names.size() > schema.size()) {
    Reject(name.position, "The query has {} columns, but {} names are given.", schema.size(),
           syntax.column_names.size());
  }
  CreateViewStatement create{{.name = name.text,
                              .query = syntax.query_text,
                              .id = replaced != nullptr ? replaced->id : 0}};
  for (const ast::Name& column : syntax.column_names) {
    schema[create.definition.column_names.size()].name = column.text;
    create.definition.column_names.push_back(column.text);
  }
  create.definition.schema = place.schema;
  if (replaced != nullptr) {
    create.definition.comment = replaced->comment;
    create.definition.column_comments = replaced->column_comments;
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
  for (const auto& [view, reads] : ViewUses(binding.context)) {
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

Statement BindDrop(const BindContext& context, const ast::Drop& syntax) {
  const bool drops_views = syntax.kind == ast::Drop::Kind::kView;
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
      views.insert(view);
    } else if (!syntax.if_exists) {
      FailAt(name.name.position, ErrorCode::kNotFound, "There is no view \"{}\".", AsWritten(name));
    } else {
      context.Notify(fmt::format("There is no view \"{}\".", AsWritten(name)));
    }
  }
  const ast::Name& first = syntax.names[0].name;
  if (tables.empty() && views.empty()) {
    return SkippedStatement{drops_views ? "DROP VIEW" : "DROP TABLE"};
  }

  DropStatement drop{{tables.begin(), tables.end()}};
  for (const auto& [view, reads] : ViewUses(context)) {
    const bool depends =
        std::ranges::any_of(tables, [&](TableId id) { return reads.tables.contains(id); }) ||
        std::ranges::any_of(views, [&](const auto* other) { return reads.views.contains(other); });
    if (depends && !views.contains(view) && !syntax.cascade) {
      FailAt(first.position, ErrorCode::kConstraint,
             "View \"{}\" reads what this would drop. Drop the view first, or add CASCADE.",
             view->qualified_name().Label());
    }
    if (depends) {
      drop.views.push_back(view->qualified_name());
    }
  }
  return drop;
}

Statement BindAlterTable(Binding& binding, const ast::AlterTable& syntax) {
  const ast::Name& name = syntax.table.name;
  if (syntax.names_view || FindView(binding.context, syntax.table) != nullptr) {
    if (const ViewDefinition* view = FindStoredView(binding.context, syntax.table)) {
      return BindAlterView(binding.context, *view, syntax);
    }
    if (syntax.if_exists) {
      return SkippedStatement{"ALTER VIEW", fmt::format("There is no view \"{}\".", name.text)};
    }
    FailAt(name.position, ErrorCode::kNotFound, "There is no view \"{}\".", name.text);
  }
  if (syntax.if_exists && FindStoredTable(binding.context, syntax.table) == nullptr) {
    return SkippedStatement{"ALTER TABLE",
                            fmt::format("There is no table \"{}\".", syntax.table.name.text)};
  }
  TableAlterer alterer(binding, StoredTable(binding.context, syntax.table).definition());
  for (const auto& change : syntax.changes) {
    std::visit([&](const auto& one) { alterer.Apply(one); }, change);
  }
  return std::move(alterer).Result();
}

}  // namespace orrery::binder
