#include "storage/order/referrers.h"

#include <algorithm>
#include <array>
#include <vector>

#include "storage/sort/row_sort.h"

namespace orrery {
namespace {

/// The bounds of a column's blocks. Rows `2 * block` and `2 * block + 1` belong together.
struct BlockBounds {
  Column values;
  Column ordinals{kBigIntType};
};

BlockBounds BoundsOf(const StoredTable& table, std::size_t column) {
  const Type type = table.layout()->type(column);
  BlockBounds bounds{Column(type)};
  for (const SegmentPtr& segment : table.stored_segments()) {
    for (std::size_t block = 0; block < segment->block_count(); ++block) {
      const BlockStatistics& statistics = segment->statistics(block, column);
      if (statistics.all_null()) {
        continue;
      }
      bounds.ordinals.Append<std::int64_t>(statistics.min_code);
      bounds.ordinals.Append<std::int64_t>(statistics.max_code);
      if (!table.definition().columns[column].hidden) {
        bounds.values.AppendValue(statistics.Min(type));
        bounds.values.AppendValue(statistics.Max(type));
      }
    }
  }
  return bounds;
}

/// Whether a block overlaps few others. Where values are scattered, every least bound lies below
/// every greatest, so that half of all bounds lie within a block's.
bool AreNarrow(const Column& bounds, const TaskContext& context) {
  constexpr std::size_t kFewestBlocks = 8;
  const std::size_t block_count = bounds.size() / 2;
  if (block_count < kFewestBlocks) {
    return false;
  }
  const std::vector<std::uint32_t> order = SortedOrder(std::array{SortKeyColumn{bounds}}, context);
  std::size_t covered = 0;
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    covered += order[rank] % 2 == 1 ? rank : -rank;
  }
  return covered <= block_count * block_count / 4;
}

bool IsDeclaredInOrderOf(const TableLayout& referrer, const ForeignKey& key) {
  const TableDefinition& definition = referrer.definition;
  // A dimension's rows tend to arrive in the order of their key.
  const std::vector<std::size_t> order = definition.is_resident()
                                             ? std::vector{definition.primary_key.front()}
                                             : referrer.StoredOrder();
  return std::ranges::find_first_of(order, key.columns) != order.end();
}

}  // namespace

OrderNeeded OrderNeededByReferrers(const DatabaseState& state, TableId dimension,
                                   const TaskContext& context) {
  bool has_referrers = false;
  bool is_declared = false;
  bool needs_key_order = false;
  for (const TableId id : state.catalog().ReferrersOf(dimension)) {
    const StoredTable& referrer = state.table(id);
    for (const ForeignKey& key : referrer.definition().foreign_keys) {
      if (id == dimension || key.target != dimension || !key.ordinal_column) {
        continue;
      }
      const BlockBounds bounds = BoundsOf(referrer, *key.ordinal_column);
      if (AreNarrow(bounds.ordinals, context)) {
        return OrderNeeded::kUnchanged;
      }
      has_referrers = true;
      is_declared |= IsDeclaredInOrderOf(*referrer.layout(), key);
      needs_key_order |= AreNarrow(bounds.values, context);
    }
  }
  if (needs_key_order) {
    return OrderNeeded::kByKey;
  }
  return has_referrers && !is_declared ? OrderNeeded::kAny : OrderNeeded::kUnchanged;
}

}  // namespace orrery
