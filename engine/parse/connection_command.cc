#include "engine/parse/connection_command.h"

#include <memory>
#include <utility>

#include "engine/parse/ast.h"
#include "proto/types/error.h"

namespace orrery {

ParsedStatement ExecuteNamed::ArgumentsAs(std::span<const Type> types) const {
  ast::Query query = *std::get<ast::QueryPtr>(arguments.tree->body);
  std::vector<ast::SelectItem>& items = std::get<ast::Select>(query.body).items;
  for (std::size_t index = 0; index < items.size(); ++index) {
    ast::Expr& value = items[index].value;
    value = {.kind = ast::ExprKind::kCast,
             .position = value.position,
             .arguments = {value},
             .type = types[index]};
  }
  ParsedStatement cast = arguments;
  cast.tree = std::make_shared<const ast::Statement>(
      ast::Statement{std::make_shared<const ast::Query>(std::move(query))});
  return cast;
}

void ConnectionCommand::RefuseElsewhere() const {
  std::string_view remedy = "Send the query itself: its rows are streamed.";
  if (verb == "COPY") {
    remedy = "Use `orrery load`, or `orrery sql --format csv`.";
  } else if (verb == "PREPARE" || verb == "EXECUTE" || verb == "DEALLOCATE") {
    remedy = "Send the statement itself, with its parameters.";
  }
  Fail(ErrorCode::kUnsupported, "{} is not supported here, but only in PostgreSQL's protocol. {}",
       verb, remedy);
}

}  // namespace orrery
