#include "engine/bind/bind.h"

#include <algorithm>
#include <memory>
#include <set>
#include <variant>

#include "engine/bind/bind_alter_table.h"
#include "engine/bind/bind_change.h"
#include "engine/bind/bind_create_table.h"
#include "engine/bind/bind_definition.h"
#include "engine/bind/bind_index.h"
#include "engine/bind/bind_insert.h"
#include "engine/bind/bind_merge.h"
#include "engine/bind/bind_query.h"
#include "engine/bind/bind_schema.h"
#include "engine/bind/bind_table.h"
#include "engine/bind/bind_values.h"
#include "engine/bind/binding.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/privileges.h"
#include "engine/bind/row_policies.h"
#include "engine/bind/show.h"
#include "engine/bind/written_rows.h"
#include "engine/parse/ast.h"
#include "engine/parse/connection_command.h"
#include "engine/parse/fail_at.h"
#include "proto/types/error.h"

namespace orrery {
namespace binder {
namespace {

ColumnSources SourcesOf(const Binding& binding, const BoundQuery& query) {
  // What lies behind a view is the view's own affair.
  if (!binding.dependencies.views.empty()) {
    return {};
  }
  ColumnSources sources;
  for (const OutputColumn& column : query.columns) {
    ColumnSource& source = sources.emplace_back();
    if (const auto found = binding.origins.find(column.id); found != binding.origins.end()) {
      const auto [scan, position] = found->second;
      const TableDefinition& table = scan->table->definition();
      if (position < table.columns.size() && !table.columns[position].hidden) {
        source = {NumberOf(table.id), position};
      }
    }
  }
  return sources;
}

struct StatementBinder {
  Binding& binding;

