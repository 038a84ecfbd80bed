#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "engine/bind/bind.h"
#include "engine/expression/builders.h"
#include "engine/logical/logical_plan.h"

namespace orrery::ast {
struct Query;
}

namespace orrery::binder {

class ViewRespelling;

/// The stored column whose values a plan column passes on unchanged.
struct Origin {
  ScanNode* scan = nullptr;
  std::size_t column = 0;

  friend bool operator==(const Origin&, const Origin&) = default;
};

/// One foreign key of one use of a table.
struct KeyUse {
  ScanNode* scan = nullptr;
  const ForeignKey* key = nullptr;
  /// The column of the plan that holds its first part.
  ColumnId column{};

  friend bool operator==(const KeyUse&, const KeyUse&) = default;
};

/// Two values that a statement compares for equality.
struct Match {
  /// How `left` is compared with `right`. Bounds on both sides of a key match it as equality does.
  enum class Test { kEqual, kAbove, kBelow };

  ExpressionPtr left;
  ExpressionPtr right;
  /// In the text of `view`, if that is set.
  std::size_t position = 0;
  const ViewDefinition* view = nullptr;
  Test test = Test::kEqual;
};

/// Orders scans as the statement names them.
struct EarlierScan {
  bool operator()(const ScanNode* left, const ScanNode* right) const {
    return left->columns.front().id < right->columns.front().id;
  }
};

/// A part of an expression that needs a step of the plan. A column stands in for it until the
/// clause knows where that step goes.
struct Deferred {
  enum class Kind {
    kScalar,  ///< `operand` is the column of `plan`.
    kExists,
    kAny,   ///< `operand` compares with a row of `plan`.
    kOnce,  ///< `operand` is volatile, and read more than once.
  };

  Kind kind = Kind::kScalar;
  std::size_t position = 0;
  PlanPtr plan;
  ExpressionPtr operand;
  /// Equal for two subqueries of one SELECT that mean the same.
  ExpressionList identity;
  /// For a subquery that could fail on other rows: those that reach it. Null for all rows.
  ExpressionPtr guard;
  /// What replaces the stand-in, once the step is in place.
  ExpressionPtr result;
  /// For a subquery that calls a set-returning function: what the rows that reach it all meet.
  ExpressionList reach;
};

/// What a statement reads by name, through any views.
struct Dependencies {
  std::set<TableId> tables;
  std::set<std::pair<TableId, std::size_t>> columns;
  std::set<const ViewDefinition*> views;
  /// These two are of the statement's own text, and leave out what its views read.
  std::vector<SourceName> names;
  std::map<std::uint64_t, KnownColumns> columns_of_views;
};

/// The state of binding one statement. Its pointers to scans stay valid because a plan's nodes
/// never move, and no part of a plan that holds a scan is dropped before binding ends.
struct Binding {
  explicit Binding(const BindContext& bind_context);

  [[nodiscard]] const Snapshot& snapshot() const { return *context.snapshot; }
  [[nodiscard]] ExpressionPtr Read(ColumnId id) const { return MakeColumn(id, columns[id].type); }
  /// Whether the text being bound is a limited caller's. Views and policies have their own rights.
  [[nodiscard]] bool is_limited() const { return view == nullptr && context.rights.is_limited(); }
  /// The statement's time as a time key of this type holds it: on the request's wall clock, unless
  /// it is a timestamptz.
  [[nodiscard]] ExpressionPtr NowAs(Type type) const;
  /// A column for the value of `expression`, named by its text if that is short.
  ColumnId AddColumnFor(const Expression& expression);
  [[nodiscard]] std::string TextOf(const Expression& expression) const;
  /// Null unless the expression is a column that has one.
  [[nodiscard]] const Origin* OriginOf(const Expression& expression) const;
  /// Notes that column `id` gives `value`, and so has its origin.
  void NoteCopy(ColumnId id, const ExpressionPtr& value);
  /// The stored columns that a value is computed from, other than by tests on them. An origin
  /// without a scan stands for any column that is not stored.
  [[nodiscard]] std::vector<Origin> RootsOf(const Expression& value) const;
  /// Returns the stand-in.
  ExpressionPtr Defer(Deferred part, Type type);

  /// These refuse a statement that has grown past its limit.
  void CountTerms(std::size_t count, std::size_t position);
  void CountRelation(std::size_t position);

  const BindContext& context;
  const ExpressionContext expressions;
  ColumnRegistry columns;
  /// Only while a statement is described: where each parameter notes its type.
  std::vector<std::shared_ptr<std::optional<Type>>> parameter_types;

  std::map<ColumnId, Origin> origins;
  /// What the other columns take their values from.
  std::multimap<ColumnId, ExpressionPtr> sources;
  std::map<ColumnId, Deferred> deferred;
  /// The columns of subqueries that are records, as made of other columns of those subqueries.
  std::map<ColumnId, ExpressionPtr> records;
  /// Where each column reference was written, for errors that are found later.
  std::map<ExpressionPtr, std::size_t> mentions;
  /// The scans that dotted paths have added, and what leads to each.
  std::vector<std::pair<KeyUse, ScanNode*>> paths;
  /// Versioned dimensions that were named plainly, and the key that has made each as-of, if any.
  std::map<const ScanNode*, std::optional<KeyUse>, EarlierScan> versioned_scans;
  /// Noted only once there is such a dimension.
  std::vector<Match> matches;
  /// The columns that choose versions, and of which table.
  std::map<ColumnId, TableId> version_times;
  std::set<const Plan*> distinct_on_steps;
  /// The copies of each scan, which must read the same versions as it does.
  std::multimap<const ScanNode*, ScanNode*> scan_copies;
  std::vector<PlanPtr> unused_plans;
  Dependencies dependencies;
  /// The query, if the statement is no more than that.
  const ast::Query* whole_statement = nullptr;
  /// The innermost view whose text is being bound, if any.
  const ViewDefinition* view = nullptr;
  /// The enums of the stored default or constraint whose text is being bound, if any.
  const std::vector<SourceName>* stored_enums = nullptr;
  /// A view that is not stored yet, and hides any of its name or id.
  const ViewDefinition* new_view = nullptr;
  /// Only while a view's text is brought up to date.
  ViewRespelling* respelling = nullptr;

  /// The policies whose text is being bound, innermost last. Each is also `view` in its turn.
  std::vector<std::pair<TableId, const ViewDefinition*>> policies;
  /// False for a statement that is bound only to be looked at.
  bool applies_policies = true;
  /// The scans whose rows policies filter.
  std::set<const ScanNode*> policed_scans;
  /// The last steps of the views that a limited caller names, with the columns that it may read.
  std::map<const Plan*, Layout> view_steps;
  /// The steps that give a new row under the ids of a scan, so that its keys can be followed.
  std::map<const Plan*, ScanNode*> scan_stand_ins;

  std::size_t term_count = 0;
  std::size_t relation_count = 0;
  std::size_t volatile_call_count = 0;
  std::size_t expression_depth = 0;
  std::size_t query_depth = 0;
};

/// Counts one level of recursion while it lives.
class NestingLevel {
 public:
  NestingLevel(std::size_t& depth, std::size_t limit, const char* what, std::size_t position);
  NestingLevel(const NestingLevel&) = delete;
  NestingLevel& operator=(const NestingLevel&) = delete;
  ~NestingLevel() { --depth_; }

 private:
  std::size_t& depth_;
};

}  // namespace orrery::binder
