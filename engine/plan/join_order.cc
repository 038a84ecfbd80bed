#include "engine/plan/join_order.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include <set>
#include "engine/expression/builders.h"
#include "engine/plan/join_relations.h"
#include "proto/types/error.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

// The most values that a subquery may put in a star's filter.
constexpr double kMaxListedRows = 65'536;
constexpr std::size_t kNoPart = std::numeric_limits<std::size_t>::max();

class JoinOrderer {
 public:
  JoinOrderer(JoinGraph graph, const ColumnSet& needed, const SubplanBuilder& build,
              Estimator& estimator, const BuildContext& context)
      : conditions_(std::move(graph.conditions)),
        needed_(needed),
        estimator_(estimator),
        context_(context),
        estimates_(graph.inputs.size() > 1) {
    ColumnSet read = needed;
    read.AddReadBy(conditions_);
    for (const JoinInput& input : graph.inputs) {
      read.AddReadBy(input.join.condition);
      read.AddReadBy(input.join.membership);
    }
    for (JoinInput& input : graph.inputs) {
      parts_.push_back(PartOf(std::move(input), read, build));
    }
  }

  Relation Run() {
    for (ApplyConditions(); parts_.size() > 1; ApplyConditions()) {
      context_.task.cancellation.Check();
      if (!RunSubqueryEarly()) {
        Join(BestChoice());
      }
    }
    return std::move(parts_.front().sized.relation);
  }

 private:
  /// An input, or the join of several.
  struct Part {
    SizedRelation sized;
    ColumnSet columns;
    /// As in `JoinInput`.
    JoinNode join;
    double most_rows = std::numeric_limits<double>::infinity();

    [[nodiscard]] bool is_inner() const { return join.kind == JoinKind::kInner; }
  };

  struct Choice {
    std::size_t left = 0;
    std::size_t right = 0;
    double rows = 0;
    double cost = std::numeric_limits<double>::infinity();
  };

  Part PartOf(JoinInput input, const ColumnSet& read, const SubplanBuilder& build) {
    Part part{.join = input.join};
    part.sized.columns = read.Among(input.Columns());
    part.columns.Add(input.Columns());
    if (input.star) {
      part.most_rows = static_cast<double>(input.star->tables.front().scan.table->row_count());
      part.sized.rows = part.most_rows * Selectivity(input.star->filters);
      part.sized.relation.star = std::move(input.star);
    } else {
      part.most_rows = MostRows(*input.plan);
      part.sized.rows = estimates_ ? estimator_.Rows(*input.plan) : 1;
      part.sized.relation.rows = build(std::move(input.plan), read);
    }
    return part;
  }

  double Selectivity(const Conditions& conditions) {
    return estimates_ ? estimator_.Selectivity(conditions) : 1;
  }

  /// With it, a step looks at each condition once, and not once for each part.
  void FindOwners() {
    std::ranges::fill(owners_, kNoPart);
    for (std::size_t index = 0; index < parts_.size(); ++index) {
      for (const ColumnId id : parts_[index].is_inner() ? parts_[index].sized.columns : Layout()) {
        owners_.resize(std::max(owners_.size(), NumberOf(id) + 1), kNoPart);
        owners_[NumberOf(id)] = index;
      }
    }
  }

  /// The inner parts whose columns it reads, ascending, and then `kNoPart` if it reads others.
  std::vector<std::size_t> PartsReadBy(const ExpressionPtr& expression) const {
    std::vector<std::size_t> read;
    for (const ColumnId id : expression ? ColumnsOf(*expression) : Layout()) {
      read.push_back(NumberOf(id) < owners_.size() ? owners_[NumberOf(id)] : kNoPart);
    }
    std::ranges::sort(read);
    read.erase(std::ranges::unique(read).begin(), read.end());
    return read;
  }

  void ApplyConditions() {
    FindOwners();
    const std::size_t first_inner = std::ranges::find_if(parts_, &Part::is_inner) - parts_.begin();
    std::map<std::size_t, Conditions> by_part;
    std::erase_if(conditions_, [&](const ExpressionPtr& condition) {
      const std::vector<std::size_t> read = PartsReadBy(condition);
      if (read.size() > 1 || (read.size() == 1 && read.front() == kNoPart)) {
        return false;
      }
      by_part[read.empty() ? first_inner : read.front()].push_back(condition);
      return true;
    });
    for (auto& [index, own] : by_part) {
      parts_[index].sized.rows *= Selectivity(own);
      parts_[index].sized.relation.Filter(std::move(own), context_);
    }
  }

