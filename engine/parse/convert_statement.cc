#include "engine/parse/convert_statement.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <variant>

#include "engine/parse/converter.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"

namespace orrery::parser {
namespace {

/// The value of an option that may be written alone, or with a boolean.
bool IsOn(const PgQuery__DefElem& option, std::size_t position) {
  if (option.arg == nullptr) {
    return true;
  }
  std::string value;
  if (option.arg->node_case == PG_QUERY__NODE__NODE_STRING) {
    value = LowerCase(option.arg->string->sval);
  } else if (option.arg->node_case == PG_QUERY__NODE__NODE_INTEGER) {
    value = std::to_string(option.arg->integer->ival);
  }
  const bool on = value == "true" || value == "on" || value == "1";
  if (!on && value != "false" && value != "off" && value != "0") {
    Reject(position, "{} takes true or false.", UpperCase(option.defname));
  }
  return on;
}

/// Takes the `[i][j]` off `column[i][j]`. None for any other target.
std::vector<Node*> TakeSubscripts(PgQuery__ResTarget& target) {
  std::vector<Node*> subscripts;
  for (const Node* part : Nodes(target.indirection, target.n_indirection)) {
    if (part->node_case != PG_QUERY__NODE__NODE_A_INDICES || part->a_indices->is_slice != 0) {
      return {};
    }
    subscripts.push_back(part->a_indices->uidx);
  }
  target.n_indirection = 0;
  return subscripts;
}

bool Writes(const ast::Statement& statement) {
  return !std::holds_alternative<ast::QueryPtr>(statement.body) &&
         !std::holds_alternative<ast::Explain>(statement.body) &&
         !std::holds_alternative<ast::ShowTables>(statement.body) &&
         !std::holds_alternative<ast::ShowSetting>(statement.body) &&
         !std::holds_alternative<ast::Describe>(statement.body);
}

bool WritesAndReturnsRows(const ast::Statement& statement) {
  if (const auto* command =
          std::get_if<std::shared_ptr<const ConnectionCommand>>(&statement.body)) {
    const auto* fetch = std::get_if<FetchRows>(&(*command)->body);
    return fetch != nullptr ? !fetch->only_moves
                            : std::holds_alternative<ExecuteNamed>((*command)->body);
  }
  return std::visit(
      [](const auto& body) {
        if constexpr (requires { body.returning; }) {
          return !body.returning.empty();
        } else {
          return false;
        }
      },
      statement.body);
}

}  // namespace

ParsedStatement ParsedFrom(ast::Statement statement, const StatementText& text) {
  const std::size_t offset = text.tokens().front().position;
  const bool writes = Writes(statement);
  const bool returns_rows = !writes || WritesAndReturnsRows(statement);
  return {std::make_shared<const ast::Statement>(std::move(statement)),
          offset,
          text.tokens().back().end() - offset,
          text.parameter_count(),
          writes,
          returns_rows};
}

ast::Statement ConvertStatement(const GrammarTree& tree, const StatementText& text) {
  return Converter(text).Statement(*tree);
}

ast::Statement Converter::Statement(const Node& node) {
  if (text_.is_describe()) {
    return {ast::Describe{Query(node)}};
  }
  if (std::optional<ast::SchemaChange> change = SchemaChange(node)) {
    return {std::move(*change)};
  }
  if (std::shared_ptr<const ConnectionCommand> command = OfConnection(node)) {
    return {std::move(command)};
  }
  switch (node.node_case) {
    case PG_QUERY__NODE__NODE_SELECT_STMT:
      return QueryOrSelectInto(node);
    case PG_QUERY__NODE__NODE_EXPLAIN_STMT:
      return {Explain(*node.explain_stmt)};
    case PG_QUERY__NODE__NODE_CREATE_STMT:
      return {CreateTable(*node.create_stmt)};
    case PG_QUERY__NODE__NODE_CREATE_TABLE_AS_STMT:
      if (node.create_table_as_stmt->objtype == PG_QUERY__OBJECT_TYPE__OBJECT_MATVIEW) {
        return {CreateMaterializedView(*node.create_table_as_stmt)};
      }
      return {CreateTableAs(*node.create_table_as_stmt)};
    case PG_QUERY__NODE__NODE_VIEW_STMT:
      return {CreateView(*node.view_stmt)};
    case PG_QUERY__NODE__NODE_DROP_STMT:
      if (node.drop_stmt->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_INDEX) {
        return {DropIndex(*node.drop_stmt)};
      }
      return {Drop(*node.drop_stmt)};
    case PG_QUERY__NODE__NODE_ALTER_TABLE_STMT:
      return {AlterTable(*node.alter_table_stmt)};
    case PG_QUERY__NODE__NODE_RENAME_STMT:
      return {Rename(*node.rename_stmt)};
    case PG_QUERY__NODE__NODE_TRUNCATE_STMT:
      return {Truncate(*node.truncate_stmt)};
    case PG_QUERY__NODE__NODE_INSERT_STMT:
      return {Insert(*node.insert_stmt)};
    case PG_QUERY__NODE__NODE_UPDATE_STMT:
      return {Update(*node.update_stmt)};
    case PG_QUERY__NODE__NODE_DELETE_STMT:
      return {Delete(*node.delete_stmt)};
    case PG_QUERY__NODE__NODE_MERGE_STMT:
      return {Merge(*node.merge_stmt)};
    case PG_QUERY__NODE__NODE_VARIABLE_SHOW_STMT:
      if (!SameName(node.variable_show_stmt->name, "tables")) {
        return {ast::ShowSetting{{node.variable_show_stmt->name, text_.tokens()[1].position}}};
      }
      return {ast::ShowTables{}};
    case PG_QUERY__NODE__NODE_TRANSACTION_STMT:
      return {Control(*node.transaction_stmt)};
    case PG_QUERY__NODE__NODE_VARIABLE_SET_STMT:
      return {Set(*node.variable_set_stmt)};
    case PG_QUERY__NODE__NODE_DISCARD_STMT: {
      // No plans or sequences are kept, so there are none to discard.
      const bool all = node.discard_stmt->target == PG_QUERY__DISCARD_MODE__DISCARD_ALL;
      const bool temp = node.discard_stmt->target == PG_QUERY__DISCARD_MODE__DISCARD_TEMP;
      return {
          SessionCommand{.tag = "DISCARD " + (temp ? "TEMP" : UpperCase(text_.tokens()[1].text)),
                         .resets_all = all,
                         .discards_temporary_tables = all || temp}};
    }
    case PG_QUERY__NODE__NODE_UNLISTEN_STMT:
      // Nobody can listen, so it has nothing to do.
      return {SessionCommand{.tag = "UNLISTEN"}};
    case PG_QUERY__NODE__NODE_INDEX_STMT:
      return {CreateIndex(*node.index_stmt)};
    case PG_QUERY__NODE__NODE_VACUUM_STMT:
      return {Upkeep(*node.vacuum_stmt)};
    default:
      RefuseStatement();
  }
}

ast::Statement Converter::QueryOrSelectInto(const Node& node) {
  const PgQuery__SelectStmt* first = node.select_stmt;
  while (first->larg != nullptr) {
    first = first->larg;
  }
  into_ = first->into_clause;
  if (into_ == nullptr) {
    return {Query(node)};
  }
  return {CreateTableAs(*into_, node)};
}

/// Names the statement by its first words.
void Converter::RefuseStatement() const {
  const std::span<const Token> tokens = text_.tokens();
  std::string name = UpperCase(tokens[0].text);
  if (name == "CREATE" || name == "DROP" || name == "ALTER") {
    for (const Token& token : tokens.subspan(1)) {
      name += " " + UpperCase(token.text);
      if (!token.Is("or") && !token.Is("replace") && !token.Is("materialized") &&
          !token.Is("foreign")) {
        break;
      }
    }
  }
  Refuse(tokens[0].position, name);
}

ast::Explain Converter::Explain(const PgQuery__ExplainStmt& explain) {
  ast::Explain result;
  for (const Node* node : Nodes(explain.options, explain.n_options)) {
    const PgQuery__DefElem& option = *node->def_elem;
    const std::size_t position = Position(option.location);
    if (!SameName(option.defname, "analyze")) {
      Refuse(position, "The EXPLAIN option " + UpperCase(option.defname), "Only ANALYZE is.");
    }
    result.analyze = IsOn(option, position);
  }
  if (explain.query->node_case != PG_QUERY__NODE__NODE_SELECT_STMT) {
    Refuse(furthest_, "EXPLAIN of a statement that is not a query");
  }
  result.query = Query(*explain.query);
  return result;
}

TransactionControl Converter::Control(const PgQuery__TransactionStmt& statement) const {
  using enum TransactionControl::Kind;
  if (statement.chain != 0) {
    Refuse(furthest_, "AND CHAIN", "Send BEGIN next.");
  }
  switch (statement.kind) {
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_BEGIN:
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_START:
      break;
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_COMMIT:
      return {kCommit};
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_ROLLBACK:
      return {kRollback};
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_SAVEPOINT:
      return {kSavepoint, statement.savepoint_name};
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_RELEASE:
      return {kRelease, statement.savepoint_name};
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_ROLLBACK_TO:
      return {kRollbackTo, statement.savepoint_name};
    default:
      Refuse(furthest_, "A prepared transaction");
  }
  // Any isolation level is met by the one that there is.
  TransactionControl begin;
  for (const Node* node : Nodes(statement.options, statement.n_options)) {
    if (const PgQuery__DefElem& option = *node->def_elem;
        SameName(option.defname, "transaction_read_only")) {
      begin.is_read_only = option.arg->a_const->ival->ival != 0;
    }
  }
  return begin;
}

ast::Truncate Converter::Truncate(const PgQuery__TruncateStmt& truncate) {
  ast::Truncate result;
  for (const Node* table : Nodes(truncate.relations, truncate.n_relations)) {
    result.tables.push_back(TableName(*table->range_var));
  }
  if (truncate.behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE) {
    Refuse(furthest_, "TRUNCATE ... CASCADE",
           "List the tables to empty. Attached tables are emptied with their parent.");
  }
  return result;
}

ast::Target Converter::Target(const PgQuery__RangeVar& table) {
  ast::Target target{TableName(table)};
  if (const std::optional<ast::Alias> alias = Alias(table.alias)) {
    target.alias = alias->name;
  }
  return target;
}

ast::Name Converter::TargetColumn(const PgQuery__ResTarget& target) {
  ast::Name name = Name(target.name, Position(target.location));
  if (target.n_indirection > 0) {
    Reject(name.position,
           "Name the column to write on its own, without a table, a path or a slice.");
  }
  return name;
}

std::vector<ast::Assignment> Converter::Assignments(Nodes targets) {
  std::vector<ast::Assignment> assignments;
  for (const Node* node : targets) {
    PgQuery__ResTarget target = *node->res_target;
    const std::vector<Node*> subscripts = TakeSubscripts(target);
    ast::Name column = TargetColumn(target);
    const Node* value = target.val;
    if (value->node_case == PG_QUERY__NODE__NODE_MULTI_ASSIGN_REF) {
      const PgQuery__MultiAssignRef& part = *value->multi_assign_ref;
      if (part.source->node_case != PG_QUERY__NODE__NODE_ROW_EXPR) {
        Refuse(column.position, "Setting several columns from one subquery",
               "Use UPDATE ... FROM.");
      }
      const PgQuery__RowExpr& row = *part.source->row_expr;
      if (std::cmp_not_equal(row.n_args, part.ncolumns)) {
        Reject(column.position, "SET has {} columns but {} values.", part.ncolumns, row.n_args);
      }
      value = row.args[part.colno - 1];
    }
    assignments.push_back({std::move(column), Expr(*value), Exprs(subscripts)});
  }
  return assignments;
}

ast::OnConflict Converter::OnConflict(const PgQuery__OnConflictClause& clause) {
  ast::OnConflict result{Position(clause.location)};
  if (const PgQuery__InferClause* key = clause.infer) {
    if (*key->conname != '\0') {
      result.constraint = NextName(key->conname);
    }
    for (const Node* node : Nodes(key->index_elems, key->n_index_elems)) {
      const PgQuery__IndexElem& element = *node->index_elem;
      if (element.expr != nullptr) {
        result.key.push_back(Expr(*element.expr));
      } else {
        const ast::Name name = NextName(element.name);
        result.key.push_back(
            {.kind = ast::ExprKind::kColumn, .position = name.position, .names = {name}});
      }
    }
    result.key_condition = OptionalExpr(key->where_clause);
  }
  result.assignments = Assignments({clause.target_list, clause.n_target_list});
  result.where = OptionalExpr(clause.where_clause);
  return result;
}

ast::Insert Converter::Insert(const PgQuery__InsertStmt& insert) {
  ast::Insert result{With(insert.with_clause), Target(*insert.relation)};
  for (const Node* column : Nodes(insert.cols, insert.n_cols)) {
    result.columns.push_back(TargetColumn(*column->res_target));
  }
  if (insert.override != PG_QUERY__OVERRIDING_KIND__OVERRIDING_NOT_SET) {
    Refuse(furthest_, "OVERRIDING");
  }
  if (insert.select_stmt != nullptr) {
    result.rows = Query(*insert.select_stmt);
  }
  if (insert.on_conflict_clause != nullptr) {
    result.on_conflict = OnConflict(*insert.on_conflict_clause);
  }
  result.returning = SelectItems({insert.returning_list, insert.n_returning_list});
  return result;
}

ast::Update Converter::Update(const PgQuery__UpdateStmt& update) {
  return {With(update.with_clause),
          Target(*update.relation),
          Assignments({update.target_list, update.n_target_list}),
          From({update.from_clause, update.n_from_clause}),
          OptionalExpr(update.where_clause),
          SelectItems({update.returning_list, update.n_returning_list})};
}

ast::Delete Converter::Delete(const PgQuery__DeleteStmt& erase) {
  return {With(erase.with_clause), Target(*erase.relation),
          From({erase.using_clause, erase.n_using_clause}), OptionalExpr(erase.where_clause),
          SelectItems({erase.returning_list, erase.n_returning_list})};
}

ast::MergeClause Converter::MergeClause(const PgQuery__MergeWhenClause& clause) {
  using Action = ast::MergeClause::Action;
  const std::span<const Token> rest = text_.TokensFrom(furthest_ + 1);
  const auto when = std::ranges::adjacent_find(rest, [&](const Token& first, const Token& next) {
    return first.Is("when") && next.Is(clause.matched != 0 ? "matched" : "not");
  });
  furthest_ = when == rest.end() ? furthest_ : when->position;
  ast::MergeClause result{furthest_, clause.matched != 0, OptionalExpr(clause.condition)};
  const Nodes targets(clause.target_list, clause.n_target_list);
  if (clause.command_type == PG_QUERY__CMD_TYPE__CMD_UPDATE) {
    result.action = Action::kUpdate;
    result.assignments = Assignments(targets);
  } else if (clause.command_type == PG_QUERY__CMD_TYPE__CMD_DELETE) {
    result.action = Action::kDelete;
  } else if (clause.command_type == PG_QUERY__CMD_TYPE__CMD_INSERT) {
    if (clause.override != PG_QUERY__OVERRIDING_KIND__OVERRIDING_NOT_SET) {
      Refuse(furthest_, "OVERRIDING");
    }
    result.action = Action::kInsert;
    for (const Node* column : targets) {
      result.columns.push_back(TargetColumn(*column->res_target));
    }
    result.values = Exprs({clause.values, clause.n_values});
  }
  return result;
}

ast::Merge Converter::Merge(const PgQuery__MergeStmt& merge) {
  ast::Merge result{With(merge.with_clause), Target(*merge.relation),
                    FromItem(*merge.source_relation), Expr(*merge.join_condition)};
  for (const Node* node : Nodes(merge.merge_when_clauses, merge.n_merge_when_clauses)) {
    result.clauses.push_back(MergeClause(*node->merge_when_clause));
  }
  return result;
}

}  // namespace orrery::parser
