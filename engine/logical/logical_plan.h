#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/aggregates/aggregate.h"
#include "engine/expression/expression.h"
#include "engine/functions/set_function.h"
#include "proto/types/batch.h"

namespace orrery {

class Table;
struct Plan;
using PlanPtr = std::unique_ptr<Plan>;

/// The name and type of each `ColumnId` of one statement. Names serve EXPLAIN.
class ColumnRegistry {
 public:
  ColumnId Add(std::string name, Type type) {
    fields_.push_back({std::move(name), type});
    return static_cast<ColumnId>(fields_.size() - 1);
  }
  [[nodiscard]] const Field& operator[](ColumnId id) const { return fields_[NumberOf(id)]; }

 private:
  std::vector<Field> fields_;
};

struct ScanColumn {
  /// In a versioned dimension, the next version's time or infinity.
  static constexpr std::size_t kValidTo = static_cast<std::size_t>(-1);
  /// A bigint that tells a transaction which row to delete. On disk it is
  /// `segment << 40 | block << 14 | row`, and in a dimension the row's number.
  static constexpr std::size_t kRowId = static_cast<std::size_t>(-2);

  /// A position in the table's definition, or one of the above.
  std::size_t column = 0;
  ColumnId id{};
};

enum class Versions { kCurrent, kAll };

struct ScanNode {
  const Table* table = nullptr;
  std::string alias;
  Versions versions = Versions::kCurrent;
  /// One column may appear under several ids.
  std::vector<ScanColumn> columns;
  /// For the current versions of a versioned dimension: when they are in effect, as its time key
  /// holds that.
  std::int64_t current_time = kTimeInfinity;
};

/// Rows known when the statement is bound. Without FROM, one row of no columns.
struct ValuesNode {
  Batch rows;
  Layout ids;
  /// If set, `rows` has only its count until the planner asks for the columns that are needed.
  std::function<Column(std::size_t position)> compute;
};

struct NamedSet {
  SetCall call;
  /// One for each of the call's columns.
  Layout ids;
};

/// Gives its input's columns and `ids()`: each row once for every row of its sets. These advance
/// side by side, and one that has ended gives NULL.
struct ExpandNode {
  std::vector<NamedSet> sets;
  /// A bigint that numbers what each row of the input becomes, from 1.
  std::optional<ColumnId> ordinality;
  /// A row whose sets are all empty stays, with NULLs, as in a left join.
  bool keeps_empty = false;

  [[nodiscard]] Layout ids() const {
    Layout all;
    for (const NamedSet& set : sets) {
      all.insert(all.end(), set.ids.begin(), set.ids.end());
    }
    if (ordinality) {
      all.push_back(*ordinality);
    }
    return all;
  }
};

struct FilterNode {
  ExpressionPtr condition;
  /// Its input has dropped rows that the caller must not learn of. So nothing that may fail, its
  /// own condition included, is computed on a row that has not come through all of that input.
  bool is_fence = false;
};

struct NamedExpression {
  ColumnId id{};
  ExpressionPtr expression;
};

/// Gives only these columns. One that passes a column through may keep its id.
struct ProjectNode {
  std::vector<NamedExpression> columns;
};

enum class JoinKind {
  kInner,
  kLeft,
  kFull,
  kSemi,
  kAnti,
  kMark,    ///< Every left row, with `mark` telling whether a right row matches.
  kSingle,  ///< A left join in which a second match is an error: a scalar subquery.
};

/// An as-of join is a range join to a scan of all versions, with the condition
/// `key = key AND time_key <= time AND (time < valid_to OR valid_to = infinity)`.
struct JoinNode {
  JoinKind kind = JoinKind::kInner;
  /// Null for a cross join.
  ExpressionPtr condition;
  ColumnId mark{};
  /// For a mark join that stands for IN, its comparison: the mark is the three-valued OR of this
  /// over the right rows that meet `condition`. Null for EXISTS.
  ExpressionPtr membership;
};

struct NamedAggregate {
  ColumnId id{};
  Aggregate aggregate;
};

/// Gives the groups, then the aggregates. DISTINCT is one without aggregates.
struct AggregateNode {
  std::vector<NamedExpression> groups;
  std::vector<NamedAggregate> aggregates;
  /// Positions in `groups`; empty for a plain GROUP BY. Otherwise a last column, `set_number`,
  /// holds the position here of each row's set.
  std::vector<std::vector<std::size_t>> grouping_sets;
  ColumnId set_number{};
};

struct SortKey {
  ColumnId id{};
  SortOrder order;
};

struct SortNode {
  std::vector<SortKey> keys;
};

struct LimitNode {
  std::optional<std::uint64_t> count;
  std::uint64_t offset = 0;
};

enum class SetKind { kUnion, kIntersect, kExcept };

/// Makes a union of two inputs recursive. The first gives the rows of round one. The second reads
/// the last round through `LastRoundNode`s to give the next, until a round is empty.
struct Recursion {
  std::size_t number = 0;
  /// A LIMIT may stop reading it, so a round is computed only when the rows before it are taken.
  bool is_lazy = false;
};

struct LastRoundNode {
  /// That of the nearest `Recursion` above it that it reads.
  std::size_t number = 0;
  Layout ids;
};

struct SetNode {
  SetKind kind = SetKind::kUnion;
  bool all = false;
  Layout ids;
  /// For each input, the columns that line up with `ids` and have their types.
  std::vector<Layout> input_ids;
  std::optional<Recursion> recursion;
};

struct WindowFrame {
  enum class Unit { kRows, kRange, kGroups };
  enum class Edge { kUnbounded, kPreceding, kCurrent, kFollowing };
  enum class Exclusion { kNone, kCurrentRow, kGroup, kTies };

  Unit unit = Unit::kRange;
  Edge start = Edge::kUnbounded;
  Edge end = Edge::kCurrent;
  /// For ROWS and GROUPS a constant count. For RANGE, in the sort key's type: a constant distance
  /// if `RangesByDistance`, and otherwise the key moved to the edge.
  ExpressionPtr start_offset;
  ExpressionPtr end_offset;
  Exclusion exclusion = Exclusion::kNone;

  [[nodiscard]] static bool RangesByDistance(Type key) {
    return key.is_number() && !key.is_floating_decimal();
  }
};

struct WindowCall {
  ColumnId id{};
  /// An aggregate, or one of row_number, rank, dense_rank, percent_rank, cume_dist, ntile, lag,
  /// lead, first_value, last_value and nth_value.
  Aggregate function;
  WindowFrame frame;
};

/// Gives its input's columns and one for each call.
struct WindowNode {
  Layout partition;
  std::vector<SortKey> order;
  std::vector<WindowCall> calls;
};

/// What a query means, before any choice of how to run it.
struct Plan {
  std::variant<ScanNode, ValuesNode, FilterNode, ProjectNode, JoinNode, AggregateNode, SortNode,
               LimitNode, SetNode, LastRoundNode, WindowNode, ExpandNode>
      node;
  std::vector<PlanPtr> inputs;
};

/// Whether it is what a query without FROM starts from.
[[nodiscard]] inline bool IsOneRow(const Plan& plan) {
  const auto* values = std::get_if<ValuesNode>(&plan.node);
  return values != nullptr && values->ids.empty() && values->rows.row_count == 1;
}

/// A bound query. It points into a snapshot, which must outlive it.
struct Query {
  PlanPtr plan;
  ColumnRegistry columns;
  /// The result's columns, and their names and types.
  Layout output;
  Schema schema;
};

}  // namespace orrery
