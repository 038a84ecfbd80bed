#include "engine/bind/changed_table.h"

#include <algorithm>
#include <optional>

#include "engine/bind/bind_array.h"
#include "engine/bind/bind_table.h"
#include "engine/bind/bind_values.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/paths.h"
#include "engine/bind/plan_walk.h"
#include "engine/bind/privileges.h"
#include "engine/bind/search_path.h"
#include "engine/parse/fail_at.h"

namespace orrery::binder {
namespace {

/// Set if the statement names a dimension's `_history` or `_current`.
std::optional<VersionView> NamedVersions(const BindContext& context, const ast::TableName& table) {
  const std::optional<QualifiedName> name = Resolve(context, table);
  return name ? FindVersionView(*context.snapshot, *name) : std::nullopt;
}

}  // namespace

FromRows BindTarget(Binding& binding, const ast::Target& target) {
  const std::optional<VersionView> view = NamedVersions(binding.context, target.table);
  const Table& table = view ? *view->table : StoredTable(binding.context, target.table);
  const std::string& name = view ? target.table.name.text : table.definition().name;
  const std::string& called = target.alias ? target.alias->text : name;
  FromRows rows =
      view ? RelationOfVersions(binding, *view, called) : RelationOfTable(binding, table, called);
  if (!target.alias) {
    rows.names.ranges[0].schemas = NamesOfSchema(table.definition().schema);
  }
  return rows;
}

void CheckCanDelete(const BindContext& context, const ast::Target& target) {
  if (const std::optional<VersionView> view = NamedVersions(context, target.table);
      view && view->versions == Versions::kCurrent) {
    Reject(target.table.name.position,
           "Delete from \"{0}\" to remove keys with all their versions, or from \"{0}_history\" to "
           "remove single versions.",
           view->table->definition().name);
  }
}

ExpressionList BindAssignments(const Clause& clause, const TableDefinition& table,
                               std::span<const ast::Assignment> assignments,
                               std::span<const NamedValue> old_row) {
  ExpressionList values(table.visible_column_count());
  std::set<std::size_t> set_whole;
  for (const ast::Assignment& assignment : assignments) {
    const auto& [name, value, subscripts] = assignment;
    const Rights& rights = clause.binding.context.rights;
    const std::size_t column = SeenColumnNumber(rights, table, name);
    RequirePrivilege(rights, Privilege::kUpdate, table, column, name.position);
    if (subscripts.empty() ? values[column] != nullptr : set_whole.contains(column)) {
      Reject(name.position, "Column \"{}\" is set twice.", name.text);
    }
    if (!subscripts.empty()) {
      RequirePrivilege(rights, Privilege::kSelect, table, column, name.position);
      values[column] = BindElementAssignment(
          clause, values[column] ? values[column] : old_row[column].value, assignment);
    } else {
      values[column] = BindStoredValue(clause, value, table.columns[column]);
      set_whole.insert(column);
    }
  }
  return values;
}

ChangedTable::ChangedTable(Binding& binding, FromRows& target)
    : binding_(binding),
      scan_(std::get<ScanNode>(target.plan->node)),
      old_row_(WholeRow(binding, scan_)),
      row_id_(ScannedColumn(binding, scan_, ScanColumn::kRowId)) {
  const auto added =
      std::span(target.names.columns).subspan(RangeOfScan(binding, scan_).columns.size());
  old_row_.insert(old_row_.end(), added.begin(), added.end());
}

ExpressionList ChangedTable::old_key() const {
  ExpressionList key;
  for (const std::size_t column : definition().primary_key) {
    key.push_back(old_row_[column].value);
  }
  return key;
}

ExpressionPtr ChangedTable::is_missing() const {
  // The star scan, which can join only to a table with a key, gives an absent row an id too.
  return MakeIsNull(definition().primary_key.empty() ? row_id() : old_key().front());
}

void ChangedTable::IncludeAllVersionsIfDated(const ast::Target& target) {
  if (definition().time_key && !NamedVersions(binding_.context, target.table) &&
      ColumnsNamed().contains(*definition().time_key)) {
    ForScanAndCopies(binding_, scan_, [](ScanNode& scan) { scan.versions = Versions::kAll; });
  }
}

void ChangedTable::IncludeFutureKeys() {
  if (std::ranges::all_of(ColumnsNamed(), [&](std::size_t column) {
        return std::ranges::count(definition().primary_key, column) > 0;
      })) {
    ForScanAndCopies(binding_, scan_, [](ScanNode& scan) { scan.current_time = kTimeInfinity; });
  }
}

void ChangedTable::RequirePrivilege(Privilege privilege, std::size_t position) const {
  const Rights& rights = binding_.context.rights;
  binder::RequirePrivilege(rights, privilege, definition(), position);
  // A version that moves or goes would lengthen or shorten hidden ones.
  if (has_single_versions() && rights.IsBoundByPolicies(definition())) {
    FailAt(position, ErrorCode::kPermissionDenied,
           "Policies bind you on \"{}\", so you cannot change its history. Name the table itself, "
           "without a condition on its time key.",
           definition().qualified_name().Label());
  }
}

ExpressionList ChangedTable::BindUpdatedRow(const Scope& scope,
                                            std::span<const ast::Assignment> assignments,
                                            std::vector<std::size_t>& assigned) const {
  const TableDefinition& table = definition();
  for (const ast::Assignment& assignment : assignments) {
    if (table.time_key) {
      CheckVersionAssignment(assignment.column);
    }
  }
  ExpressionList row = BindAssignments({binding_, scope, "SET"}, table, assignments, old_row_);
  for (std::size_t column = 0; column < row.size(); ++column) {
    if (row[column]) {
      assigned.push_back(column);
    } else if (column == table.time_key && adds_versions()) {
      row[column] = binding_.NowAs(table.columns[column].type);
    } else {
      row[column] = old_row_[column].value;
    }
  }
  return row;
}

std::set<std::size_t> ChangedTable::ColumnsNamed() const {
  std::set<std::size_t> columns;
  for (const auto& [mention, position] : binding_.mentions) {
    if (const Origin* origin = binding_.OriginOf(*mention);
        origin != nullptr && origin->scan == &scan_) {
      columns.insert(origin->column);
    }
  }
  return columns;
}

void ChangedTable::CheckVersionAssignment(const ast::Name& name) const {
  const TableDefinition& table = definition();
  const std::size_t column = SeenColumnNumber(binding_.context.rights, table, name);
  if (column == table.time_key && !has_single_versions()) {
    Reject(name.position,
           "UPDATE cannot set the time key \"{}\": it adds a version that takes effect now. "
           "INSERT a version with another time, or move one with UPDATE {}_history.",
           name.text, table.name);
  }
  if (std::ranges::count(table.primary_key, column) > 0) {
    FailAt(name.position, ErrorCode::kUnsupported,
           "\"{}\" keeps versions, so UPDATE cannot change the key column \"{}\". "
           "Insert the rows that you want, and delete the others.",
           table.name, table.columns[column].name);
  }
}

}  // namespace orrery::binder
