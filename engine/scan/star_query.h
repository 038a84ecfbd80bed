#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/execution/block_listing.h"
#include "engine/logical/logical_plan.h"

namespace orrery {

/// How a row finds its one row in another table.
enum class JoinMethod {
  kOrdinal,   ///< In a dimension, or among the current versions.
  kArray,     ///< As in a dimension, but in the rows of a subquery.
  kAsOf,      ///< The version in effect at `time`.
  kAttached,  ///< The parent of an attached row.
  kMerge,     ///< On disk, by the primary key, which begins the sort keys of both tables.
  kLookup,    ///< On disk, by the primary key.
};

[[nodiscard]] std::string_view JoinMethodName(JoinMethod method);

struct StarTable {
  ScanNode scan;

  /// The rest is unused for the first table.
  /// The earlier table that holds the key.
  std::size_t parent = 0;
  JoinMethod method = JoinMethod::kOrdinal;
  /// Columns of the parent's definition, in the order of this table's primary key and with its
  /// physical types and scales. They need not be a declared foreign key.
  std::vector<std::size_t> key;
  /// For `kAsOf`: a date or timestamp that reads earlier tables. It and the time key are both in
  /// UTC, and a date stands for its midnight.
  ExpressionPtr time;
  /// An inner join: a row without a match is dropped. Otherwise the columns read as NULL.
  bool required = false;
  /// More of a left join's ON. Only for `kArray` may it read earlier tables too. May be null.
  ExpressionPtr condition;
};

/// The rows of the first table, each joined to at most one row of every other.
struct StarQuery {
  std::vector<StarTable> tables;
  /// All must be true, after the joins. They read any of the tables.
  std::vector<ExpressionPtr> filters;
};

/// Lets a star aggregate drop groups before it computes their labels. The plan above it must still
/// filter, sort and limit.
struct GroupPruning {
  /// A condition on the aggregates alone. May be null.
  ExpressionPtr having;
  /// Of the groups that meet `having`, only the first `count` by `key`, and ties, are needed.
  struct Top {
    SortKey key;  ///< An aggregate, or a listing's column.
    std::uint64_t count = 0;
  };
  std::optional<Top> top;
  /// Columns of groups that the plan above does not read, and that may therefore be NULL.
  Layout unread;
};

/// Gives `columns`, which are columns of the tables. Rows keep their stored order, unless `top` has
/// one of the columns as its key: then they come in any order, and those that it does not need may
/// be left out.
[[nodiscard]] std::unique_ptr<BlockListing> MakeStarListing(
    StarQuery query, Layout columns, const TaskContext& context,
    const std::optional<GroupPruning::Top>& top = std::nullopt);

/// Makes an operator that groups any rows by their values.
using GeneralAggregate = OperatorPtr (*)(OperatorPtr input, AggregateNode node,
                                         const TaskContext& context);

/// Takes any groups and aggregates over the tables' columns, and leaves to `general` those that
/// have no digits or do not fit in memory. Requires: no grouping sets.
[[nodiscard]] OperatorPtr MakeStarAggregate(StarQuery query, AggregateNode node,
                                            GroupPruning pruning, GeneralAggregate general,
                                            const TaskContext& context);

}  // namespace orrery