  static ColumnSet Union(const Part& left, const Part& right) {
    ColumnSet columns = left.columns;
    columns.Add(right.sized.columns);
    return columns;
  }

  static Layout AddedBy(const Part& right) {
    const JoinKind kind = right.join.kind;
    if (kind == JoinKind::kSemi || kind == JoinKind::kAnti) {
      return {};
    }
    return kind == JoinKind::kMark ? Layout{right.join.mark} : right.sized.columns;
  }

  /// What the query and the joins that remain read, other than the join of `right`.
  ColumnSet ReadByOtherJoins(const Part& right) const {
    ColumnSet read = needed_;
    for (const Part& part : parts_) {
      if (&part != &right) {
        read.AddReadBy(part.join.condition);
        read.AddReadBy(part.join.membership);
      }
    }
    return read;
  }

  bool RunSubqueryEarly() {
    for (std::size_t index = 0; index < parts_.size(); ++index) {
      if (parts_[index].is_inner() || parts_[index].join.kind == JoinKind::kLeft) {
        continue;
      }
      for (Part& host : parts_) {
        if (host.is_inner() && host.sized.relation.star && RunEarlyFor(host, parts_[index])) {
          parts_.erase(parts_.begin() + index);
          return true;
        }
      }
    }
    return false;
  }

  /// Turns a subquery that only filters a star into constants, if it is sure to be small.
  bool RunEarlyFor(Part& host, Part& subquery) {
    const JoinNode& join = subquery.join;
    const Layout added = AddedBy(subquery);
    const ColumnSet results(added);
    ColumnSet known = host.columns;
    known.Add(added);
    const auto reads_results = [&](const auto& condition) { return results.Touches(condition); };
    std::optional<EarlySubquery> early = AsEarlySubquery(host, subquery);
    if (!early || ReadByOtherJoins(subquery).HasAny(added) ||
        std::ranges::any_of(conditions_, [&](const ExpressionPtr& condition) {
          return reads_results(condition) && !known.Covers(condition);
        })) {
      return false;
    }
    Conditions filters = TakeIf(conditions_, reads_results);
    if (join.kind == JoinKind::kSemi || join.kind == JoinKind::kAnti) {
      early->mark = context_.columns.Add("found", kBooleanType);
      const ExpressionPtr found = MakeColumn(early->mark, kBooleanType);
      filters.push_back(join.kind == JoinKind::kSemi ? found : MakeNot(MakeIsTruth(found, true)));
    }
    if (filters.empty()) {
      return false;
    }
    host.sized.rows = join.kind == JoinKind::kSemi ? RowsOf(host, subquery) : host.sized.rows / 2;
    ColumnSet read = results;
    read.AddReadBy(early->value);
    early->rows = ListRows(std::move(subquery.sized.relation), read, context_);
    host.sized.relation.subqueries.push_back(std::move(*early));
    AppendConditions(filters, host.sized.relation.late_filters);
    return true;
  }

  static std::optional<EarlySubquery> AsEarlySubquery(const Part& host, const Part& subquery) {
    const JoinNode& join = subquery.join;
    if (subquery.sized.relation.repeats()) {
      return std::nullopt;
    }
    if (join.kind == JoinKind::kSingle && !join.condition) {
      return EarlySubquery{};
    }
    const bool is_in = join.kind == JoinKind::kMark && join.membership && !join.condition;
    if (subquery.most_rows > kMaxListedRows ||
        !(is_in || join.kind == JoinKind::kSemi || join.kind == JoinKind::kAnti)) {
      return std::nullopt;
    }
    const JoinKeys keys =
        JoinKeys::Of(Conjuncts(is_in ? join.membership : join.condition), host.columns);
    if (keys.size() != 1 || !keys.rest.empty() || keys.nulls_match[0] ||
        !subquery.columns.Covers(keys.right[0])) {
      return std::nullopt;
    }
    return EarlySubquery{nullptr, keys.left[0], keys.right[0], join.mark};
  }

  double RowsOf(const Part& left, const Part& right) {
    return estimator_.JoinRows(right.join.kind, left.sized.rows, right.sized.rows,
                               JoinKeys::Of(Conjuncts(right.join.condition), left.columns));
  }

  /// The conditions that lie between two inner parts.
  std::map<std::pair<std::size_t, std::size_t>, Conditions> Links() const {
    std::map<std::pair<std::size_t, std::size_t>, Conditions> links;
    for (const ExpressionPtr& condition : conditions_) {
      const std::vector<std::size_t> touched = PartsReadBy(condition);
      if (touched.size() == 2 && touched[1] != kNoPart) {
        links[{touched[0], touched[1]}].push_back(condition);
      }
    }
    return links;
  }

