#pragma once

// This header brings in 135,000 generated lines. Only the convert_*.cc files may include it.
#include <pg_query/pg_query.pb-c.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/parse/ast.h"
#include "engine/parse/connection_command.h"
#include "engine/parse/statement_text.h"

namespace orrery::parser {

using Node = PgQuery__Node;
using Nodes = std::span<Node* const>;

inline Nodes ItemsOf(const Node& list) { return {list.list->items, list.list->n_items}; }

/// What the first parentheses hold. Requires: there are some.
[[nodiscard]] std::span<const Token> FirstGroup(std::span<const Token> tokens);

/// Turns PostgreSQL's tree for one statement into ours, and refuses what ours cannot express.
/// It works in the order of the text, since many of PostgreSQL's nodes have no location.
class Converter {
 public:
  explicit Converter(const StatementText& text)
      : text_(text), furthest_(text.tokens().front().position) {}

  ast::Statement Statement(const Node& node);

 private:
  // convert_names.cc
  std::size_t Position(int location);
  /// Recovers the spelling that the grammar folded, from the first such word at or after `from`.
  ast::Name Name(std::string_view folded, std::size_t from);
  ast::Name NextName(std::string_view folded) { return Name(folded, furthest_ + 1); }
  ast::Names Names(Nodes strings, std::size_t from);
  ast::Name Label(std::string_view folded, std::size_t item_position);
  ast::TableName TableName(ast::Names parts);
  ast::TableName TableName(const PgQuery__RangeVar& table);
  std::optional<ast::Alias> Alias(const PgQuery__Alias* alias);
  /// The last part of a name that may begin with `pg_catalog`.
  std::string BuiltInName(Nodes parts, std::size_t position);
  /// Refuses one that does not sort by bytes.
  void CheckCollation(const PgQuery__CollateClause& collate);
  /// Sets `interval_unit` too, if it is not null.
  /// A type that is not built in is taken for an enum without labels, and named in `enum_name`.
  Type TypeOf(const PgQuery__TypeName& name, ast::Names& enum_name,
              std::string* interval_unit = nullptr);

  // convert_expression.cc
  ast::Expr Expr(const Node& node);
  std::optional<ast::Expr> OptionalExpr(const Node* node);
  std::vector<ast::Expr> Exprs(Nodes nodes);
  ast::Expr Compound(ast::ExprKind kind, int location, Nodes arguments, std::string_view text = "");
  ast::Expr Constant(const PgQuery__AConst& constant);
  ast::Expr Reference(ast::Expr reference, Nodes fields, std::size_t from);
  /// Takes the leading subscripts of `fields`.
  ast::Expr Subscripted(ast::Expr value, Nodes& fields);
  ast::Expr Operator(const PgQuery__AExpr& operation);
  ast::Expr Call(const PgQuery__FuncCall& call);
  ast::Expr Cast(const PgQuery__TypeCast& cast);
  ast::Expr Case(const PgQuery__CaseExpr& choice);
  ast::Expr Test(const PgQuery__BooleanTest& test);
  ast::Expr Subquery(const PgQuery__SubLink& link);
  ast::Expr SessionValue(const PgQuery__SQLValueFunction& function);

  // convert_query.cc
  ast::QueryPtr Query(const Node& node);
  ast::QueryPtr Query(const PgQuery__SelectStmt& select);
  ast::Select Select(const PgQuery__SelectStmt& select);
  std::vector<ast::SelectItem> SelectItems(Nodes targets);
  ast::With With(const PgQuery__WithClause* with);
  std::vector<ast::FromItem> From(Nodes items);
  ast::FromItem FromItem(const Node& node);
  ast::FromItem SampledTable(const PgQuery__RangeTableSample& sample);
  ast::Join Join(const PgQuery__JoinExpr& join);
  ast::FromItem TableFunction(const PgQuery__RangeFunction& function);
  std::vector<ast::DeclaredColumn> DeclaredColumns(Nodes definitions);
  std::vector<ast::OrderItem> Order(Nodes items);
  ast::Window Window(const PgQuery__WindowDef& window, const char* base);

  // convert_definition.cc
  ast::TableName NewTableName(const PgQuery__RangeVar& table);
  ast::CreateTable CreateTable(const PgQuery__CreateStmt& create);
  ast::CreateTable CreateTableAs(const PgQuery__CreateTableAsStmt& create);
  ast::CreateTable CreateTableAs(const PgQuery__IntoClause& into, const Node& query);
  ast::Like Like(const PgQuery__TableLikeClause& like, std::size_t place);
  /// It starts after the word DEFAULT at or after `from`, and ends before `limit` if not earlier.
  ast::Default Default(const Node& value, std::size_t from, std::size_t limit);
  Type ColumnType(const PgQuery__ColumnDef& column, ast::Names& enum_name);
  void AddColumn(const PgQuery__ColumnDef& column, ast::TableElements& elements);
  void AddKey(const PgQuery__Constraint& key, const ast::Name* column,
              ast::TableElements& elements);
  std::vector<ast::TableOption> Options(Nodes options);
  ast::CreateView CreateView(const PgQuery__ViewStmt& view);
  ast::CreateView CreateMaterializedView(const PgQuery__CreateTableAsStmt& create);
  /// Reads the names of its columns and its query, which ends with the last of `tokens`.
  void DefineView(Nodes column_names, const Node& query, std::span<const Token> tokens,
                  ast::CreateView& view);
  ast::Drop Drop(const PgQuery__DropStmt& drop);

