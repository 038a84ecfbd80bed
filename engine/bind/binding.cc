#include "engine/bind/binding.h"

#include <algorithm>

#include "engine/expression/analysis.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/sql_limits.h"

namespace orrery::binder {

Binding::Binding(const BindContext& bind_context)
    : context(bind_context),
      expressions{bind_context.zone, bind_context.transaction_start.value_or(bind_context.now),
                  bind_context.user, bind_context.object_names, bind_context.catalog} {}

ExpressionPtr Binding::NowAs(Type type) const {
  return MakeCast(MakeConstant(Value::Of(kTimestampTzType, context.now)), type, expressions);
}

ColumnId Binding::AddColumnFor(const Expression& expression) {
  return columns.Add(TextOf(expression), expression.type);
}

std::string Binding::TextOf(const Expression& expression) const {
  constexpr std::size_t kLongestText = 80;
  std::string text = ExpressionText(expression, [&](ColumnId id) { return columns[id].name; });
  return text.size() <= kLongestText ? text : "...";
}

const Origin* Binding::OriginOf(const Expression& expression) const {
  if (expression.kind != ExpressionKind::kColumn) {
    return nullptr;
  }
  const auto found = origins.find(expression.column);
  return found == origins.end() ? nullptr : &found->second;
}

void Binding::NoteCopy(ColumnId id, const ExpressionPtr& value) {
  if (const Origin* origin = OriginOf(*value)) {
    origins[id] = *origin;
  } else {
    sources.emplace(id, value);
  }
}

std::vector<Origin> Binding::RootsOf(const Expression& value) const {
  std::vector<Origin> roots;
  std::set<const Expression*> seen;
  std::vector<const Expression*> waiting = {&value};
  while (!waiting.empty()) {
    const Expression& part = *waiting.back();
    waiting.pop_back();
    if (!seen.insert(&part).second) {
      continue;
    }
    if (part.kind != ExpressionKind::kColumn) {
      for (const ExpressionPtr& argument : part.arguments) {
        if (part.type != kBooleanType) {
          waiting.push_back(argument.get());
        }
      }
    } else if (const auto [first, last] = sources.equal_range(part.column); first != last) {
      std::for_each(first, last,
                    [&](const auto& source) { waiting.push_back(source.second.get()); });
    } else {
      const Origin* origin = OriginOf(part);
      roots.push_back(origin != nullptr ? *origin : Origin());
    }
  }
  return roots;
}

ExpressionPtr Binding::Defer(Deferred part, Type type) {
  const ColumnId id = columns.Add(fmt::format("subquery{}", deferred.size() + 1), type);
  if (part.operand) {
    sources.emplace(id, part.operand);
  }
  deferred.emplace(id, std::move(part));
  return Read(id);
}

void Binding::CountTerms(std::size_t count, std::size_t position) {
  term_count += count;
  if (term_count > kMaxTerms) {
    Reject(position,
           "The statement has more than {} terms once its views, WITH queries, BETWEENs and CASEs "
           "are written out. Split it up.",
           kMaxTerms);
  }
}

void Binding::CountRelation(std::size_t position) {
  if (++relation_count > kMaxRelations) {
    Reject(position,
           "The statement reads more than {} tables and subqueries, counting each use of a view or "
           "WITH query. Split it up.",
           kMaxRelations);
  }
}

NestingLevel::NestingLevel(std::size_t& depth, std::size_t limit, const char* what,
                           std::size_t position)
    : depth_(depth) {
  if (depth_ >= limit) {
    Reject(position, "{} nest more than {} levels deep, counting views and WITH queries.", what,
           limit);
  }
  ++depth_;
}

}  // namespace orrery::binder
