#include <algorithm>
#include <string>
#include <utility>

#include "engine/parse/converter.h"
#include "engine/parse/fail_at.h"

namespace orrery::parser {

ast::AlterTable Converter::AlterTable(const PgQuery__AlterTableStmt& alter) {
  if (alter.objtype != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE) {
    RefuseStatement();
  }
  ast::AlterTable result{TableName(*alter.relation), alter.missing_ok != 0};
  for (const Node* node : Nodes(alter.cmds, alter.n_cmds)) {
    AddChange(*node->alter_table_cmd, result);
  }
  return result;
}

void Converter::AddChange(const PgQuery__AlterTableCmd& command, ast::AlterTable& alter) {
  const bool may_be_missing = command.missing_ok != 0;
  const bool cascade = command.behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE;
  ast::TableElements added;
  switch (command.subtype) {
    case PG_QUERY__ALTER_TABLE_TYPE__AT_AddColumn: {
      AddColumn(*command.def->column_def, added);
      ast::ColumnDeclaration column = std::move(std::exchange(added.columns, {}).front());
      alter.changes.emplace_back(
          ast::AddColumn{std::move(column), may_be_missing, {std::move(added)}});
      return;
    }
    case PG_QUERY__ALTER_TABLE_TYPE__AT_DropColumn:
      alter.changes.emplace_back(ast::DropColumn{NextName(command.name), may_be_missing, cascade});
      return;
    case PG_QUERY__ALTER_TABLE_TYPE__AT_AlterColumnType:
      alter.changes.emplace_back(ChangeType(command));
      return;
    case PG_QUERY__ALTER_TABLE_TYPE__AT_SetNotNull:
    case PG_QUERY__ALTER_TABLE_TYPE__AT_DropNotNull:
      alter.changes.emplace_back(ast::SetNotNull{
          NextName(command.name), command.subtype == PG_QUERY__ALTER_TABLE_TYPE__AT_SetNotNull});
      return;
    case PG_QUERY__ALTER_TABLE_TYPE__AT_ColumnDefault: {
      ast::SetDefault change{NextName(command.name)};
      if (command.def != nullptr) {
        const std::span<const Token> rest = text_.TokensFrom(furthest_ + 1);
        const auto set = std::ranges::adjacent_find(rest, [](const Token& one, const Token& next) {
          return one.Is("set") && next.Is("default");
        });
        Require(set != rest.end(), "SET DEFAULT follows the name of its column");
        furthest_ = set->position;
        change.value = Default(*command.def, furthest_, std::string::npos);
      }
      alter.changes.emplace_back(std::move(change));
      return;
    }
    case PG_QUERY__ALTER_TABLE_TYPE__AT_AddConstraint:
      AddKey(*command.def->constraint, nullptr, added);
      alter.changes.emplace_back(ast::AddConstraints{std::move(added)});
      return;
    case PG_QUERY__ALTER_TABLE_TYPE__AT_DropConstraint:
      alter.changes.emplace_back(
          ast::DropConstraint{NextName(command.name), may_be_missing, cascade});
      return;
    case PG_QUERY__ALTER_TABLE_TYPE__AT_SetRelOptions:
      for (ast::TableOption& option : Options(ItemsOf(*command.def))) {
        alter.changes.emplace_back(ast::SetOption{std::move(option.name), std::move(option.value)});
      }
      return;
    case PG_QUERY__ALTER_TABLE_TYPE__AT_ResetRelOptions:
      for (const Node* option : ItemsOf(*command.def)) {
        alter.changes.emplace_back(
            ast::SetOption{Name(option->def_elem->defname, Position(option->def_elem->location))});
      }
      return;
    default:
      Refuse(furthest_, "This form of ALTER TABLE",
             "Columns, their types and defaults, constraints and options can be changed.");
  }
}

ast::ChangeType Converter::ChangeType(const PgQuery__AlterTableCmd& command) {
  const PgQuery__ColumnDef& column = *command.def->column_def;
  ast::ChangeType change{Name(command.name, Position(column.location))};
  change.type = ColumnType(column, change.enum_name);
  change.value = OptionalExpr(column.raw_default);
  return change;
}

ast::AlterTable Converter::Rename(const PgQuery__RenameStmt& rename) {
  const bool is_column = rename.rename_type == PG_QUERY__OBJECT_TYPE__OBJECT_COLUMN;
  const bool is_constraint = rename.rename_type == PG_QUERY__OBJECT_TYPE__OBJECT_TABCONSTRAINT;
  const PgQuery__ObjectType kind = is_column ? rename.relation_type : rename.rename_type;
  const bool is_materialized = kind == PG_QUERY__OBJECT_TYPE__OBJECT_MATVIEW;
  const bool is_view = is_materialized || kind == PG_QUERY__OBJECT_TYPE__OBJECT_VIEW;
  if (!is_constraint && !is_view && kind != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE) {
    RefuseStatement();
  }
  ast::AlterTable result{TableName(*rename.relation), rename.missing_ok != 0};
  result.names_view = is_view;
  result.says_materialized = is_materialized;
  if (is_column) {
    result.changes.emplace_back(
        ast::RenameColumn{NextName(rename.subname), NextName(rename.newname)});
  } else if (is_constraint) {
    result.changes.emplace_back(
        ast::RenameConstraint{NextName(rename.subname), NextName(rename.newname)});
  } else {
    result.changes.emplace_back(ast::RenameTable{NextName(rename.newname)});
  }
  return result;
}

}  // namespace orrery::parser
