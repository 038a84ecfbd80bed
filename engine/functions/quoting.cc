// Functions for writing SQL.

#include "engine/functions/quoting.h"

#include <array>

#include "engine/expression/coercion.h"
#include "engine/expression/folding.h"
#include "engine/functions/registry.h"
#include "engine/parse/keywords.h"

namespace orrery {
namespace {

// NOLINTBEGIN(performance-unnecessary-value-param): Expander takes its arguments by value.
ExpressionPtr ExpandQuoteLiteral(ExpressionList arguments, const ExpressionContext& context) {
  return FoldCall({"quote_literal", RowKernel(QuotedLiteral)},
                  {MakeCast(arguments[0], kTextType, context)}, kTextType);
}

ExpressionPtr ExpandQuoteNullable(ExpressionList arguments, const ExpressionContext& context) {
  return MakeCoalesce({ExpandQuoteLiteral(arguments, context), MakeUntypedLiteral("NULL")},
                      context);
}
// NOLINTEND(performance-unnecessary-value-param)

auto StartKeywords(const Call& /*call*/, std::size_t /*row*/) {
  using Text = std::string_view;
  static constexpr auto kCategories = std::to_array<std::pair<Text, Text>>({
      {"U", "unreserved"},
      {"C", "unreserved (cannot be function or type name)"},
      {"T", "reserved (can be function or type name)"},
      {"R", "reserved"},
  });
  return [next = parser::Keywords().begin()](std::span<Column> columns) mutable {
    if (next == parser::Keywords().end()) {
      return false;
    }
    const auto& [word, use] = *next++;
    const auto& [code, category] = kCategories[static_cast<std::size_t>(use)];
    const bool is_bare = parser::IsBareLabel(word);
    columns[0].Append<Text>(word);
    columns[1].Append<Text>(code);
    columns[2].Append<std::int64_t>(is_bare ? 1 : 0);
    columns[3].Append<Text>(category);
    columns[4].Append<Text>(is_bare ? "can be bare label" : "requires AS");
    return true;
  };
}

}  // namespace

std::string QuotedLiteral(std::string_view text) {
  std::string quoted = text.find('\\') == text.npos ? "'" : "E'";
  for (const char c : text) {
    quoted.append(c == '\'' || c == '\\' ? 2 : 1, c);
  }
  return quoted + "'";
}

void AddQuotingFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  registry.Add("quote_ident", {kText}, kTextType,
               [](std::string_view name) { return parser::QuoteUnlessPlain(std::string(name)); });
  registry.AddExpanded("quote_literal", {kAny}, ExpandQuoteLiteral);
  registry.AddExpanded("quote_nullable", {kAny}, ExpandQuoteNullable);
  registry.AddSet("pg_get_keywords", {},
                  {{"word", kTextType},
                   {"catcode", kInternalCharType},
                   {"barelabel", kBooleanType},
                   {"catdesc", kTextType},
                   {"baredesc", kTextType}},
                  RowByRow(StartKeywords));
}

}  // namespace orrery
