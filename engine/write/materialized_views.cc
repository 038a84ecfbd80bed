#include "engine/write/materialized_views.h"

#include <utility>

#include "engine/plan/rollups/rollup_rows.h"
#include "engine/system/virtual_tables.h"
#include "proto/types/error.h"

namespace orrery {

BindContext ContextOfDefinitions(const Snapshot& snapshot) {
  BindContext context{.snapshot = &snapshot, .rights = Rights::ToReadAndWrite()};
  OfferDefinitions(context);
  return context;
}

RollupDefinition RollupOfView(const ViewDefinition& view, const Snapshot& snapshot) {
  const ParsedStatement parsed = ParseSql("SELECT * FROM " + view.qualified_name().Quoted()).at(0);
  // Each of its fields differs from those of the first moment of 1970.
  constexpr std::int64_t kAnotherTime = 1'700'000'001'234'567;
  const BindContext first = ContextOfDefinitions(snapshot);
  BindContext another = first;
  another.now = kAnotherTime;
  another.user = "another@user";
  try {
    return DefineRollup(std::get<Query>(Bind(parsed, first)),
                        std::get<Query>(Bind(parsed, another)));
  } catch (const Error& error) {
    throw Error(error.kind(), error.what());  // Its position is in text that nobody wrote.
  }
}

std::vector<DeclaredRollup> DeclaredRollups(const Snapshot& snapshot, const TaskContext& task) {
  std::vector<DeclaredRollup> declared;
  for (const ViewDefinition* view : snapshot.views()) {
    try {
      if (view->is_materialized) {
        declared.push_back({view->id, RollupOfView(*view, snapshot)});
      }
    } catch (const Error& error) {
      // It is still read as a view, and REFRESH gives the reason.
      task.cancellation.Check();
      if (error.code() == ErrorCode::kResourceExhausted) {
        throw;
      }
    }
  }
  return declared;
}

}  // namespace orrery
