#include "storage/order/first_order.h"

#include <algorithm>
#include <vector>

#include "proto/types/error.h"
#include "runtime/budgeted_array.h"
#include "storage/order/hierarchy.h"
#include "storage/order/referrers.h"
#include "storage/rows/stored_rows.h"

namespace orrery {
namespace {

Column ReadFromPieces(std::span<const Batch> pieces, std::size_t column,
                      std::span<const std::uint32_t> rows) {
  std::vector<Column> parts;
  std::size_t first = 0;
  for (const Batch& piece : pieces) {
    std::vector<std::uint32_t> own(rows.begin(),
                                   std::ranges::lower_bound(rows, first + piece.row_count));
    for (std::uint32_t& row : own) {
      row -= first;
    }
    parts.push_back(piece.columns[column].Take(own));
    rows = rows.subspan(own.size());
    first += piece.row_count;
  }
  return Concatenate(parts);
}

/// The columns of stored rows that hold codes of `store`, the rows' own ordinals first.
std::vector<std::size_t> ColumnsCodedIn(const TableLayout& layout, const KeyStore& store) {
  std::vector<std::size_t> columns;
  if (layout.keys.get() == &store) {
    columns.push_back(layout.column_count());
  }
  for (std::size_t column = 0; column < layout.column_count(); ++column) {
    if (layout.key_stores[column].get() == &store) {
      columns.push_back(column);
    }
  }
  return columns;
}

/// Gives each key its code where the rows in `order` first use it.
bool TryRenumber(const TableLayout& layout, KeyStore& store, std::span<Batch> pieces,
                 std::span<const std::uint32_t> order, std::size_t lease_count,
                 MemoryBudget& memory) {
  const std::vector<std::size_t> columns = ColumnsCodedIn(layout, store);
  // Another writer may be adding keys, but not to these rows.
  const Code size = store.draft_size();
  BudgetedArray<Code> codes(memory, kOrderingPurpose, order.size());
  BudgetedArray<Code> new_codes(memory, kOrderingPurpose, size);
  BudgetedArray<Code> old_codes(memory, kOrderingPurpose, size);
  Code count = 0;
  for (const std::size_t column : columns) {
    Code* end = codes.data();
    for (const Batch& piece : pieces) {
      end = std::ranges::copy(piece.columns[column].values<std::int64_t>(), end).out;
    }
    for (const std::uint32_t row : order) {
      if (const Code code = codes[row]; code != 0 && new_codes[code] == 0) {
        old_codes[count] = code;
        new_codes[code] = ++count;
      }
    }
  }
  if (!store.TryRenumberDraft(old_codes.span().first(count), lease_count)) {
    return false;
  }
  for (Batch& piece : pieces) {
    for (const std::size_t column : columns) {
      for (std::int64_t& code : piece.columns[column].mutable_values<std::int64_t>()) {
        code = new_codes[code];
      }
    }
  }
  return true;
}

void OrderByHierarchy(const RowsToOrder& rows, std::span<Batch> pieces, std::size_t lease_count,
                      const DatabaseState& state, const TaskContext& context) {
  const TableLayout& layout = rows.layout;
  const std::optional<Hierarchy> hierarchy = Hierarchy::Find(rows, state, context);
  if (!hierarchy || !hierarchy->is_scattered()) {
    return;
  }
  const std::vector<std::uint32_t> order = hierarchy->SortRows();
  if (!TryRenumber(layout, *layout.keys, pieces, order, lease_count, context.memory)) {
    return;
  }
  // So that a scan of the dimension still reads its texts from front to back.
  std::vector<std::shared_ptr<KeyStore>> dictionaries = layout.OwnKeyStores();
  std::erase(dictionaries, layout.keys);
  context.ParallelFor(dictionaries.size(), [&](std::size_t index, std::size_t) {
    TryRenumber(layout, *dictionaries[index], pieces, order, 1, context.memory);
  });
}

}  // namespace

void OrderFirstRows(const TableLayout& layout, std::span<Batch> pieces, std::size_t lease_count,
                    const DatabaseState& state, const TaskContext& context) {
  RowsToOrder rows{layout, 0, [&](std::size_t column, std::span<const std::uint32_t> some) {
                     return ReadFromPieces(pieces, column, some);
                   }};
  for (const Batch& piece : pieces) {
    rows.row_count += piece.row_count;
  }
  try {
    if (rows.row_count >= kFewestOrderedRows && rows.row_count < Column::kNoRow &&
        OrderNeededByReferrers(state, layout.definition.id, context) == OrderNeeded::kAny) {
      OrderByHierarchy(rows, pieces, lease_count, state, context);
    }
  } catch (const Error& error) {
    // Each key space has been renumbered together with its columns, or not at all.
    if (error.code() != ErrorCode::kResourceExhausted) {
      throw;
    }
  }
}

}  // namespace orrery
