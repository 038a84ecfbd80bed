#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "engine/expression/analysis.h"
#include "engine/expression/bound_function.h"
#include "engine/expression/operator_names.h"
#include "proto/types/value_text.h"

namespace orrery {
namespace {

std::string LiteralText(const Value& value) {
  std::string text = ValueText(value);
  if (value.is_null() || value.type().is_number() || value.type().id == TypeId::kBoolean) {
    return text;
  }
  std::string quoted = "'";
  for (const char c : text) {
    quoted.append(c == '\'' ? 2 : 1, c);
  }
  return quoted + "'";
}

std::string ListText(std::span<const Value> list) {
  constexpr std::size_t kShownItems = 20;
  std::string text;
  for (const Value& value : list.first(std::min(list.size(), kShownItems))) {
    text += (text.empty() ? "" : ", ") + LiteralText(value);
  }
  return list.size() > kShownItems ? fmt::format("{}, and {} more", text, list.size() - kShownItems)
                                   : text;
}

class Printer {
 public:
  explicit Printer(const ColumnNamer& name) : name_(name) {}

  [[nodiscard]] std::string Print(const Expression& expression) const {
    const auto& arguments = expression.arguments;
    switch (expression.kind) {
      case ExpressionKind::kConstant:
        return LiteralText(expression.constant);
      case ExpressionKind::kColumn:
        return name_(expression.column);
      case ExpressionKind::kCast:
        return Cast(expression);
      case ExpressionKind::kCompare:
        return Infix(expression, Spelling(expression.compare));
      case ExpressionKind::kArithmetic:
        return Infix(expression, Spelling(expression.arithmetic));
      case ExpressionKind::kAnd:
        return Infix(expression, "AND");
      case ExpressionKind::kOr:
        return Infix(expression, "OR");
      case ExpressionKind::kNot:
        return "NOT " + Enclosed(*arguments[0]);
      case ExpressionKind::kIsNull:
        return Enclosed(*arguments[0]) + " IS NULL";
      case ExpressionKind::kInList:
        return fmt::format("{} IN ({})", Enclosed(*arguments[0]), ListText(expression.list));
      case ExpressionKind::kCase:
        return Case(expression);
      case ExpressionKind::kCoalesce:
        return Prefix(expression, "coalesce");
      case ExpressionKind::kCall:
        break;
    }
    const std::string& name = expression.function->name;
    if (name == "cast") {
      return Cast(expression);
    }
    if (name == "[]" || name == "[:]") {
      return fmt::format("{}[{}{}]", Enclosed(*arguments[0]), Print(*arguments[1]),
                         name == "[]" ? "" : ":" + Print(*arguments[2]));
    }
    if (IsOperatorName(name) && arguments.size() == 2) {
      return Infix(expression, name == "~~" ? "LIKE" : (name == "~~*" ? "ILIKE" : name));
    }
    return Prefix(expression, name);
  }

 private:
  [[nodiscard]] std::string Enclosed(const Expression& expression) const {
    using enum ExpressionKind;
    const ExpressionKind kind = expression.kind;
    const bool closed = kind == kConstant || kind == kColumn || kind == kCast || kind == kCase ||
                        kind == kCoalesce ||
                        (kind == kCall && !IsOperatorName(expression.function->name));
    return closed ? Print(expression) : "(" + Print(expression) + ")";
  }

  [[nodiscard]] std::string Infix(const Expression& expression, std::string_view word) const {
    const bool connective = word == "AND" || word == "OR";
    std::string text;
    for (const ExpressionPtr& argument : expression.arguments) {
      const bool bare = connective && argument->kind != ExpressionKind::kOr;
      text += text.empty() ? "" : fmt::format(" {} ", word);
      text += bare ? Print(*argument) : Enclosed(*argument);
    }
    return text;
  }

  [[nodiscard]] std::string Prefix(const Expression& expression, std::string_view name) const {
    std::string text;
    for (const ExpressionPtr& argument : expression.arguments) {
      text += (text.empty() ? "" : ", ") + Print(*argument);
    }
    return fmt::format("{}({})", name, text);
  }

  [[nodiscard]] std::string Cast(const Expression& expression) const {
    return fmt::format("CAST({} AS {})", Print(*expression.arguments[0]),
                       expression.type.ToString());
  }

  [[nodiscard]] std::string Case(const Expression& expression) const {
    const auto& arguments = expression.arguments;
    std::string text = "CASE";
    for (std::size_t i = 0; i + 1 < arguments.size(); i += 2) {
      text += fmt::format(" WHEN {} THEN {}", Print(*arguments[i]), Print(*arguments[i + 1]));
    }
    return fmt::format("{} ELSE {} END", text, Print(*arguments.back()));
  }

  const ColumnNamer& name_;
};

}  // namespace

std::string ExpressionText(const Expression& expression, const ColumnNamer& name) {
  return Printer(name).Print(expression);
}

}  // namespace orrery
