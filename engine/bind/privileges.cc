#include "engine/bind/privileges.h"

#include <algorithm>

#include "engine/bind/catalog_names.h"
#include "engine/parse/fail_at.h"

namespace orrery::binder {

void RequirePrivilege(const Rights& rights, Privilege privilege, const TableDefinition& table,
                      std::size_t position) {
  if (rights.is_limited() && !rights.HasOnAnyColumn(privilege, table)) {
    FailAt(position, ErrorCode::kPermissionDenied,
           "Permission denied for table \"{}\". An admin can GRANT {} on it.",
           table.qualified_name().Label(), PrivilegeName(privilege));
  }
}

void RequirePrivilege(const Rights& rights, Privilege privilege, const TableDefinition& table,
                      std::size_t column, std::size_t position) {
  RequirePrivilege(rights, privilege, table, position);
  if (rights.is_limited() && !rights.Has(privilege, table, column)) {
    FailAt(position, ErrorCode::kPermissionDenied,
           R"(Permission denied for column "{}" of table "{}". An admin can GRANT {} on it.)",
           table.columns[column].name, table.qualified_name().Label(), PrivilegeName(privilege));
  }
}

TableDefinition AsSeenBy(const Rights& rights, TableDefinition table) {
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    table.columns[column].hidden |= !rights.MaySee(table, column);
  }
  return table;
}

std::size_t SeenColumnNumber(const Rights& rights, const TableDefinition& table,
                             const ast::Name& name) {
  const std::optional<std::size_t> column = table.FindColumn(name.text);
  return column && rights.MaySee(table, *column) ? *column
                                                 : ColumnNumber(AsSeenBy(rights, table), name);
}

std::vector<std::size_t> SeenColumns(const Rights& rights, const TableDefinition& table) {
  std::vector<std::size_t> columns;
  for (std::size_t column = 0, count = table.visible_column_count(); column < count; ++column) {
    if (rights.MaySee(table, column)) {
      columns.push_back(column);
    }
  }
  return columns;
}

void RequireInsertion(const Rights& rights, const TableDefinition& table,
                      const std::vector<std::size_t>& columns, std::size_t position) {
  if (!rights.is_limited()) {
    return;
  }
  RequirePrivilege(rights, Privilege::kInsert, table, position);
  for (const std::size_t column : columns) {
    RequirePrivilege(rights, Privilege::kInsert, table, column, position);
  }
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const ColumnDefinition& left_out = table.columns[column];
    if (left_out.not_null && !left_out.default_value && left_out.default_expression.empty() &&
        column != table.time_key && !rights.MaySee(table, column)) {
      FailAt(position, ErrorCode::kPermissionDenied,
             "Permission denied for table \"{}\": a new row needs a column that you may not write. "
             "An admin can grant it, or give it a default.",
             table.qualified_name().Label());
    }
  }
  // It could be a version of a hidden key, and would then change that key's history.
  if (table.time_key && rights.IsBoundByPolicies(table) &&
      std::ranges::count(columns, *table.time_key) > 0) {
    FailAt(position, ErrorCode::kPermissionDenied,
           "Policies bind you on \"{}\", so you cannot date its versions. Leave out \"{}\".",
           table.qualified_name().Label(), table.columns[*table.time_key].name);
  }
}

bool MayQuote(const Rights& rights, const TableDefinition& table,
              const std::vector<std::size_t>& columns) {
  // Only an update carries over stored values.
  return !rights.MayUpdateHiddenRows(table) &&
         std::ranges::all_of(columns, [&](std::size_t column) {
           return rights.MayRead(table, column) ||
                  (rights.MaySee(table, column) &&
                   !rights.HasOnAnyColumn(Privilege::kUpdate, table));
         });
}

std::set<std::string> HiddenNames(const Binding& binding) {
  const Rights& rights = binding.context.rights;
  std::set<std::string> names;
  for (const TableId id : binding.dependencies.tables) {
    const TableDefinition& table = binding.snapshot().table(id).definition();
    if (!rights.MaySee(table)) {
      names.insert(table.name);
    }
    for (std::size_t column = 0, count = table.visible_column_count(); column < count; ++column) {
      if (!rights.MayRead(table, column)) {
        names.insert(table.columns[column].name);
      }
    }
  }
  return names;
}

std::set<std::uint64_t> HiddenMaterializedViews(const Binding& binding) {
  std::set<std::uint64_t> ids;
  for (const ViewDefinition* view : binding.snapshot().views()) {
    if (view->is_materialized && !binding.context.rights.MaySee(*view)) {
      ids.insert(view->id);
    }
  }
  return ids;
}

}  // namespace orrery::binder
