#include "storage/order/restored_order.h"

#include <algorithm>
#include <optional>

#include "proto/types/error.h"
#include "storage/order/hierarchy.h"
#include "storage/order/referrers.h"

namespace orrery {
namespace {

/// A rewrite holds the old and the new, and the new may be growing.
bool HasRoomForACopy(const DimensionRows& rows) {
  std::size_t bytes = rows.memory_bytes();
  for (const auto& keys : rows.layout()->OwnKeyStores()) {
    constexpr std::size_t kBytesOfAKey = 32;
    bytes += 2 * std::max(keys->memory_bytes(), keys->size() * kBytesOfAKey);
  }
  return bytes <= rows.layout()->keys->memory().free_bytes() / 2;
}

std::vector<std::uint32_t> OrderByKey(const KeyStore& keys, std::span<const Code> ordinals,
                                      const TaskContext& context) {
  const std::size_t parts = keys.types().size();
  MemoryReservation reservation(context.memory, kOrderingPurpose);
  reservation.Resize(ordinals.size() * (SortBytesPerRow(parts) + parts * sizeof(Int128)));
  std::vector<SortKeyColumn> key(parts);
  for (std::size_t part = 0; part < parts; ++part) {
    key[part].column = keys.Decode(ordinals, part);
  }
  return SortedOrder(key, context);
}

std::vector<std::uint32_t> OrderOfRows(const DatabaseState& state, const DimensionRows& rows,
                                       Reordering reordering, const TaskContext& context) {
  const TableLayout& layout = *rows.layout();
  const OrderNeeded needed = OrderNeededByReferrers(state, layout.definition.id, context);
  if (needed == OrderNeeded::kUnchanged) {
    return {};
  }
  const std::vector<std::uint32_t> present = rows.PresentRows();
  const RowsToOrder to_order = RowsToOrder::Of(rows, present);
  std::vector<std::uint32_t> order;
  if (needed == OrderNeeded::kByKey) {
    order = OrderByKey(*layout.keys, present, context);
  } else if (const std::optional<Hierarchy> hierarchy = Hierarchy::Find(to_order, state, context);
             hierarchy && (hierarchy->is_scattered() || reordering == Reordering::kAlways)) {
    order = hierarchy->SortRows();
  }
  if (std::ranges::is_sorted(order)) {
    return {};
  }
  for (std::uint32_t& row : order) {
    row = present[row];
  }
  return order;
}

}  // namespace

std::vector<std::uint32_t> RestoredOrder(const DatabaseState& state, const StoredTable& table,
                                         Reordering reordering, const TaskContext& context) {
  if (table.definition().kind != TableKind::kDimension || table.row_count() < kFewestOrderedRows ||
      !HasRoomForACopy(table.dimension())) {
    return {};
  }
  try {
    return OrderOfRows(state, table.dimension(), reordering, context);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kResourceExhausted) {
      throw;
    }
    return {};
  }
}

}  // namespace orrery
