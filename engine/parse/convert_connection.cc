#include <cstdint>
#include <memory>
#include <utility>

#include "engine/parse/connection_command.h"
#include "engine/parse/convert_statement.h"
#include "engine/parse/converter.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"

namespace orrery::parser {
namespace {

/// PostgreSQL's CURSOR_OPT bits.
enum CursorOption : std::uint8_t {
  kBinaryCursor = 0x01,
  kScrollCursor = 0x02,
  kNoScrollCursor = 0x04,
  kHeldCursor = 0x20,
};

DeclareCursor::Scroll ScrollOf(int options, std::size_t position) {
  switch (options & (kScrollCursor | kNoScrollCursor)) {
    case 0:
      return DeclareCursor::Scroll::kUnsaid;
    case kScrollCursor:
      return DeclareCursor::Scroll::kYes;
    case kNoScrollCursor:
      return DeclareCursor::Scroll::kNo;
    default:
      Reject(position, "A cursor cannot be both SCROLL and NO SCROLL.");
  }
}

ast::Statement SelectOf(ast::Select select, std::size_t position) {
  ast::Query query;
  query.position = position;
  query.body = std::move(select);
  return {std::make_shared<const ast::Query>(std::move(query))};
}

ast::Statement SelectOf(std::vector<ast::Expr> values, std::size_t position) {
  ast::Select select;
  for (ast::Expr& value : values) {
    select.items.push_back({std::move(value)});
  }
  return SelectOf(std::move(select), position);
}

FetchRows FetchOf(const PgQuery__FetchStmt& fetch, std::string cursor) {
  FetchRows rows{
      .cursor = std::move(cursor), .count = fetch.how_many, .only_moves = fetch.ismove != 0};
  if (fetch.direction == PG_QUERY__FETCH_DIRECTION__FETCH_BACKWARD) {
    rows.count = -rows.count;
  } else if (fetch.direction == PG_QUERY__FETCH_DIRECTION__FETCH_ABSOLUTE) {
    rows.way = FetchRows::Way::kAbsolute;
  } else if (fetch.direction == PG_QUERY__FETCH_DIRECTION__FETCH_RELATIVE) {
    rows.way = FetchRows::Way::kRelative;
  }
  return rows;
}

}  // namespace

std::shared_ptr<const ConnectionCommand> Converter::OfConnection(const Node& node) {
  const auto command = [&](auto body) {
    return std::make_shared<const ConnectionCommand>(
        ConnectionCommand{UpperCase(text_.tokens()[0].text), std::move(body)});
  };
  const auto name_of = [&](const char* folded) -> std::string {
    const Token* long_name = text_.StandsFor(folded);
    if (long_name == nullptr) {
      return folded;
    }
    return long_name->text.starts_with('"') ? long_name->Spelling() : LowerCase(long_name->text);
  };
  const auto name_or_all = [&](const char* folded) {
    return *folded == '\0' ? std::nullopt : std::optional(name_of(folded));
  };
  switch (node.node_case) {
    case PG_QUERY__NODE__NODE_COPY_STMT:
      return node.copy_stmt->is_from != 0 ? command(CopyFrom(*node.copy_stmt))
                                          : command(CopyTo(*node.copy_stmt));
    case PG_QUERY__NODE__NODE_DECLARE_CURSOR_STMT: {
      const PgQuery__DeclareCursorStmt& declare = *node.declare_cursor_stmt;
      const std::size_t start = NextName(declare.portalname).position;
      return command(DeclareCursor{.name = name_of(declare.portalname),
                                   .query = ParsedFrom({Query(*declare.query)}, text_),
                                   .is_binary = (declare.options & kBinaryCursor) != 0,
                                   .scroll = ScrollOf(declare.options, start),
                                   .outlives_transaction = (declare.options & kHeldCursor) != 0});
    }
    case PG_QUERY__NODE__NODE_FETCH_STMT:
      return command(FetchOf(*node.fetch_stmt, name_of(node.fetch_stmt->portalname)));
    case PG_QUERY__NODE__NODE_CLOSE_PORTAL_STMT:
      return command(CloseCursor{name_or_all(node.close_portal_stmt->portalname)});
    case PG_QUERY__NODE__NODE_PREPARE_STMT: {
      const PgQuery__PrepareStmt& prepare = *node.prepare_stmt;
      PrepareNamed named{name_of(prepare.name)};
      NextName(prepare.name);
      if (prepare.n_argtypes > 0) {
        named.types =
            ParsedFrom(SelectOf(NullsOf({prepare.argtypes, prepare.n_argtypes}), furthest_), text_);
        named.types->parameter_count = 0;
      }
      named.statement = ParsedFrom(Statement(*prepare.query), text_);
      return command(std::move(named));
    }
    case PG_QUERY__NODE__NODE_EXECUTE_STMT: {
      const PgQuery__ExecuteStmt& execute = *node.execute_stmt;
      std::vector<ast::Expr> arguments = Exprs({execute.params, execute.n_params});
      return command(ExecuteNamed{name_of(execute.name),
                                  ParsedFrom(SelectOf(std::move(arguments), furthest_), text_),
                                  execute.n_params});
    }
    case PG_QUERY__NODE__NODE_DEALLOCATE_STMT:
      return command(Deallocate{name_or_all(node.deallocate_stmt->name)});
    default:
      return nullptr;
  }
}

std::vector<ast::Expr> Converter::NullsOf(Nodes types) {
  std::vector<ast::Expr> nulls;
  for (const Node* type : types) {
    ast::Expr& cast = nulls.emplace_back(
        ast::Expr{.kind = ast::ExprKind::kCast, .position = Position(type->type_name->location)});
    cast.arguments.emplace_back();
    cast.type = TypeOf(*type->type_name, cast.names);
  }
  return nulls;
}

CopyIn Converter::CopyFrom(const PgQuery__CopyStmt& copy) {
  const ast::TableName table = TableName(*copy.relation);
  CopyIn in{.table = {table.schema, table.name.text}};
  for (ast::Name& column : Names({copy.attlist, copy.n_attlist}, furthest_ + 1)) {
    in.columns.push_back(std::move(column.text));
  }
  in.options = OptionsOfCopy(copy);
  if (copy.where_clause != nullptr) {
    Refuse(furthest_, "COPY ... WHERE", "Copy into a temporary table, and INSERT from that.");
  }
  return in;
}

CopyOut Converter::CopyTo(const PgQuery__CopyStmt& copy) {
  CopyOut out;
  if (copy.query != nullptr) {
    out.rows = ParsedFrom(Statement(*copy.query), text_);
    if (!out.rows.returns_rows) {
      Reject(out.rows.offset, "COPY takes a query, or a statement with RETURNING.");
    }
  } else {
    ast::Select select;
    const std::size_t position = Position(copy.relation->location);
    select.from.push_back({position, TableName(*copy.relation)});
    for (const ast::Name& name : Names({copy.attlist, copy.n_attlist}, furthest_ + 1)) {
      select.items.push_back(
          {{.kind = ast::ExprKind::kColumn, .position = name.position, .names = {name}}});
    }
    if (select.items.empty()) {
      select.items.push_back({{.kind = ast::ExprKind::kStar, .position = position}});
    }
    out.rows = ParsedFrom(SelectOf(std::move(select), position), text_);
  }
  out.options = OptionsOfCopy(copy);
  return out;
}

}  // namespace orrery::parser
