#include <algorithm>
#include <utility>

#include "engine/parse/converter.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/sql_limits.h"

namespace orrery::parser {

std::optional<ast::SchemaChange> Converter::SchemaChange(const Node& node) {
  if (node.node_case == PG_QUERY__NODE__NODE_CREATE_SCHEMA_STMT) {
    return CreateSchema(*node.create_schema_stmt);
  }
  if (node.node_case == PG_QUERY__NODE__NODE_ALTER_OBJECT_SCHEMA_STMT) {
    return SetSchema(*node.alter_object_schema_stmt);
  }
  if (node.node_case == PG_QUERY__NODE__NODE_REFRESH_MAT_VIEW_STMT) {
    const PgQuery__RefreshMatViewStmt& refresh = *node.refresh_mat_view_stmt;
    return ast::RefreshView{TableName(*refresh.relation), refresh.skip_data != 0};
  }
  if (node.node_case == PG_QUERY__NODE__NODE_COMMENT_STMT) {
    return Comment(*node.comment_stmt);
  }
  if (node.node_case == PG_QUERY__NODE__NODE_DROP_STMT &&
      node.drop_stmt->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_SCHEMA) {
    const PgQuery__DropStmt& drop = *node.drop_stmt;
    return ast::DropSchema{Names({drop.objects, drop.n_objects}, text_.tokens()[2].position),
                           drop.missing_ok != 0,
                           drop.behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE};
  }
  if (node.node_case == PG_QUERY__NODE__NODE_RENAME_STMT &&
      node.rename_stmt->rename_type == PG_QUERY__OBJECT_TYPE__OBJECT_SCHEMA) {
    return ast::RenameSchema{NameAfter("schema", node.rename_stmt->subname),
                             NameAfter("to", node.rename_stmt->newname)};
  }
  if (std::optional<ast::AccessChange> change = AccessChange(node)) {
    return std::move(*change);
  }
  return EnumChange(node);
}

ast::Name Converter::NameAfter(std::string_view keyword, std::string_view folded) {
  const std::span<const Token> rest = text_.TokensFrom(furthest_ + 1);
  return Name(folded, std::ranges::find_if(rest, [&](const Token& token) {
                        return token.Is(keyword);
                      })->end());
}

ast::CreateSchema Converter::CreateSchema(const PgQuery__CreateSchemaStmt& create) {
  if (create.authrole != nullptr) {
    Refuse(Position(create.authrole->location), "AUTHORIZATION", "A schema has no owner.");
  }
  ast::CreateSchema result{NameAfter("schema", create.schemaname), create.if_not_exists != 0};
  if (create.n_schema_elts > 0) {
    Refuse(furthest_, "A statement inside CREATE SCHEMA", "Send it after a semicolon.");
  }
  return result;
}

ast::SetSchema Converter::SetSchema(const PgQuery__AlterObjectSchemaStmt& alter) {
  const bool is_materialized = alter.object_type == PG_QUERY__OBJECT_TYPE__OBJECT_MATVIEW;
  const bool is_view = is_materialized || alter.object_type == PG_QUERY__OBJECT_TYPE__OBJECT_VIEW;
  if (!is_view && alter.object_type != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE) {
    RefuseStatement();
  }
  return {TableName(*alter.relation), NameAfter("schema", alter.newschema), is_view,
          alter.missing_ok != 0, is_materialized};
}

ast::Comment Converter::Comment(const PgQuery__CommentStmt& comment) {
  using Kind = ast::Comment::Kind;
  ast::Comment result{.text = comment.comment};
  // COMMENT, ON and the kind come first.
  const Token& kind = text_.tokens()[2];
  if (result.text.size() > kMaxCommentBytes) {
    Reject(text_.tokens().back().position, "A comment has at most {} bytes.", kMaxCommentBytes);
  }
  switch (comment.objtype) {
    case PG_QUERY__OBJECT_TYPE__OBJECT_SCHEMA:
      result.owner.name = Name(comment.object->string->sval, kind.end());
      return result;
    case PG_QUERY__OBJECT_TYPE__OBJECT_TABLE:
      result.kind = Kind::kTable;
      break;
    case PG_QUERY__OBJECT_TYPE__OBJECT_VIEW:
      result.kind = Kind::kView;
      break;
    case PG_QUERY__OBJECT_TYPE__OBJECT_MATVIEW:
      result.kind = Kind::kMaterializedView;
      break;
    case PG_QUERY__OBJECT_TYPE__OBJECT_COLUMN:
      result.kind = Kind::kColumn;
      break;
    default:
      Refuse(kind.position, "A comment on anything but a schema, table, view or column");
  }
  ast::Names names = Names(ItemsOf(*comment.object),
                           text_.tokens()[result.kind == Kind::kMaterializedView ? 3 : 2].end());
  if (result.kind == Kind::kColumn) {
    result.column = std::move(names.back());
    names.pop_back();
    if (names.empty()) {
      Reject(result.column.position, "Name the column with its table: table.column.");
    }
  }
  result.owner = TableName(std::move(names));
  return result;
}

std::optional<ast::CreateTable::OnCommit> Converter::OnCommit(PgQuery__OnCommitAction action) {
  switch (action) {
    case PG_QUERY__ON_COMMIT_ACTION__ONCOMMIT_PRESERVE_ROWS:
      return ast::CreateTable::OnCommit::kPreserveRows;
    case PG_QUERY__ON_COMMIT_ACTION__ONCOMMIT_DELETE_ROWS:
      return ast::CreateTable::OnCommit::kDeleteRows;
    case PG_QUERY__ON_COMMIT_ACTION__ONCOMMIT_DROP:
      return ast::CreateTable::OnCommit::kDrop;
    default:
      return std::nullopt;
  }
}

}  // namespace orrery::parser
