#include "engine/plan/join_order.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "engine/expression/builders.h"
#include "engine/plan/arrays/array_joins.h"
#include "engine/plan/join_relations.h"
#include "engine/plan/late_columns.h"
#include "engine/plan/subquery_values.h"
#include "proto/types/error.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

// If a join repeats rows more often, copying their columns costs less than reading them again.
constexpr double kMaxRepeatsOfLateColumns = 2;
constexpr std::size_t kNoPart = std::numeric_limits<std::size_t>::max();

class JoinOrderer {
 public:
  JoinOrderer(JoinGraph graph, const ColumnSet& needed, const SubplanBuilder& build,
              Estimator& estimator, const BuildContext& context)
      : equal_columns_(EqualColumns(graph)),
        conditions_(std::move(graph.conditions)),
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
      if (!RunSubqueriesEarly()) {
        Join(BestChoice());
      }
    }
    Relation& all = parts_.front().sized.relation;
    if (!late_columns_.empty()) {
      all.rows = ReadLateColumns(std::move(all.rows), std::move(late_columns_));
    }
    return std::move(all);
  }

 private:
  /// An input, or the join of several.
  struct Part {
    SizedRelation sized;
    ColumnSet columns;
    /// As in `JoinInput`.
    JoinNode join;
    double most_rows = std::numeric_limits<double>::infinity();
    /// Zero for a star.
    double rows_scanned = 0;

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
      part.sized.rows = part.most_rows * input.filled_share * Selectivity(input.star->filters);
      part.sized.relation.star = std::move(input.star);
      part.sized.relation.subqueries = std::move(input.subqueries);
    } else {
      part.most_rows = MostRows(*input.plan);
      part.rows_scanned = RowsOfTables(*input.plan);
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

  bool RunSubqueriesEarly() {
    for (Part& host : parts_) {
      if (!host.is_inner() || !host.sized.relation.star) {
        continue;
      }
      std::map<std::size_t, EarlySubquery> chosen = EarlySubqueriesOf(host);
      for (auto& [index, early] : chosen) {
        RunEarlyFor(host, parts_[index], std::move(early));
      }
      for (auto last = chosen.rbegin(); last != chosen.rend(); ++last) {
        parts_.erase(parts_.begin() + last->first);
      }
      if (!chosen.empty()) {
        return true;
      }
    }
    return false;
  }

  /// By their parts, the subqueries that only filter a star, and whose values are sure to fit.
  std::map<std::size_t, EarlySubquery> EarlySubqueriesOf(const Part& host) {
    std::map<std::size_t, EarlySubquery> chosen;
    for (std::size_t index = 0; index < parts_.size(); ++index) {
      const Part& part = parts_[index];
      if (part.is_inner() || part.join.kind == JoinKind::kLeft) {
        continue;
      }
      std::optional<EarlySubquery> early = AsEarlySubquery(host, part);
      if (early && !ReadByOtherJoins(part).HasAny(AddedBy(part))) {
        chosen.emplace(index, *std::move(early));
      }
    }
    // A condition that reads several of them needs them all.
    for (std::size_t dropped = 1; dropped > 0;) {
      ColumnSet known = host.columns;
      for (const auto& [index, early] : chosen) {
        known.Add(AddedBy(parts_[index]));
      }
      dropped = std::erase_if(chosen, [&](const auto& entry) {
        const JoinKind kind = parts_[entry.first].join.kind;
        const ColumnSet results(AddedBy(parts_[entry.first]));
        bool filters = kind == JoinKind::kSemi || kind == JoinKind::kAnti;
        for (const ExpressionPtr& condition : conditions_) {
          if (results.Touches(condition) && !known.Covers(condition)) {
            return true;
          }
          filters = filters || results.Touches(condition);
        }
        return !filters;
      });
    }
    return chosen;
  }

  void RunEarlyFor(Part& host, Part& subquery, EarlySubquery early) {
    const JoinNode& join = subquery.join;
    const ColumnSet results(AddedBy(subquery));
    Conditions& filters = host.sized.relation.late_filters;
    AppendConditions(
        TakeIf(conditions_, [&](const auto& condition) { return results.Touches(condition); }),
        filters);
    if (early.member && !join.membership) {
      early.mark = context_.columns.Add("found", kBooleanType);
      early.tells_unknown = false;
      const ExpressionPtr found = MakeColumn(early.mark, kBooleanType);
      if (join.kind == JoinKind::kMark) {
        for (ExpressionPtr& filter : filters) {
          filter = Substitute(filter, {{join.mark, MakeIsTruth(found, true)}});
        }
      } else {
        filters.push_back(join.kind == JoinKind::kSemi ? found : MakeNot(MakeIsTruth(found, true)));
      }
    }
    host.sized.rows = join.kind == JoinKind::kSemi ? RowsOf(host, subquery) : host.sized.rows / 2;
    ColumnSet read = results;
    read.AddReadBy(early.value);
    early.rows = ListRows(std::move(subquery.sized.relation), read, context_);
    host.sized.relation.subqueries.push_back(std::move(early));
  }

  std::optional<EarlySubquery> AsEarlySubquery(const Part& host, const Part& subquery) {
    const JoinNode& join = subquery.join;
    if (subquery.sized.relation.repeats() || (join.membership && join.condition)) {
      return std::nullopt;
    }
    if (join.kind == JoinKind::kSingle) {
      return join.condition ? std::nullopt : std::optional(EarlySubquery{});
    }
    const JoinKeys keys =
        JoinKeys::Of(Conjuncts(join.membership ? join.membership : join.condition), host.columns);
    if (keys.size() != 1 || !keys.rest.empty() || keys.nulls_match[0] ||
        !subquery.columns.Covers(keys.right[0])) {
      return std::nullopt;
    }
    EarlySubquery early{nullptr, keys.left[0], keys.right[0], join.mark};
    if (subquery.most_rows <= kMaxListedRows) {
      return early;
    }
    const bool outweighs_host =
        OutweighsHost(subquery.sized.rows, subquery.rows_scanned, host.sized.rows);
    if (early.value->type.physical() != Physical::kInt64 || (!join.membership && outweighs_host)) {
      return std::nullopt;
    }
    const double room = RoomForSubquery(context_.task);
    const std::optional<IntegerRange> bounds = estimator_.BoundsOf(*early.value);
    const double bitmap_bytes =
        bounds ? (static_cast<double>(bounds->max) - static_cast<double>(bounds->min)) / 8 : room;
    if (bitmap_bytes < std::min(room, subquery.most_rows * sizeof(std::int64_t))) {
      early.bounds = bounds;
    } else if (subquery.most_rows * kBytesPerCollectedValue > room) {
      return std::nullopt;
    }
    return early;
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

  /// Requires: the part is a star.
  void PutOffColumnsOf(Part& part) {
    ColumnSet joining;
    joining.AddReadBy(conditions_);
    Layout all;
    for (const Part& any : parts_) {
      joining.AddReadBy(any.join.condition);
      joining.AddReadBy(any.join.membership);
      std::ranges::copy(any.sized.columns, std::back_inserter(all));
      if (any.join.kind == JoinKind::kMark) {
        all.push_back(any.join.mark);
      }
    }
    Layout late = needed_.Among(part.sized.columns);
    std::erase_if(late, [&](ColumnId id) { return joining.Has(id); });
    all = needed_.Among(std::move(all));
    for (LateColumns& table :
         PutOffColumns(*part.sized.relation.star, ColumnSet(late), context_.columns)) {
      for (Layout* layout : {&all, &part.sized.columns}) {
        for (const ScanColumn& column : table.columns) {
          std::erase(*layout, column.id);
        }
        layout->push_back(table.row);
      }
      part.columns.Add(table.row);
      late_columns_.push_back(std::move(table));
    }
    needed_ = ColumnSet(all);
  }

  void Join(const Choice& choice) {
    Part& left = parts_[choice.left];
    Part& right = parts_[choice.right];
    for (Part* part : {&left, &right}) {
      const bool gives_columns = part->is_inner() || part->join.kind == JoinKind::kLeft;
      if (gives_columns && part->sized.relation.star &&
          choice.rows <= kMaxRepeatsOfLateColumns * part->sized.rows) {
        PutOffColumnsOf(*part);
      }
    }
    JoinNode node = right.join;
    if (right.is_inner()) {
      const ColumnSet both = Union(left, right);
      node.condition =
          AllOf(TakeIf(conditions_, [&](const auto& one) { return both.Covers(one); }));
    }
    ColumnSet needed = ReadByOtherJoins(right);
    needed.AddReadBy(conditions_);
    OperatorPtr joined = JoinRelations(std::move(left.sized), std::move(right.sized),
                                       std::move(node), needed, context_, equal_columns_);
    const Layout layout = joined->layout();
    left = {{{.rows = std::move(joined)}, layout, choice.rows}, ColumnSet(layout)};
    parts_.erase(parts_.begin() + choice.right);
  }

  std::vector<Part> parts_;
  /// For each column, the inner part that has it.
  std::vector<std::size_t> owners_;
  const std::vector<Layout> equal_columns_;
  /// Those not yet applied.
  Conditions conditions_;
  /// With the numbers of rows in place of `late_columns_`.
  ColumnSet needed_;
  std::vector<LateColumns> late_columns_;
  Estimator& estimator_;
  const BuildContext& context_;
  /// A lone star needs none, and they cost a pass over block statistics.
  bool estimates_;
};

}  // namespace

Relation JoinInOrder(JoinGraph graph, const ColumnSet& needed, const SubplanBuilder& build,
                     Estimator& estimator, const BuildContext& context) {
  if (context.hides_rows) {
    estimator.ForgoSamples();
  }
  FindAntiJoins(graph, needed);
  JoinThroughArrays(graph, needed, build, estimator, context);
  return JoinOrderer(std::move(graph), needed, build, estimator, context).Run();
}

}  // namespace orrery::planning
