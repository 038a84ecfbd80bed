#include "engine/functions/json_functions.h"

#include "proto/types/error.h"

namespace orrery {
namespace {

// NOLINTNEXTLINE(performance-unnecessary-value-param): Expander takes its arguments by value.
ExpressionPtr RefusePathLanguage(ExpressionList /*arguments*/,
                                 const ExpressionContext& /*context*/) {
  Fail(ErrorCode::kUnsupported,
       "The SQL/JSON path language is not supported. Use ->, #>, @> and jsonb_array_elements.");
}

}  // namespace

void AddJsonFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  for (const auto add : {AddJsonPaths, AddJsonContainment, AddJsonEdits, AddJsonSets, AddJsonViews,
                         AddJsonConstructors}) {
    add(registry);
  }
  for (const char* name : {"@?", "@@", "jsonb_path_exists", "jsonb_path_match", "jsonb_path_query",
                           "jsonb_path_query_array", "jsonb_path_query_first"}) {
    registry.AddExpanded(name, {kJsonb, kAny}, RefusePathLanguage).variadic = true;
  }
}

}  // namespace orrery
