#include <algorithm>
#include <utility>

#include "engine/parse/converter.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "proto/types/decimal.h"

namespace orrery::parser {
namespace {

std::string_view ConstraintName(PgQuery__ConstrType type) {
  switch (type) {
    case PG_QUERY__CONSTR_TYPE__CONSTR_IDENTITY:
      return "An identity column";
    case PG_QUERY__CONSTR_TYPE__CONSTR_GENERATED:
      return "A generated column";
    case PG_QUERY__CONSTR_TYPE__CONSTR_EXCLUSION:
      return "An EXCLUDE constraint";
    default:
      return "DEFERRABLE or INITIALLY";
  }
}

bool IsCheckOrUnique(const PgQuery__Constraint& constraint) {
  return constraint.contype == PG_QUERY__CONSTR_TYPE__CONSTR_CHECK ||
         constraint.contype == PG_QUERY__CONSTR_TYPE__CONSTR_UNIQUE;
}

std::string_view AlterationName(PgQuery__AlterTableType type) {
  switch (type) {
    case PG_QUERY__ALTER_TABLE_TYPE__AT_AlterColumnType:
      return "ALTER COLUMN ... TYPE";
    case PG_QUERY__ALTER_TABLE_TYPE__AT_ColumnDefault:
      return "Changing a column's DEFAULT";
    case PG_QUERY__ALTER_TABLE_TYPE__AT_SetNotNull:
    case PG_QUERY__ALTER_TABLE_TYPE__AT_DropNotNull:
      return "Changing a column's NOT NULL";
    case PG_QUERY__ALTER_TABLE_TYPE__AT_AddConstraint:
    case PG_QUERY__ALTER_TABLE_TYPE__AT_DropConstraint:
      return "Adding or dropping a constraint";
    default:
      return "This form of ALTER TABLE";
  }
}

constexpr std::string_view kRebuildRemedy =
    "Columns can be added, dropped and renamed. For other changes, create a new table and fill it "
    "with INSERT ... SELECT.";

}  // namespace

ast::TableName Converter::NewTableName(const PgQuery__RangeVar& table) {
  // PostgreSQL's letters: u for UNLOGGED and t for TEMPORARY.
  if (*table.relpersistence == 'u') {
    Refuse(Position(table.location), "UNLOGGED");
  }
  ast::TableName name = TableName(table);
  if (*table.relpersistence == 't') {
    if (!name.schema.empty() && !LowerCase(name.schema).starts_with(kOwnTemporarySchema)) {
      Reject(name.name.position, "A temporary table or view cannot be in the schema \"{}\".",
             name.schema);
    }
    name.schema = kOwnTemporarySchema;
  }
  return name;
}

ast::CreateTable Converter::CreateTable(const PgQuery__CreateStmt& create) {
  ast::CreateTable result{NewTableName(*create.relation), create.if_not_exists != 0};
  if (create.partspec != nullptr || create.partbound != nullptr) {
    Refuse(furthest_, "Partitioning", "Sort the table with WITH (sort_key = '...') instead.");
  }
  if (create.n_inh_relations > 0 || create.of_typename != nullptr) {
    Refuse(furthest_, "INHERITS or OF");
  }
  if (*create.tablespacename != '\0' || *create.access_method != '\0') {
    Refuse(furthest_, "TABLESPACE or USING");
  }
  result.on_commit = OnCommit(create.oncommit);
  for (const Node* element : Nodes(create.table_elts, create.n_table_elts)) {
    if (element->node_case == PG_QUERY__NODE__NODE_COLUMN_DEF) {
      AddColumn(*element->column_def, result.elements);
    } else if (element->node_case == PG_QUERY__NODE__NODE_CONSTRAINT) {
      AddKey(*element->constraint, nullptr, result.elements);
    } else {
      Refuse(furthest_, "CREATE TABLE ... LIKE", "Use CREATE TABLE AS ... WITH NO DATA.");
    }
  }
  result.options = Options({create.options, create.n_options});
  return result;
}

ast::CreateTable Converter::CreateTableAs(const PgQuery__CreateTableAsStmt& create) {
  if (create.objtype != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE) {
    RefuseStatement();
  }
  const PgQuery__IntoClause& into = *create.into;
  ast::CreateTable result{NewTableName(*into.rel), create.if_not_exists != 0};
  if (*into.table_space_name != '\0' || *into.access_method != '\0') {
    Refuse(furthest_, "TABLESPACE or USING");
  }
  result.on_commit = OnCommit(into.on_commit);
  result.column_names = Names({into.col_names, into.n_col_names}, furthest_ + 1);
  result.options = Options({into.options, into.n_options});
  result.query = Query(*create.query);
  result.with_no_data = into.skip_data != 0;
  return result;
}

void Converter::AddColumn(const PgQuery__ColumnDef& column, ast::TableElements& elements) {
  ast::ColumnDeclaration result{Name(column.colname, Position(column.location)),
                                TypeOf(*column.type_name)};
  if (result.type.is_floating_decimal()) {
    result.type = kBareNumericColumnType;
  }
  if (column.coll_clause != nullptr || *column.compression != '\0' || column.n_fdwoptions > 0) {
    Refuse(result.name.position, "COLLATE, COMPRESSION or OPTIONS for a column");
  }
  for (const Node* node : Nodes(column.constraints, column.n_constraints)) {
    const PgQuery__Constraint& constraint = *node->constraint;
    if (constraint.contype == PG_QUERY__CONSTR_TYPE__CONSTR_NOTNULL) {
      result.not_null = true;
    } else if (constraint.contype == PG_QUERY__CONSTR_TYPE__CONSTR_DEFAULT) {
      if (result.default_value) {
        Reject(Position(constraint.location), "Column \"{}\" has two defaults.", result.name.text);
      }
      result.default_value = Expr(*constraint.raw_expr);
    } else if (constraint.contype != PG_QUERY__CONSTR_TYPE__CONSTR_NULL) {
      AddKey(constraint, &result.name, elements);
    }
  }
  elements.columns.push_back(std::move(result));
}

void Converter::AddKey(const PgQuery__Constraint& key, const ast::Name* column,
                       ast::TableElements& elements) {
  if (IsCheckOrUnique(key)) {
    elements.constraints.push_back(Constraint(key, column));
    return;
  }
  const std::size_t position = Position(key.location);
  const auto columns = [&](Nodes listed) {
    return column != nullptr ? ast::Names{*column} : Names(listed, position + 1);
  };
  if (key.deferrable != 0 || key.initdeferred != 0) {
    Refuse(position, "DEFERRABLE or INITIALLY");
  }
  if (key.contype == PG_QUERY__CONSTR_TYPE__CONSTR_PRIMARY) {
    if (!elements.primary_key.empty()) {
      Reject(position,
             "A table has one primary key. For several columns write PRIMARY KEY (a, b).");
    }
    if (key.n_including > 0 || key.n_options > 0 || *key.indexspace != '\0' ||
        *key.indexname != '\0') {
      Refuse(position, "An index option for a primary key");
    }
    elements.primary_key = columns({key.keys, key.n_keys});
    return;
  }
  if (key.contype != PG_QUERY__CONSTR_TYPE__CONSTR_FOREIGN) {
    Refuse(position, ConstraintName(key.contype));
  }
  // PostgreSQL's letters: a for NO ACTION, c for CASCADE and s for MATCH SIMPLE.
  const char on_delete = *key.fk_del_action;
  if (*key.fk_upd_action != 'a' || (on_delete != 'a' && on_delete != 'c') ||
      *key.fk_matchtype != 's') {
    Refuse(position, "ON UPDATE, ON DELETE or MATCH FULL",
           "A row whose key is missing stays, and matches nothing.");
  }
  ast::ForeignKey result{columns({key.fk_attrs, key.n_fk_attrs}), TableName(*key.pktable)};
  result.target_columns = Names({key.pk_attrs, key.n_pk_attrs}, furthest_ + 1);
  if (on_delete == 'c') {
    result.cascade = position;
  }
  elements.foreign_keys.push_back(std::move(result));
}

std::vector<ast::TableOption> Converter::Options(Nodes options) {
  std::vector<ast::TableOption> result;
  for (const Node* node : options) {
    const PgQuery__DefElem& option = *node->def_elem;
    ast::Name name = Name(option.defname, Position(option.location));
    if (option.arg == nullptr || option.arg->node_case != PG_QUERY__NODE__NODE_STRING) {
      Reject(name.position, "Give the option in single quotes: {} = '...'.", name.text);
    }
    result.push_back({std::move(name), option.arg->string->sval});
  }
  return result;
}

ast::CreateView Converter::CreateView(const PgQuery__ViewStmt& view) {
  ast::CreateView result{NewTableName(*view.view), view.replace != 0};
  if (view.n_options > 0 ||
      view.with_check_option != PG_QUERY__VIEW_CHECK_OPTION__NO_CHECK_OPTION) {
    Refuse(furthest_, "An option for a view");
  }
  // Its name follows the words RECURSIVE VIEW.
  if ((text_.TokensFrom(Position(view.view->location)).data() - 2)->Is("recursive")) {
    Refuse(furthest_, "CREATE RECURSIVE VIEW", "Write CREATE VIEW ... AS WITH RECURSIVE.");
  }
  result.column_names = Names({view.aliases, view.n_aliases}, furthest_ + 1);
  const std::span<const Token> rest = text_.TokensFrom(furthest_ + 1);
  const auto as = std::ranges::find_if(rest, [](const Token& token) { return token.Is("as"); });
  const Token& first = *(as + 1);
  if (text_.parameter_count() > 0) {
    Reject(first.position, "A view cannot have parameters.");
  }
  result.query_text.assign(first.text.data(), rest.back().end() - first.position);
  result.query = Query(*view.query);
  return result;
}

ast::Drop Converter::Drop(const PgQuery__DropStmt& drop) {
  const bool is_view = drop.remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_VIEW;
  if (!is_view && drop.remove_type != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE) {
    RefuseStatement();
  }
  ast::Drop result{.kind = is_view ? ast::Drop::Kind::kView : ast::Drop::Kind::kTable,
                   .if_exists = drop.missing_ok != 0,
                   .cascade = drop.behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE};
  for (const Node* name : Nodes(drop.objects, drop.n_objects)) {
    result.names.push_back(TableName(Names(ItemsOf(*name), furthest_ + 1)));
  }
  return result;
}

ast::AlterTable Converter::AlterTable(const PgQuery__AlterTableStmt& alter) {
  if (alter.objtype != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE) {
    RefuseStatement();
  }
  ast::AlterTable result{TableName(*alter.relation), alter.missing_ok != 0};
  for (const Node* node : Nodes(alter.cmds, alter.n_cmds)) {
    const PgQuery__AlterTableCmd& command = *node->alter_table_cmd;
    if (command.subtype == PG_QUERY__ALTER_TABLE_TYPE__AT_AddColumn) {
      ast::TableElements added;
      AddColumn(*command.def->column_def, added);
      if (!added.primary_key.empty() || !added.foreign_keys.empty()) {
        Refuse(added.columns[0].name.position, "Adding a key to a table", kRebuildRemedy);
      }
      result.changes.emplace_back(ast::AddColumn{
          std::move(added.columns[0]), command.missing_ok != 0, std::move(added.constraints)});
    } else if (command.subtype == PG_QUERY__ALTER_TABLE_TYPE__AT_AddConstraint &&
               IsCheckOrUnique(*command.def->constraint)) {
      result.changes.emplace_back(Constraint(*command.def->constraint, nullptr));
    } else if (command.subtype == PG_QUERY__ALTER_TABLE_TYPE__AT_DropColumn) {
      ast::Name name = NextName(command.name);
      if (command.behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE) {
        Refuse(name.position, "DROP COLUMN ... CASCADE", "Drop the views that read it first.");
      }
      result.changes.emplace_back(ast::DropColumn{std::move(name), command.missing_ok != 0});
    } else if (command.subtype == PG_QUERY__ALTER_TABLE_TYPE__AT_SetRelOptions) {
      for (ast::TableOption& option : Options(ItemsOf(*command.def))) {
        result.changes.emplace_back(
            ast::SetOption{std::move(option.name), std::move(option.value)});
      }
    } else if (command.subtype == PG_QUERY__ALTER_TABLE_TYPE__AT_ResetRelOptions) {
      for (const Node* option : ItemsOf(*command.def)) {
        result.changes.emplace_back(
            ast::SetOption{Name(option->def_elem->defname, Position(option->def_elem->location))});
      }
    } else {
      Refuse(furthest_, AlterationName(command.subtype), kRebuildRemedy);
    }
  }
  return result;
}

ast::AlterTable Converter::Rename(const PgQuery__RenameStmt& rename) {
  const bool is_column = rename.rename_type == PG_QUERY__OBJECT_TYPE__OBJECT_COLUMN;
  const PgQuery__ObjectType kind = is_column ? rename.relation_type : rename.rename_type;
  if (rename.rename_type == PG_QUERY__OBJECT_TYPE__OBJECT_TABCONSTRAINT) {
    Refuse(furthest_, "RENAME CONSTRAINT");
  }
  if (kind != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE && kind != PG_QUERY__OBJECT_TYPE__OBJECT_VIEW) {
    RefuseStatement();
  }
  ast::AlterTable result{TableName(*rename.relation), rename.missing_ok != 0};
  result.names_view = kind == PG_QUERY__OBJECT_TYPE__OBJECT_VIEW;
  if (is_column) {
    result.changes.emplace_back(
        ast::RenameColumn{NextName(rename.subname), NextName(rename.newname)});
  } else {
    result.changes.emplace_back(ast::RenameTable{NextName(rename.newname)});
  }
  return result;
}

}  // namespace orrery::parser
