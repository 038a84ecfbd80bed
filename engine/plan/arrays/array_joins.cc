#include "engine/plan/arrays/array_joins.h"

#include <algorithm>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"
#include "engine/operators/join_keys.h"
#include "engine/plan/arrays/codes.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/key_join.h"
#include "engine/plan/subquery_values.h"
#include "engine/scan/arrays/array_table.h"
#include "engine/scan/arrays/number_space.h"

namespace orrery::planning {
namespace {

// Fewer rows are hashed in less time than the arrays take to fold.
constexpr std::uint64_t kMinHostRows = 4096;
// An array this small is always worth making. A larger one must be filled and read well enough.
constexpr double kFewCells = 16'384;
constexpr double kMaxCellsPerHostRow = 4;
constexpr double kMaxCellsPerSubqueryRow = 256;
// Integers without codes must repeat this often, or they are an order's keys and not a user's.
constexpr std::uint64_t kMinRowsPerNumber = 3;

using SpacePtr = std::shared_ptr<const KeySpace>;

/// Has a code for each value of the column. Null if there is no such space.
SpacePtr PlacesFor(const Table& table, std::size_t column) {
  const TableDefinition& definition = table.definition();
  if (column >= definition.columns.size()) {
    return nullptr;
  }
  if (const KeySpace* space = CodeSpaceOf(table, column)) {
    return {SpacePtr(), space};
  }
  const Type type = definition.columns[column].type;
  if (type.physical() != Physical::kInt64 || type.has_synonyms()) {
    return nullptr;
  }
  if (definition.is_resident()) {
    return definition.primary_key == std::vector{column} ? SpacePtr(SpacePtr(), &table.keys())
                                                         : nullptr;
  }
  // A path of JSON has no id, and no statistics where it is not stored.
  const auto range = definition.columns[column].id != 0 ? ColumnRange(table, column) : std::nullopt;
  const Int128 size = range ? Int128{range->max} - range->min + 2 : 0;
  return range && size <= table.row_count() / kMinRowsPerNumber &&
                 size < std::numeric_limits<Code>::max()
             ? std::make_shared<NumberSpace>(range->min, size)
             : nullptr;
}

bool ReadsLastRound(const Plan& plan) {
  return AnyStep(plan, [](const Plan& step) { return NodeOf<LastRoundNode>(step) != nullptr; });
}

/// One subquery, and a star that may take it.
class ArrayJoin {
 public:
  ArrayJoin(JoinGraph& graph, JoinInput& host, JoinInput& subquery, const ColumnSet& needed,
            Estimator& estimator, const BuildContext& context)
      : graph_(graph),
        host_(host),
        subquery_(subquery),
        table_rows_(subquery.plan
                        ? nullptr
                        : Filtered(PlanOf(subquery.star->tables[0].scan), subquery.star->filters)),
        rows_(subquery.plan ? *subquery.plan : *table_rows_),
        join_(subquery.join),
        host_columns_(host.Columns()),
        own_columns_(subquery.Columns()),
        needed_(needed),
        estimator_(estimator),
        context_(context) {}

  bool TryToAdd(const SubplanBuilder& build) {
    if (!MayBeAdded()) {
      return false;
    }
    for (const ExpressionPtr& term : Terms()) {
      if (FindKey(term) && FindValues() && !IsLeftToFilter() && Pays()) {
        Add(build);
        return true;
      }
    }
    return false;
  }

 private:
  [[nodiscard]] bool is_inner() const { return join_.kind == JoinKind::kInner; }
  [[nodiscard]] bool gives_columns() const {
    return is_inner() || join_.kind == JoinKind::kLeft || join_.kind == JoinKind::kSingle;
  }

  /// The conditions among which the key may be.
  [[nodiscard]] Conditions Terms() const {
    return is_inner() ? graph_.conditions
                      : Conjuncts(join_.membership ? join_.membership : join_.condition);
  }

  [[nodiscard]] bool MayBeAdded() const {
    if ((join_.membership && (join_.condition || Terms().size() > 1)) || ReadsLastRound(rows_)) {
      return false;
    }
    ColumnSet both = host_columns_;
    both.Add(subquery_.Columns());
    return std::ranges::all_of(Terms(), [&](const ExpressionPtr& term) {
      if (is_inner() && !own_columns_.Touches(term)) {
        return true;
      }
      return (is_inner() || both.Covers(term)) && !IsVolatile(*term) &&
             !(context_.hides_rows && MayFail(*term));
    });
  }

  bool FindKey(const ExpressionPtr& term) {
    if (!IsColumnEquality(*term)) {
      return false;
    }
    const std::size_t own_side = own_columns_.Has(term->arguments[0]->column) ? 0 : 1;
    const Expression& own = *term->arguments[own_side];
    const Expression& other = *term->arguments[1 - own_side];
    if (!own_columns_.Has(own.column) || own.type.has_synonyms()) {
      return false;
    }
    const std::vector<StarTable>& tables = host_.star->tables;
    for (std::size_t parent = 0; parent < tables.size(); ++parent) {
      if (const auto column = TableColumnOf(tables[parent].scan, other.column)) {
        key_ = term;
        key_id_ = own.column;
        table_ = {.parent = parent, .method = JoinMethod::kArray, .key = {*column}};
        keys_ = PlacesFor(*tables[parent].scan.table, *column);
        return keys_ != nullptr;
      }
    }
    return false;
  }

  /// What is read other than by the key's own equality.
  [[nodiscard]] ColumnSet ReadElsewhere() const {
    ColumnSet read = ReadOutsideFilters();
    read.AddReadBy(graph_.conditions);
    read.AddReadBy(join_.condition);
    return read;
  }