  /// Whether `right`, which is not inner, can be joined to `left`, and belongs there.
  bool IsReadyFor(const Part& left, const Part& right) const {
    const ColumnSet both = Union(left, right);
    const JoinNode& join = right.join;
    if (!both.Covers(join.condition) || !both.Covers(join.membership)) {
      return false;
    }
    const ColumnSet added(AddedBy(right));
    return left.columns.Touches(join.condition) || left.columns.Touches(join.membership) ||
           std::ranges::count_if(parts_, &Part::is_inner) == 1 ||
           std::ranges::any_of(conditions_, [&](const ExpressionPtr& condition) {
             return added.Touches(condition) && left.columns.Touches(condition);
           });
  }

  /// Pairs of an inner part and another that may be ready for it, in order.
  std::set<std::pair<std::size_t, std::size_t>> OuterCandidates() const {
    std::set<std::pair<std::size_t, std::size_t>> pairs;
    for (std::size_t right = 0; right < parts_.size(); ++right) {
      if (parts_[right].is_inner()) {
        continue;
      }
      const std::vector<std::size_t> read = PartsReadBy(parts_[right].join.condition);
      if (!read.empty() && read.front() != kNoPart) {
        pairs.emplace(read.front(), right);
        continue;
      }
      for (std::size_t left = 0;
           left < parts_.size() && parts_[right].columns.Covers(parts_[right].join.condition);
           ++left) {
        if (parts_[left].is_inner()) {
          pairs.emplace(left, right);
        }
      }
    }
    return pairs;
  }

  Choice BestChoice() {
    Choice best;
    const auto consider = [&](const Choice& choice) {
      best = choice.cost < best.cost ? choice : best;
    };
    for (const auto& [pair, conditions] : Links()) {
      const Part& left = parts_[pair.first];
      const Part& right = parts_[pair.second];
      const JoinKeys keys = JoinKeys::Of(conditions, left.columns);
      const double rows =
          estimator_.JoinRows(JoinKind::kInner, left.sized.rows, right.sized.rows, keys);
      consider({pair.first, pair.second, rows,
                keys.size() > 0 ? rows : left.sized.rows * right.sized.rows});
    }
    for (const auto& [left, right] : OuterCandidates()) {
      if (IsReadyFor(parts_[left], parts_[right])) {
        const double rows = RowsOf(parts_[left], parts_[right]);
        consider({left, right, rows, std::min(rows, 1e30)});
      }
    }
    return best.left != best.right ? best : SmallestCrossJoin();
  }

  Choice SmallestCrossJoin() const {
    std::vector<std::pair<double, std::size_t>> sizes;
    for (std::size_t index = 0; index < parts_.size(); ++index) {
      if (parts_[index].is_inner()) {
        sizes.emplace_back(parts_[index].sized.rows, index);
      }
    }
    Require(sizes.size() >= 2, "a join's condition reads only the tables before it");
    std::ranges::sort(sizes);
    return {sizes[1].second, sizes[0].second, std::min(sizes[0].first * sizes[1].first, 1e30)};
  }

  void Join(const Choice& choice) {
    Part& left = parts_[choice.left];
    Part& right = parts_[choice.right];
    JoinNode node = right.join;
    if (right.is_inner()) {
      const ColumnSet both = Union(left, right);
      node.condition =
          AllOf(TakeIf(conditions_, [&](const auto& one) { return both.Covers(one); }));
    }
    ColumnSet needed = ReadByOtherJoins(right);
    needed.AddReadBy(conditions_);
    OperatorPtr joined = JoinRelations(std::move(left.sized), std::move(right.sized),
                                       std::move(node), needed, context_);
    const Layout layout = joined->layout();
    left = {{{.rows = std::move(joined)}, layout, choice.rows}, ColumnSet(layout)};
    parts_.erase(parts_.begin() + choice.right);
  }

  std::vector<Part> parts_;
  /// For each column, the inner part that has it.
  std::vector<std::size_t> owners_;
  /// Those not yet applied.
  Conditions conditions_;
  const ColumnSet& needed_;
  Estimator& estimator_;
  const BuildContext& context_;
  /// A lone star needs none, and they cost a pass over block statistics.
  bool estimates_;
};

}  // namespace

Relation JoinInOrder(JoinGraph graph, const ColumnSet& needed, const SubplanBuilder& build,
                     Estimator& estimator, const BuildContext& context) {
  return JoinOrderer(std::move(graph), needed, build, estimator, context).Run();
}

}  // namespace orrery::planning
