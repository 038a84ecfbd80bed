#include "engine/write/first_claims.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace orrery {

FirstClaims::Claims::Claims(std::vector<Type> types, MemoryBudget& memory)
    : column_count(types.size()),
      keys(std::move(types), memory, "ON CONFLICT DO NOTHING"),
      is_taken(memory, "ON CONFLICT DO NOTHING") {}

FirstClaims::FirstClaims(std::span<const std::size_t> key_sizes, const Schema& schema,
                         MemoryBudget& memory) {
  std::span<const Field> rest = schema;
  for (const std::size_t size : key_sizes) {
    std::vector<Type> types(size);
    std::ranges::transform(rest.subspan(1, size), types.begin(), &Field::type);
    claims_.emplace_back(std::move(types), memory);
    rest = rest.subspan(1 + size);
  }
}

void FirstClaims::Filter(Batch& rows) {
  if (claims_.empty()) {
    return;
  }
  std::vector<RowList> ids;
  std::vector<std::span<const std::int64_t>> is_contested;
  auto column = rows.columns.begin();
  for (Claims& claims : claims_) {
    is_contested.push_back(column++->values<std::int64_t>());
    const auto end = column + static_cast<std::ptrdiff_t>(claims.column_count);
    const Batch key{rows.row_count, {column, end}};
    ids.push_back(claims.keys.Insert(claims.keys.Pack(key)));
    claims.is_taken.GrowTo(claims.keys.size());
    column = end;
  }
  std::vector<std::uint32_t> kept;
  for (std::uint32_t row = 0; row < rows.row_count; ++row) {
    bool is_free = true;
    for (std::size_t key = 0; key < claims_.size(); ++key) {
      is_free &= is_contested[key][row] == 0 || claims_[key].is_taken[ids[key][row]] == 0;
    }
    if (!is_free) {
      continue;
    }
    kept.push_back(row);
    for (std::size_t key = 0; key < claims_.size(); ++key) {
      if (is_contested[key][row] != 0) {
        claims_[key].is_taken[ids[key][row]] = 1;
      }
    }
  }
  rows.columns.erase(rows.columns.begin(), column);
  rows = rows.Take(kept);
}

}  // namespace orrery
