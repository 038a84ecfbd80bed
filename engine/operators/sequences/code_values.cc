#include "engine/operators/sequences/code_values.h"

#include <string_view>
#include <vector>

#include "engine/expression/analysis.h"
#include "engine/expression/folding.h"

namespace orrery {
namespace {

constexpr std::string_view kValueOfCode = "value_of";

}  // namespace

ExpressionPtr ValueOfCode(const ExpressionPtr& code, const KeySpace& keys, Type type) {
  const auto decode = [&keys](const Call& call) {
    const Column column = call.arguments[0].Expanded(call.rows);
    const auto numbers = column.values<std::int64_t>();
    std::vector<Code> codes(numbers.begin(), numbers.end());
    for (std::size_t row = 0; const std::uint8_t is_null : column.nulls()) {
      codes[row++] &= is_null - 1U;
    }
    return keys.Decode(codes, 0).WithType(call.type);
  };
  return FoldCall({std::string(kValueOfCode), decode}, {code}, type);
}

ExpressionPtr CodeOf(const ExpressionPtr& value) {
  return value->kind == ExpressionKind::kCall && value->function->name == kValueOfCode
             ? value->arguments[0]
             : nullptr;
}

ExpressionPtr TestCodesForNull(const ExpressionPtr& expression) {
  return Rewrite(expression, [](const ExpressionPtr& part) {
    const ExpressionPtr code =
        part->kind == ExpressionKind::kIsNull ? CodeOf(part->arguments[0]) : nullptr;
    return code ? MakeIsNull(code) : nullptr;
  });
}

}  // namespace orrery
