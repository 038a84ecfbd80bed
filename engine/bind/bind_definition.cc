#include "engine/bind/bind_definition.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/bind/bind_constraint.h"
#include "engine/bind/bind_create_table.h"
#include "engine/bind/bind_query.h"
#include "engine/bind/bind_table.h"
#include "engine/bind/catalog_names.h"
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
std::optional<Error> ErrorOfQuerying(const BindContext& context, const std::string& name,
                                     const ViewDefinition* new_view) {
  Binding binding(context);
  binding.new_view = new_view;
  const ParsedStatement parsed = ParseSql("SELECT * FROM " + QuoteIdentifier(name)).at(0);
  try {
    static_cast<void>(
        Finish(binding, BindQuery(binding, {}, *std::get<ast::QueryPtr>(parsed.tree->body))));
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

/// A query of a view is larger and deeper than the view itself, so it may pass a limit.
void CheckCanBeQueried(const BindContext& context, const std::string& name,
                       const ViewDefinition& new_view, std::size_t position) {
  if (const std::optional<Error> error = ErrorOfQuerying(context, name, &new_view)) {
    FailAt(position, error->code(), "View \"{}\" could not be queried. {}", name, error->what());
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

const ViewDefinition* FindStoredView(const Snapshot& snapshot, const ast::TableName& view) {
  if (!IsInDefaultSchema(view)) {
    return nullptr;
  }
  if (snapshot.FindTable(view.name.text) != nullptr) {
    Reject(view.name.position, "\"{}\" is a table, not a view.", view.name.text);
  }
  return snapshot.FindView(view.name.text);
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
      CheckNewName(binding_.snapshot(), {"", change.new_name}, table_.time_key.has_value());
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
      CheckNewName(*context.snapshot, {"", rename->new_name}, false);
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

}  // namespace

Statement BindCreateView(Binding& binding, const ast::CreateView& syntax) {
  const ast::Name& name = syntax.view.name;
  const ViewDefinition* replaced = syntax.or_replace && IsInDefaultSchema(syntax.view)
                                       ? binding.snapshot().FindView(name.text)
                                       : nullptr;
  if (replaced == nullptr) {
    CheckNewName(binding.snapshot(), syntax.view, false);
  }
  Schema schema = Finish(binding, BindQuery(binding, {}, *syntax.query)).schema;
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
  CheckCanBeQueried(binding.context, name.text, create.definition, name.position);
  if (replaced == nullptr) {
    return create;
  }
  for (const auto& [view, reads] : ViewUses(binding.context)) {
    if (view == replaced || !reads.views.contains(replaced)) {
      continue;
    }
    CheckKeepsColumns(ViewSchema(*replaced, binding.context), schema, name);
    if (!ErrorOfQuerying(binding.context, view->name, nullptr)) {
      CheckCanBeQueried(binding.context, view->name, create.definition, name.position);
    }
  }
  return create;
}

Statement BindDrop(const BindContext& context, const ast::Drop& syntax) {
  const Snapshot& snapshot = *context.snapshot;
  const bool drops_views = syntax.kind == ast::Drop::Kind::kView;
  std::set<TableId> tables;
  std::set<const ViewDefinition*> views;
  for (const ast::TableName& name : syntax.names) {
    if (!drops_views) {
      if (const Table* table =
              syntax.if_exists ? FindStoredTable(snapshot, name) : &StoredTable(snapshot, name)) {
        tables.insert(table->definition().id);
      } else {
        context.Notify(fmt::format("There is no table \"{}\".", name.name.text));
      }
    } else if (const ViewDefinition* view = FindStoredView(snapshot, name)) {
      views.insert(view);
    } else if (!syntax.if_exists) {
      FailAt(name.name.position, ErrorCode::kNotFound, "There is no view \"{}\".", name.name.text);
    } else {
      context.Notify(fmt::format("There is no view \"{}\".", name.name.text));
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
             view->name);
    }
    if (depends) {
      drop.views.push_back(view->name);
    }
  }
  return drop;
}

Statement BindAlterTable(Binding& binding, const ast::AlterTable& syntax) {
  const ast::Name& name = syntax.table.name;
  if (syntax.names_view || binding.snapshot().FindView(name.text) != nullptr) {
    if (const ViewDefinition* view = FindStoredView(binding.snapshot(), syntax.table)) {
      return BindAlterView(binding.context, *view, syntax);
    }
    if (syntax.if_exists) {
      return SkippedStatement{"ALTER VIEW", fmt::format("There is no view \"{}\".", name.text)};
    }
    FailAt(name.position, ErrorCode::kNotFound, "There is no view \"{}\".", name.text);
  }
  if (syntax.if_exists && FindStoredTable(binding.snapshot(), syntax.table) == nullptr) {
    return SkippedStatement{"ALTER TABLE",
                            fmt::format("There is no table \"{}\".", syntax.table.name.text)};
  }
  TableAlterer alterer(binding, StoredTable(binding.snapshot(), syntax.table).definition());
  for (const auto& change : syntax.changes) {
    std::visit([&](const auto& one) { alterer.Apply(one); }, change);
  }
  return std::move(alterer).Result();
}

}  // namespace orrery::binder
