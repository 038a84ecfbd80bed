#include "engine/plan/group_labels.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/expression/builders.h"

namespace orrery::planning {
namespace {

// Labels are compared pair by pair.
constexpr std::size_t kMaxLabelArguments = 256;

/// Null unless all its results are constants. Label `n` is the text of number `n`.
ExpressionPtr NumberedCase(const Expression& key, ExpressionList& labels) {
  if (key.kind != ExpressionKind::kCase || !key.type.holds_views() || key.type.has_synonyms() ||
      key.arguments.size() > kMaxLabelArguments) {
    return nullptr;
  }
  auto numbered = std::make_shared<Expression>(key);
  numbered->type = kBigIntType;
  for (std::size_t place = 0; place < key.arguments.size(); ++place) {
    if (place % 2 == 0 && place + 1 < key.arguments.size()) {
      continue;
    }
    const ExpressionPtr& result = key.arguments[place];
    if (result->kind != ExpressionKind::kConstant || result->type != key.type) {
      return nullptr;
    }
    const auto number =
        std::ranges::find(labels, result->constant, &Expression::constant) - labels.begin();
    if (number == std::ssize(labels)) {
      labels.push_back(result);
    }
    numbered->arguments[place] = MakeConstant(Value::BigInt(number));
  }
  return numbered;
}

ExpressionPtr LabelOfNumber(const ExpressionPtr& number, const ExpressionList& labels) {
  auto label = std::make_shared<Expression>(
      Expression{.kind = ExpressionKind::kCase, .type = labels.front()->type});
  for (std::int64_t place = 0; place + 1 < std::ssize(labels); ++place) {
    label->arguments.push_back(
        MakeCompare(CompareOp::kEqual, number, MakeConstant(Value::BigInt(place)), {}));
    label->arguments.push_back(labels[place]);
  }
  label->arguments.push_back(labels.back());
  return label;
}

}  // namespace

std::vector<NamedExpression> NumberLabels(std::vector<NamedExpression>& groups,
                                          ColumnRegistry& columns) {
  std::vector<NamedExpression> originals;
  bool has_changed = false;
  for (NamedExpression& group : groups) {
    ExpressionList labels;
    ExpressionPtr numbered = NumberedCase(*group.expression, labels);
    if (!numbered || labels.size() < 2) {
      originals.push_back({group.id, MakeColumn(group.id, group.expression->type)});
      continue;
    }
    const ColumnId id = columns.Add("label", kBigIntType);
    originals.push_back({group.id, LabelOfNumber(MakeColumn(id, kBigIntType), labels)});
    group = {id, std::move(numbered)};
    has_changed = true;
  }
  return has_changed ? originals : std::vector<NamedExpression>();
}

}  // namespace orrery::planning