  // convert_alteration.cc
  ast::AlterTable AlterTable(const PgQuery__AlterTableStmt& alter);
  void AddChange(const PgQuery__AlterTableCmd& command, ast::AlterTable& alter);
  ast::ChangeType ChangeType(const PgQuery__AlterTableCmd& command);
  ast::AlterTable Rename(const PgQuery__RenameStmt& rename);

  // convert_constraint.cc
  /// `tokens` are those of the expression.
  ast::Formula Formula(const Node& node, std::span<const Token> tokens);
  /// CHECK or UNIQUE. `column` is null unless it is written as part of one.
  ast::Constraint Constraint(const PgQuery__Constraint& constraint, const ast::Name* column);
  ast::CreateIndex CreateIndex(const PgQuery__IndexStmt& index);
  ast::DropIndex DropIndex(const PgQuery__DropStmt& drop);
  ast::Upkeep Upkeep(const PgQuery__VacuumStmt& vacuum);
  // convert_schema.cc
  /// Nothing unless the statement is about schemas or comments.
  std::optional<ast::SchemaChange> SchemaChange(const Node& node);
  ast::CreateSchema CreateSchema(const PgQuery__CreateSchemaStmt& create);
  ast::SetSchema SetSchema(const PgQuery__AlterObjectSchemaStmt& alter);
  ast::Comment Comment(const PgQuery__CommentStmt& comment);
  /// The name after the first `keyword`, which the name may spell too.
  ast::Name NameAfter(std::string_view keyword, std::string_view folded);
  static std::optional<ast::CreateTable::OnCommit> OnCommit(PgQuery__OnCommitAction action);

  // convert_access.cc
  std::optional<ast::AccessChange> AccessChange(const Node& node);
  ast::Grant Grant(const PgQuery__GrantStmt& grant);
  ast::Names Grantees(Nodes roles);
  /// The next parentheses after `keyword` hold it. Null gives nothing.
  std::optional<ast::PolicyChange::Condition> PolicyCondition(const Node* node,
                                                              std::string_view keyword);
  std::optional<ast::SetRowSecurity> RowSecurity(const PgQuery__AlterTableStmt& alter);

  // convert_enum.cc
  std::optional<ast::EnumChange> EnumChange(const Node& node);

  // convert_connection.cc
  /// Null unless the statement is one.
  std::shared_ptr<const ConnectionCommand> OfConnection(const Node& node);
  std::vector<ast::Expr> NullsOf(Nodes types);
  CopyIn CopyFrom(const PgQuery__CopyStmt& copy);
  CopyOut CopyTo(const PgQuery__CopyStmt& copy);
  // convert_copy_options.cc
  CopyOptions OptionsOfCopy(const PgQuery__CopyStmt& copy);

  // convert_session.cc
  SessionCommand Set(const PgQuery__VariableSetStmt& set);
  std::string SettingValue(const Node& value, std::string_view setting);

  // convert_statement.cc
  [[noreturn]] void RefuseStatement() const;
  ast::Statement QueryOrSelectInto(const Node& node);
  ast::Explain Explain(const PgQuery__ExplainStmt& explain);
  [[nodiscard]] TransactionControl Control(const PgQuery__TransactionStmt& statement) const;
  ast::Truncate Truncate(const PgQuery__TruncateStmt& truncate);
  ast::Target Target(const PgQuery__RangeVar& table);
  ast::Name TargetColumn(const PgQuery__ResTarget& target);
  std::vector<ast::Assignment> Assignments(Nodes targets);
  ast::OnConflict OnConflict(const PgQuery__OnConflictClause& clause);
  ast::Insert Insert(const PgQuery__InsertStmt& insert);
  ast::Update Update(const PgQuery__UpdateStmt& update);
  ast::Delete Delete(const PgQuery__DeleteStmt& erase);
  ast::MergeClause MergeClause(const PgQuery__MergeWhenClause& clause);
  ast::Merge Merge(const PgQuery__MergeStmt& merge);

  const StatementText& text_;
  /// The last position that has been converted.
  std::size_t furthest_;
  /// The one INTO that may stand in a SELECT, since it has made the statement a CREATE TABLE.
  const PgQuery__IntoClause* into_ = nullptr;
  /// The query of the latest EXISTS, which needs no column.
  const PgQuery__SelectStmt* tested_for_rows_ = nullptr;
};

}  // namespace orrery::parser
