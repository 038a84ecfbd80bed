#include "engine/shard/pinned_query.h"

#include <utility>
#include <variant>

#include "engine/bind/bind.h"
#include "engine/bind/nameless_errors.h"
#include "proto/types/error.h"

namespace orrery::shard {

Statement PinnedQuery::BindStatement(const Rights& rights) const {
  const PreparedStatement statement(sql);
  if (statement.parameter_count() > 0) {
    Fail(ErrorCode::kUnsupported, "A statement for a cluster cannot have parameters.");
  }
  return Bind(statement.parsed(), {.snapshot = record.snapshot().get(),
                                   .zone = zone,
                                   .now = now,
                                   .user = user,
                                   .search_path = search_path,
                                   .rights = rights.Within(*record.snapshot())});
}

Query PinnedQuery::BindQuery(const Rights& rights) const {
  Statement statement = BindStatement(rights);
  if (!std::holds_alternative<Query>(statement)) {
    Fail(ErrorCode::kInvalidArgument, "Only a SELECT can be split over shards.");
  }
  return std::get<Query>(std::move(statement));
}

QuerySplit PinnedQuery::Split(const Rights& rights) const {
  Query query = BindQuery(rights);
  return HidingNames(rights, [&] { return QuerySplit(std::move(query), record); });
}

}  // namespace orrery::shard