  Statement operator()(const ast::QueryPtr& query) const {
    binding.whole_statement = query.get();
    BoundQuery bound = BindQuery(binding, {}, *query);
    if (binding.context.sources != nullptr) {
      *binding.context.sources = SourcesOf(binding, bound);
    }
    return Finish(binding, std::move(bound));
  }
  Statement operator()(const ast::Explain& explain) const {
    Query query = Finish(binding, BindQuery(binding, {}, *explain.query));
    if (explain.analyze && !(binding.policed_scans.empty() && binding.view_steps.empty())) {
      Fail(ErrorCode::kPermissionDenied,
           "EXPLAIN ANALYZE would count rows that a policy or a view hides from you. Leave out "
           "ANALYZE.");
    }
    return ExplainStatement{std::move(query), explain.analyze, HiddenNames(binding),
                            HiddenMaterializedViews(binding)};
  }
  Statement operator()(const ast::ShowTables& /*show*/) const {
    return Finish(binding, BindShowTables(binding));
  }
  Statement operator()(const ast::Describe& describe) const {
    return Finish(binding, BindDescribe(binding, *describe.query));
  }
  Statement operator()(const ast::CreateTable& create) const {
    return BindCreateTable(binding, create);
  }
  Statement operator()(const ast::CreateView& create) const {
    return BindCreateView(binding, create);
  }
  Statement operator()(const ast::Drop& drop) const { return BindDrop(binding.context, drop); }
  Statement operator()(const ast::AlterTable& alter) const {
    return BindAlterTable(binding, alter);
  }
  Statement operator()(const ast::Truncate& truncate) const {
    std::set<TableId> tables;
    for (const ast::TableName& table : truncate.tables) {
      const TableDefinition& emptied = StoredTable(binding.context, table).definition();
      RequirePrivilege(binding.context.rights, Privilege::kTruncate, emptied, table.name.position);
      if (binding.context.rights.IsBoundByPolicies(emptied)) {
        FailAt(table.name.position, ErrorCode::kPermissionDenied,
               "TRUNCATE would also remove the rows of \"{}\" that policies hide. Use DELETE.",
               emptied.qualified_name().Label());
      }
      tables.insert(emptied.id);
    }
    return TruncateStatement{{tables.begin(), tables.end()}};
  }
  Statement operator()(const ast::Insert& insert) const { return BindInsert(binding, insert); }
  Statement operator()(const ast::Update& update) const { return BindUpdate(binding, update); }
  Statement operator()(const ast::Delete& erase) const { return BindDelete(binding, erase); }
  Statement operator()(const ast::Merge& merge) const { return BindMerge(binding, merge); }
  Statement operator()(const ast::CreateIndex& create) const {
    return BindCreateIndex(binding, create);
  }
  Statement operator()(const ast::DropIndex& drop) const { return BindDropIndex(binding, drop); }
  Statement operator()(const ast::Upkeep& upkeep) const { return BindUpkeep(binding, upkeep); }
  Statement operator()(const ast::SchemaChange& change) const {
    return BindSchemaChange(binding.context, change);
  }
  Statement operator()(const ast::ShowSetting& show) const {
    return Finish(binding, BindShowSetting(binding, show.name));
  }
  Statement operator()(const SessionCommand& command) const {
    Fail(ErrorCode::kUnsupported, "{} cannot run here.", command.tag);
  }
  Statement operator()(const std::shared_ptr<const ConnectionCommand>& command) const {
    command->RefuseElsewhere();
  }
  Statement operator()(const TransactionControl& /*control*/) const {
    Fail(ErrorCode::kUnsupported, "A transaction cannot begin or end here.");
  }
};

/// Whether grants can allow it.
bool MayBeGranted(const ParsedStatement& statement) {
  const auto& body = statement.tree->body;
  return !statement.writes || std::holds_alternative<ast::Insert>(body) ||
         std::holds_alternative<ast::Update>(body) || std::holds_alternative<ast::Delete>(body) ||
         std::holds_alternative<ast::Merge>(body) || std::holds_alternative<ast::Truncate>(body);
}

Statement BindStatement(Binding& binding, const ParsedStatement& statement) {
  if (binding.is_limited() && !MayBeGranted(statement)) {
    Fail(ErrorCode::kPermissionDenied,
         "\"{}\" has the limited role, which can only read and change the rows that it is granted.",
         binding.context.user);
  }
  return std::visit(StatementBinder{binding}, statement.tree->body);
}

}  // namespace
}  // namespace binder

void BindContext::Notify(std::string notice) const {
  if (notices != nullptr) {
    notices->push_back(std::move(notice));
  }
}

Schema ReturnedSchema(const Statement& statement) {
  return std::visit(
      [](const auto& write) {
        if constexpr (requires { write.returned_count; }) {
          const auto returned = std::span(write.rows.schema).last(write.returned_count);
          return Schema(returned.begin(), returned.end());
        } else {
          return Schema();
        }
      },
      statement);
}

Statement Bind(const ParsedStatement& statement, const BindContext& context) {
  binder::Binding binding(context);
  return binder::BindStatement(binding, statement);
}

StatementDescription Describe(const ParsedStatement& statement, const BindContext& context) {
  binder::Binding binding(context);
  for (std::size_t parameter = 0; parameter < statement.parameter_count; ++parameter) {
    binding.parameter_types.push_back(std::make_shared<std::optional<Type>>());
  }
  const Statement bound = binder::BindStatement(binding, statement);
  StatementDescription description{.is_explain = std::holds_alternative<ExplainStatement>(bound)};
  for (const auto& type : binding.parameter_types) {
    description.parameter_types.push_back(type->value_or(kTextType));
  }
  const auto* query = std::get_if<Query>(&bound);
  description.schema = query != nullptr ? query->schema : ReturnedSchema(bound);
  return description;
}

DeleteStatement BindReplaceWhere(const Table& table, std::string_view predicate,
                                 const std::vector<std::string>& columns,
                                 const BindContext& context) {
  binder::Binding binding(context);
  const TableDefinition& definition = table.definition();
  DeleteStatement remove = binder::BindDelete(
      binding,
      {.target = {{definition.schema, {definition.name}}}, .where = *ParseExpression(predicate)});
  const bool is_snapshot = definition.time_key && !columns.empty() &&
                           std::ranges::none_of(columns, [&](const std::string& name) {
                             return definition.FindColumn(name) == definition.time_key;
                           });
  if (is_snapshot && !remove.single_versions && table.row_count() > 0) {
    Fail(ErrorCode::kInvalidArgument,
         "Replacing rows of \"{0}\" by a snapshot would erase their history. Load it without "
         "replacing, which adds a version for each change, or put a condition on the time key "
         "\"{1}\". To start afresh, DELETE or TRUNCATE first.",
         definition.name, definition.columns[*definition.time_key].name);
  }
  return remove;
}

Query BindPolicyCheck(const Table& table, const std::vector<std::size_t>& columns, Batch rows,
                      const BindContext& context) {
  binder::Binding binding(context);
  const TableDefinition& definition = table.definition();
  Schema schema;
  for (const std::size_t column : columns) {
    schema.push_back({definition.columns[column].name, definition.columns[column].type});
  }
  binder::BoundQuery query = binder::BindBatch(binding, schema, std::move(rows));
  binder::NewRows whole = binder::WholeRows(binding, definition, std::move(query), columns);
  binder::CheckRows(binding, whole.plan, table, whole.row, binder::RowAge::kNew,
                    {Privilege::kInsert});
  binder::WithClause no_queries({}, {});
  return binder::FinishWrittenRows(binding, no_queries, std::move(whole.plan), {MakeAnd({})});
}

Schema ViewSchema(const ViewDefinition& view, const BindContext& context) {
  binder::Binding binding(context);
  Schema schema;
  for (const binder::OutputColumn& column : binder::BindView(binding, view).columns) {
    schema.push_back({column.name, binding.columns[column.id].type});
  }
  return schema;
}

Schema ViewSchemaUnlessBroken(const ViewDefinition& view, const BindContext& context) {
  try {
    return ViewSchema(view, context);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInternal) {
      throw;
    }
    return {};
  }
}

}  // namespace orrery
