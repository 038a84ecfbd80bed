#include "engine/bind/name_matching.h"

#include <algorithm>

#include "engine/expression/folding.h"
#include "engine/expression/row_kernel.h"
#include "engine/parse/names.h"

namespace orrery::binder {

ExpressionPtr MatchAsName(std::string_view spelling, const ExpressionPtr& value,
                          std::span<const ExpressionPtr> others,
                          const std::function<ExpressionPtr(ExpressionPtr)>& test) {
  if (value->type != kNameType || value->kind != ExpressionKind::kColumn ||
      !std::ranges::all_of(others, IsConstant)) {
    return test(value);
  }
  const bool denies = spelling == "<>" || spelling == "!~~" || spelling == "!~";
  if (!denies && spelling != "=" && spelling != "~~" && spelling != "~") {
    return test(value);
  }
  const ExpressionList tests = {
      test(value),
      test(FoldCall({.name = "folded", .kernel = RowKernel(LowerCase)}, {value}, kNameType))};
  return denies ? MakeAnd(tests) : MakeOr(tests);
}

}  // namespace orrery::binder
