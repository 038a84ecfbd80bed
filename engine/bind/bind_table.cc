#include "engine/bind/bind_table.h"

#include <absl/cleanup/cleanup.h>

#include <optional>
#include <utility>

#include "engine/bind/bind_values.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/join_names.h"
#include "engine/bind/paths.h"
#include "engine/bind/privileges.h"
#include "engine/bind/recursion.h"
#include "engine/bind/row_policies.h"
#include "engine/bind/search_path.h"
#include "engine/bind/view_text.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"

namespace orrery::binder {
namespace {

CommonTable* FindCommonTable(const Environment& environment, const ast::Name& name) {
  CommonTable* table = environment.common_tables;
  while (table != nullptr && !SameName(table->syntax->alias.name.text, name.text)) {
    table = table->environment.common_tables;
  }
  return table;
}

void AddValidity(Binding& binding, FromRows& history) {
  auto& scan = std::get<ScanNode>(history.plan->node);
  const TableDefinition& table = scan.table->definition();
  if (binding.is_limited() && !binding.context.rights.MayRead(table, *table.time_key)) {
    Fail(ErrorCode::kPermissionDenied,
         "Permission denied for the history of \"{}\". An admin can GRANT SELECT on its time key.",
         table.qualified_name().Label());
  }
  scan.versions = Versions::kAll;
  std::vector<NamedValue>& columns = history.names.columns;
  if (FindKnownColumn(binding, table, "valid_from") != table.time_key) {
    columns.push_back({"valid_from", binding.Read(ScannedColumn(binding, scan, *table.time_key))});
  }
  columns.push_back({"valid_to", binding.Read(ScannedColumn(binding, scan, ScanColumn::kValidTo))});
  history.names.ranges[0].columns = columns;
}

std::optional<FromRows> BindVirtualTable(Binding& binding, const ast::TableName& table) {
  const std::optional<QualifiedName> name = Resolve(binding.context, table);
  const std::optional<VirtualTable> found =
      name ? binding.context.virtual_tables(LowerCase(name->schema), LowerCase(name->name))
           : std::nullopt;
  if (!found) {
    return std::nullopt;
  }
  if (binding.view != nullptr && table.schema.empty() && !SameName(name->schema, "pg_catalog")) {
    Reject(table.name.position, "Write {}.{}, since a view outlasts the search path.", name->schema,
           name->name);
  }
  const VirtualRows rows = found->read();
  FromRows relation =
      RelationOf(binding, BindBatch(binding, found->schema, {rows.count}), table.name.text);
  auto& node = std::get<ValuesNode>(relation.plan->node);
  node.compute = [rows, width = node.ids.size(), oid = found->oid](std::size_t position) {
    return position < width ? rows.column(position)
                            : Column::Repeat(Value::Of<std::int64_t>(kOidType, oid), rows.count);
  };
  if (found->oid != 0) {
    node.ids.push_back(binding.columns.Add(kTableOidColumn, kOidType));
    relation.names.ranges[0].table_oid = binding.Read(node.ids.back());
  }
  relation.names.ranges[0].schemas = {name->schema};
  return relation;
}

/// Leaves a limited caller the columns that it may read, and a fence against the view's other rows.
void NarrowView(Binding& binding, const ViewDefinition& view, BoundQuery& query) {
  ProjectNode projection;
  std::vector<OutputColumn> columns;
  Layout ids;
  for (std::size_t column = 0; column < query.columns.size(); ++column) {
    if (binding.context.rights.MaySee(view, column)) {
      // Under a new id, since errors give the name that an id has.
      const std::string& name = query.columns[column].name;
      const ExpressionPtr value = binding.Read(query.columns[column].id);
      ids.push_back(binding.columns.Add(view.name + "." + name, value->type));
      binding.NoteCopy(ids.back(), value);
      projection.columns.push_back({ids.back(), value});
      columns.push_back({name, ids.back()});
    }
  }
  query = {MakePlan(std::move(projection), std::move(query.plan)), std::move(columns)};
  AddFence(query.plan);
  binding.view_steps[query.plan.get()] = std::move(ids);
}

/// What the name means today.
std::optional<Source> FindSource(const Binding& binding, const ast::TableName& table) {
  if (binding.new_view != nullptr &&
      binding.new_view->qualified_name() == QualifiedName{table.schema, table.name.text}) {
    return Source{.view = binding.new_view};
  }
  const Snapshot& snapshot = binding.snapshot();
  const std::optional<QualifiedName> name = Resolve(binding.context, table);
  if (!name) {
    return std::nullopt;
  }
  if (const Table* stored = snapshot.FindTable(*name)) {
    return Source{.table = stored};
  }
  if (const ViewDefinition* view = snapshot.FindView(*name)) {
    return Source{.view = view};
  }
  if (const std::optional<VersionView> versions = FindVersionView(snapshot, *name)) {
    const std::size_t length = versions->table->definition().name.size();
    return Source{.table = versions->table, .suffix = LowerCase(name->name.substr(length))};
  }
  return std::nullopt;
}

}  // namespace

FromRows BindTable(Binding& binding, const Environment& environment, const ast::TableName& table,
                   const ast::Name* alias) {
  const ast::Name& name = table.name;
  if (CommonTable* common = table.schema.empty() ? FindCommonTable(environment, name) : nullptr) {
    return BindCommonTable(binding, *common, name);
  }
  binding.CountRelation(name.position);
  const std::optional<Source> remembered = RememberedSource(binding, table);
  // In a view, such a name meant pg_catalog's, whatever the search path finds today.
  if (!remembered && binding.view != nullptr && table.schema.empty() &&
      binding.context.virtual_tables &&
      binding.context.virtual_tables("pg_catalog", LowerCase(name.text))) {
    return *BindVirtualTable(binding, {"pg_catalog", name});
  }
  if (const std::optional<Source> source = remembered ? remembered : FindSource(binding, table)) {
    RememberSource(binding, table, *source);
    FromRows relation = RelationOfSource(binding, *source, name, alias);
    relation.names.ranges[0].schemas = KnownSchemas(binding, name, *source);
    if (ViewRespelling* respelling = ViewRespelling::Of(binding)) {
      const std::optional<Source> today = FindSource(binding, table);
      respelling->NoteSource(binding, table, alias != nullptr, *source,
                             !today || today->id() != source->id(), relation.names.columns);
    }
    return relation;
  }
  if (std::optional<FromRows> relation = BindVirtualTable(binding, table)) {
    return std::move(*relation);
  }
  std::vector<std::string> common_names;
  for (const CommonTable* common = environment.common_tables; common != nullptr;
       common = common->environment.common_tables) {
    common_names.push_back(common->syntax->alias.name.text);
  }
  FailOnUnknownTable(binding.context, table, std::move(common_names));
}

FromRows RelationOfSource(Binding& binding, const Source& source, const ast::Name& name,
                          const ast::Name* alias) {
  // In a view, the source may have another name by now.
  const auto called = [&](const std::string& declared) {
    return SameName(declared, name.text) ? declared : name.text;
  };
  if (source.view != nullptr) {
    BoundQuery query = Locating(name.position, [&] { return BindView(binding, *source.view); });
    if (binding.is_limited()) {
      NarrowView(binding, *source.view, query);
    }
    return RelationOf(binding, std::move(query), called(source.view->name));
  }
  const TableDefinition& table = source.table->definition();
  std::string range_name = alias != nullptr ? alias->text : called(table.name);
  if (binding.is_limited()) {
    RequirePrivilege(binding.context.rights, Privilege::kSelect, table, name.position);
  }
  const Versions versions = source.suffix == "_history" ? Versions::kAll : Versions::kCurrent;
  FromRows relation = RelationOfVersions(binding, {source.table, versions}, std::move(range_name));
  const auto& scan = std::get<ScanNode>(relation.plan->node);
  HideRows(binding, relation.plan);
  if (table.kind == TableKind::kVersioned && source.suffix.empty()) {
    binding.versioned_scans.emplace(&scan, std::nullopt);
  }
  return relation;
}

FromRows BindCommonTable(Binding& binding, CommonTable& table, const ast::Name& name) {
  if (table.being_bound) {
    FromRows round = RelationOf(binding, BindLastRound(binding, table, name), "");
    ApplyAlias(table.syntax->alias, round.names);
    return round;
  }
  const std::size_t volatile_calls = binding.volatile_call_count;
  table.being_bound = true;
  FromRows relation = RelationOf(binding,
                                 table.list != nullptr
                                     ? BindRecursiveTable(binding, table)
                                     : BindQuery(binding, table.environment, *table.syntax->query),
                                 "");
  table.being_bound = false;
  if (std::exchange(table.used, true) && binding.volatile_call_count > volatile_calls) {
    Refuse(name.position, "Reading a WITH query that calls random() or gen_random_uuid() twice",
           "Store its rows in a table first.");
  }
  ApplyAlias(table.syntax->alias, relation.names);
  return relation;
}

FromRows RelationOfTable(Binding& binding, const Table& table, std::string name) {
  FromRows relation{MakeScan(binding, table, name)};
  std::vector<NamedValue> columns =
      RangeOfScan(binding, std::get<ScanNode>(relation.plan->node)).columns;
  relation.names = {{{std::move(name), columns}}, columns};
  return relation;
}

FromRows RelationOfVersions(Binding& binding, const VersionView& view, std::string name) {
  FromRows relation = RelationOfTable(binding, *view.table, std::move(name));
  if (view.versions == Versions::kAll) {
    AddValidity(binding, relation);
  }
  return relation;
}

FromRows RelationOf(const Binding& binding, BoundQuery query, std::string name) {
  std::vector<NamedValue> columns;
  columns.reserve(query.columns.size());
  for (OutputColumn& column : query.columns) {
    columns.push_back({std::move(column.name), binding.Read(column.id)});
  }
  return {std::move(query.plan), {{{std::move(name), columns}}, columns}};
}

BoundQuery BindView(Binding& binding, const ViewDefinition& view) {
  constexpr std::string_view kPrefix = "In view \"";
  constexpr std::size_t kBytesPerTerm = 16;
  binding.dependencies.views.insert(&view);
  const ViewDefinition* outer = std::exchange(binding.view, &view);
  const absl::Cleanup leave = [&] { binding.view = outer; };
  try {
    const ParsedStatement parsed = ParseSql(view.query).at(0);
    // Its text is parsed again for each use, so the length counts too.
    binding.CountTerms(view.query.size() / kBytesPerTerm, 0);
    BoundQuery query = BindQuery(binding, {}, *std::get<ast::QueryPtr>(parsed.tree->body));
    binding.view = outer;
    NameViewColumns(binding, view, query);
    return query;
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(kPrefix)) {
      Fail(error.kind(), "{}", error.what());
    }
    Fail(error.kind(), "{}{}\": {}", kPrefix, view.name, error.what());
  }
}

}  // namespace orrery::binder
