#include "server/postgres/command_tag.h"

#include <fmt/core.h>

#include <variant>

#include "engine/parse/ast.h"
#include "engine/parse/names.h"

namespace orrery::postgres {

std::string CommandTag(const Statement& statement, const Result& result, std::uint64_t rows_sent) {
  const std::string& tag = result.tag;
  if (std::holds_alternative<ast::ShowSetting>(statement.prepared->parsed().tree->body)) {
    return "SHOW";
  }
  if (tag == "BEGIN" && SameName(statement.text().substr(0, 5), "start")) {
    return "START TRANSACTION";
  }
  const std::uint64_t count = result.rows_affected.value_or(rows_sent);
  if (tag == "INSERT") {
    return fmt::format("INSERT 0 {}", count);  // The 0 was once the new row's OID.
  }
  if (tag == "CREATE TABLE" && result.rows_affected) {
    return fmt::format("SELECT {}", count);
  }
  for (const char* counted : {"SELECT", "UPDATE", "DELETE", "MERGE", "FETCH", "MOVE", "COPY"}) {
    if (tag == counted) {
      return fmt::format("{} {}", tag, count);
    }
  }
  return tag;
}

}  // namespace orrery::postgres
