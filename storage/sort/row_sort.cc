#include "storage/sort/row_sort.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <string_view>
#include <utility>

#include "storage/encoding/stream_kernels.h"
#include "storage/rows/row_comparison.h"
#include "storage/rows/stored_rows.h"

namespace orrery {
namespace {

std::vector<SortColumn> Ascending(std::size_t column_count) {
  std::vector<SortColumn> keys(column_count);
  for (std::size_t position = 0; position < column_count; ++position) {
    keys[position].position = position;
  }
  return keys;
}

/// For each row, how many distinct values are below its own.
std::vector<std::uint32_t> RanksOf(const Column& column, const TaskContext& context) {
  const RowList rows = SortedRowsUncounted({column.size(), {column}}, Ascending(1), context);
  std::vector<std::uint32_t> ranks(rows.size());
  for (std::size_t index = 1; index < rows.size(); ++index) {
    ranks[rows[index]] =
        ranks[rows[index - 1]] +
        (CompareValues(column, rows[index - 1], column, rows[index], {}) != 0 ? 1 : 0);
  }
  return ranks;
}

/// Small numbers that order as the values of the codes do.
Column RanksOfCodes(const Column& column, const KeyStore& key_space, const TaskContext& context) {
  const auto codes = column.values<std::int64_t>();
  std::vector<Code> distinct;
  std::vector<std::uint32_t> places(codes.size());
  const auto number_distinct = [&](auto& place_after) {
    for (std::size_t row = 0; row < codes.size(); ++row) {
      std::uint32_t& after = place_after[codes[row]];
      if (after == 0) {
        distinct.push_back(codes[row]);
        after = distinct.size();
      }
      places[row] = after - 1;
    }
  };
  if (const std::size_t limit = key_space.draft_size(); limit <= codes.size() * 2) {
    std::vector<std::uint32_t> array(limit);
    number_distinct(array);
  } else {
    absl::flat_hash_map<std::int64_t, std::uint32_t> map;
    number_distinct(map);
  }
  const std::vector<std::uint32_t> ranks = RanksOf(key_space.Decode(distinct, 0), context);
  Column ranked = Column::Uninitialized(kBigIntType, codes.size());
  std::ranges::transform(places, ranked.mutable_values<std::int64_t>().begin(),
                         [&](std::uint32_t place) { return ranks[place]; });
  return ranked;
}

template <typename T>
void Scatter(std::span<const T> values, const std::uint32_t* places, T* out) {
  constexpr std::size_t kPrefetchRows = 24;
  for (std::size_t row = 0; row < values.size(); ++row) {
    __builtin_prefetch(out + places[std::min(row + kPrefetchRows, values.size() - 1)], 1);
    out[places[row]] = values[row];
  }
}

/// Joins the parts, with each row at its place. Unlike gathering, this needs no joined copy first,
/// and rows of one key fill a cache line while it is still in the cache.
Column Scatter(std::span<const Column> parts, std::span<const std::uint32_t> places) {
  Column whole = Column::Uninitialized(parts.front().type(), places.size());
  for (const Column& part : parts) {
    VisitPhysical(whole.type(), [&]<typename T>() {
      Scatter(part.values<T>(), places.data(), whole.mutable_values<T>().data());
    });
    if (part.may_have_nulls()) {
      Scatter(part.nulls(), places.data(), whole.mutable_nulls().data());
    }
    if (whole.type().holds_views()) {
      whole.ShareTextOf(part);
    }
    places = places.subspan(part.size());
  }
  return whole;
}

std::vector<std::uint32_t> Inverse(const std::vector<std::uint32_t>& order) {
  std::vector<std::uint32_t> places(order.size());
  for (std::uint32_t place = 0; place < order.size(); ++place) {
    places[order[place]] = place;
  }
  return places;
}

/// Columns that order the rows as the key does.
Batch ComparedColumns(std::span<const SortKeyColumn> key, const TaskContext& context) {
  Batch values{key.front().column.size(), std::vector<Column>(key.size())};
  context.ParallelFor(key.size(), [&](std::size_t part, std::size_t) {
    const auto& [column, key_space] = key[part];
    values.columns[part] = key_space != nullptr && IsCoded(column)
                               ? RanksOfCodes(column, *key_space, context)
                               : column;
  });
  return values;
}

/// Counting needs no comparisons, if all that is left to sort by is one integer of a small range.
std::optional<std::vector<std::uint32_t>> PlacesByCounting(std::span<const Column> key) {
  if (key[0].empty() || !IsPlainIntegers(key[0])) {
    return std::nullopt;
  }
  const auto values = key[0].values<std::int64_t>();
  const IntegerSurvey survey = Survey(values);
  const std::uint64_t range = static_cast<std::uint64_t>(survey.max) - survey.min;
  if (range > values.size() || !IsSorted(key.subspan(1))) {
    return std::nullopt;
  }
  std::vector<std::uint32_t> next(range + 1);
  for (const std::int64_t value : values) {
    ++next[value - survey.min];
  }
  std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
  std::vector<std::uint32_t> places(values.size());
  std::ranges::transform(values, places.begin(),
                         [&](std::int64_t value) { return next[value - survey.min]++; });
  return places;
}

/// Where each row belongs.
std::vector<std::uint32_t> SortedPlaces(std::span<const SortKeyColumn> key,
                                        const TaskContext& context) {
  const Batch compared = ComparedColumns(key, context);
  auto places = PlacesByCounting(compared.columns);
  return places ? std::move(*places)
                : Inverse(SortedRowsUncounted(compared, Ascending(key.size()), context));
}

}  // namespace

std::vector<std::uint32_t> SortedOrder(std::span<const SortKeyColumn> key,
                                       const TaskContext& context) {
  return SortedRowsUncounted(ComparedColumns(key, context), Ascending(key.size()), context);
}

Batch SortRows(const TableLayout& layout, std::span<const std::size_t> order,
               std::vector<Batch> pieces, const TaskContext& context) {
  std::vector<SortKeyColumn> key(order.size());
  context.ParallelFor(order.size(), [&](std::size_t part, std::size_t) {
    key[part] = {ExtractColumn(layout, order[part], pieces), layout.key_stores[order[part]].get()};
  });
  const std::vector<std::uint32_t> places = SortedPlaces(key, context);
  Batch sorted{places.size(), std::vector<Column>(pieces.front().columns.size())};
  context.ParallelFor(sorted.columns.size(), [&](std::size_t column, std::size_t) {
    const std::size_t part = std::ranges::find(order, column) - order.begin();
    sorted.columns[column] =
        Scatter(part < order.size() ? std::vector{std::exchange(key[part].column, {})}
                                    : ExtractParts(layout, column, pieces),
                places);
  });
  return sorted;
}

}  // namespace orrery
