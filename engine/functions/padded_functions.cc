#include <array>
#include <utility>

#include "engine/expression/folding.h"
#include "engine/functions/registry.h"
#include "proto/types/value_text.h"

// The few functions that see the padding of a char(n). All others take it as text, without.

namespace orrery {
namespace {

constexpr auto kSeePadding =
    std::to_array<std::string_view>({"~~", "~~*", "~", "~*", "octet_length"});

Column Padded(const Call& call) {
  return FormatColumn(call.arguments[0].Expanded(call.rows), call.zone);
}

template <std::size_t kFunction>
ExpressionPtr CallWithPadding(ExpressionList arguments, const ExpressionContext& context) {
  arguments[0] = FoldCall({"pad", Padded}, {arguments[0]}, kTextType);
  return MakeCall(kSeePadding[kFunction], std::move(arguments), context);
}

}  // namespace

void AddPaddedFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  registry.AddExpanded(kSeePadding[0], {kChar, kText}, CallWithPadding<0>);
  registry.AddExpanded(kSeePadding[1], {kChar, kText}, CallWithPadding<1>);
  registry.AddExpanded(kSeePadding[2], {kChar, kText}, CallWithPadding<2>);
  registry.AddExpanded(kSeePadding[3], {kChar, kText}, CallWithPadding<3>);
  registry.AddExpanded(kSeePadding[4], {kChar}, CallWithPadding<4>);
}

}  // namespace orrery