  [[nodiscard]] ColumnSet ReadOutsideFilters() const {
    ColumnSet read = needed_;
    for (const JoinInput& other : graph_.inputs) {
      if (&other != &subquery_) {
        read.AddReadBy(other.join.condition);
        read.AddReadBy(other.join.membership);
      }
    }
    return read;
  }

  bool FindValues() {
    Layout ids = ReadElsewhere().Among(subquery_.Columns());
    std::erase(ids, key_id_);
    if ((gives_columns() || !ids.empty()) && !IsUniqueIn(rows_, ColumnSet(Layout{key_id_}))) {
      return false;
    }
    sources_ = {{key_id_, context_.columns[key_id_]}};
    for (const ColumnId id : ids) {
      ArrayTable::Source& source = sources_.emplace_back(id, context_.columns[id]);
      // Without codes, its size would not be known beforehand.
      if (source.field.type.holds_views() &&
          (source.space = TraceCodeSpace(rows_, id)) == nullptr) {
        return false;
      }
    }
    return true;
  }

  /// Whether it will be a list or a bitmap of values in one of the star's filters, which can also
  /// skip blocks by their bounds.
  [[nodiscard]] bool IsLeftToFilter() const {
    if (gives_columns() || Terms().size() > 1 ||
        (join_.kind == JoinKind::kMark && ReadOutsideFilters().Has(join_.mark))) {
      return false;
    }
    const Type type = context_.columns[key_id_].type;
    const std::optional<IntegerRange> bounds = type.physical() == Physical::kInt64
                                                   ? estimator_.BoundsOf(*MakeColumn(key_id_, type))
                                                   : std::nullopt;
    return MostRows(rows_) <= kMaxListedRows ||
           (bounds && (Int128{bounds->max} - bounds->min) / 64 <= keys_->size());
  }

  [[nodiscard]] bool Pays() const {
    Conditions filters = graph_.conditions;
    std::erase_if(filters, [&](const ExpressionPtr& one) { return !host_columns_.Covers(one); });
    const double host_rows = static_cast<double>(host_.star->tables[0].scan.table->row_count()) *
                             estimator_.Selectivity(filters);
    const double own_rows = estimator_.Rows(rows_);
    const double cells = keys_->size();
    double bytes = cells * static_cast<double>(sources_.size()) / 8;
    for (const ArrayTable::Source& source : std::span(sources_).subspan(1)) {
      bytes += cells * static_cast<double>(source.cell_bytes());
    }
    return bytes <= RoomForSubquery(context_.task) &&
           cells <= kFewCells + std::min(kMaxCellsPerHostRow * host_rows,
                                         kMaxCellsPerSubqueryRow * own_rows) &&
           (join_.membership || !OutweighsHost(own_rows, RowsOfTables(rows_), host_rows));
  }

  void Add(const SubplanBuilder& build) {
    const auto array = std::make_shared<ArrayTable>(
        keys_, sources_, join_.membership ? ArrayTable::Mark::kIn : ArrayTable::Mark::kExists,
        context_.task.memory);
    const ColumnId mark =
        join_.kind == JoinKind::kMark ? join_.mark : context_.columns.Add("found", kBooleanType);
    table_.scan = array->Scan(mark);
    table_.required = is_inner() || join_.kind == JoinKind::kSemi;

    Conditions rest = Conjuncts(join_.condition);
    std::erase(rest, key_);
    std::erase(graph_.conditions, key_);
    if (table_.required) {
      AppendConditions(rest, graph_.conditions);
    } else {
      table_.condition = AllOf(std::move(rest));
    }
    if (join_.kind == JoinKind::kAnti) {
      graph_.conditions.push_back(MakeNot(MakeColumn(mark, kBooleanType)));
    }
    host_.star->tables.push_back(std::move(table_));
    subquery_.star.reset();
    PlanPtr rows = std::move(subquery_.plan ? subquery_.plan : table_rows_);
    host_.subqueries.push_back(
        {.rows = build(std::move(rows), ColumnSet(array->source_ids())), .array = array});
  }

  JoinGraph& graph_;
  JoinInput& host_;
  JoinInput& subquery_;
  /// For a subquery that only filters a table.
  PlanPtr table_rows_;
  const Plan& rows_;
  const JoinNode& join_;
  const ColumnSet host_columns_;
  const ColumnSet own_columns_;
  const ColumnSet& needed_;
  Estimator& estimator_;
  const BuildContext& context_;

  /// The equality that is being tried, and what follows from it.
  ExpressionPtr key_;
  ColumnId key_id_{};
  SpacePtr keys_;
  StarTable table_;
  std::vector<ArrayTable::Source> sources_;
};

bool MayBeArray(const JoinInput& input) {
  const JoinKind kind = input.join.kind;
  return input.plan || kind == JoinKind::kSemi || kind == JoinKind::kAnti ||
         kind == JoinKind::kMark;
}

bool MayHost(const JoinInput& input) {
  return input.star && input.join.kind == JoinKind::kInner &&
         input.star->tables[0].scan.table->row_count() >= kMinHostRows;
}

}  // namespace

void JoinThroughArrays(JoinGraph& graph, const ColumnSet& needed, const SubplanBuilder& build,
                       Estimator& estimator, const BuildContext& context) {
  const auto add_one = [&] {
    for (JoinInput& subquery : graph.inputs) {
      for (JoinInput& host : graph.inputs) {
        if (MayBeArray(subquery) && MayHost(host) &&
            ArrayJoin(graph, host, subquery, needed, estimator, context).TryToAdd(build)) {
          return true;
        }
      }
    }
    return false;
  };
  while (add_one()) {
    std::erase_if(graph.inputs, [](const JoinInput& input) { return !input.star && !input.plan; });
    // The subquery's columns may be the keys of more tables.
    GrowStars(graph);
  }
}

}  // namespace orrery::planning
