#include "engine/shard/pinned_query.h"

#include <utility>
#include <variant>

#include "engine/bind/bind.h"
#include "proto/types/error.h"

namespace orrery::shard {

Statement PinnedQuery::BindStatement() const {
  const PreparedStatement statement(sql);
  if (statement.parameter_count() > 0) {
    Fail(ErrorCode::kUnsupported, "A statement for a cluster cannot have parameters.");
  }
  return Bind(
      statement.parsed(),
      {.snapshot = record.snapshot().get(), .zone = zone, .now = now, .search_path = search_path});
}

Query PinnedQuery::BindQuery() const {
  Statement statement = BindStatement();
  if (!std::holds_alternative<Query>(statement)) {
    Fail(ErrorCode::kInvalidArgument, "Only a SELECT can be split over shards.");
  }
  return std::get<Query>(std::move(statement));
}

}  // namespace orrery::shard
