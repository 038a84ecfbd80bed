#include "engine/api/statement.h"

#include <utility>

#include "proto/types/error.h"

namespace orrery {

PreparedStatement::PreparedStatement(std::string_view sql) {
  std::vector<ParsedStatement> statements = ParseSql(sql);
  if (statements.empty()) {
    Fail(ErrorCode::kInvalidArgument, "The text holds no statement.");
  }
  if (statements.size() > 1) {
    throw Error(ErrorCode::kInvalidArgument,
                "A request takes one statement, but a second one starts here.")
        .At(statements[1].offset);
  }
  parsed_ = std::move(statements.front());
}

}  // namespace orrery
