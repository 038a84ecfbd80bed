#include "runtime/row_places.h"

#include <string_view>
#include <type_traits>

#include "proto/types/ordering.h"

namespace orrery {
namespace {

/// `sign` is negative for a sorted row that comes before the row, and zero for a tie.
/// Requires: `place` is not empty.
template <typename Sign>
RowPlace SearchWithin(RowPlace place, const Sign& sign) {
  std::uint32_t first = place.first;
  for (std::uint32_t count = place.end - first; count > 1; count -= count / 2) {
    first += sign(first + count / 2 - 1) < 0 ? count / 2 : 0;
  }
  int found = sign(first);
  if (found < 0) {
    found = ++first < place.end ? sign(first) : 1;
  }
  if (found > 0) {
    return {first, first};
  }
  return {first, static_cast<std::uint32_t>(FirstNot(
                     first + 1, place.end, [&](std::size_t other) { return sign(other) == 0; }))};
}

/// Narrows the places of the rows that tie so far by one more key.
template <typename T>
void NarrowPlaces(const Column& sorted, const Column& column, SortOrder order, const RowList& tied,
                  std::span<RowPlace> places) {
  const T* bounds = sorted.values<T>().data();
  const T* values = column.values<T>().data();
  const int direction = order.descending ? -1 : 1;
  const bool has_synonyms = column.type().has_synonyms();
  RowPlace last_searched;
  std::uint32_t last_row = 0;
  for (const std::uint32_t row : tied) {
    RowPlace& place = places[row];
    const T value = values[row];
    if (has_synonyms || column.IsNull(row) || sorted.IsNull(place.first) ||
        sorted.IsNull(place.end - 1)) [[unlikely]] {
      place = SearchWithin(place, [&](std::size_t bound) {
        return CompareValues(sorted, bound, column, row, order);
      });
      continue;
    }
    if constexpr (std::is_same_v<T, std::string_view>) {
      if (place == last_searched && value.data() == values[last_row].data() &&
          value.size() == values[last_row].size()) {
        place = places[last_row];
        continue;
      }
      last_searched = place;
      last_row = row;
    }
    place = SearchWithin(
        place, [&](std::size_t bound) { return Compare(bounds[bound], value) * direction; });
  }
}

}  // namespace

std::vector<RowPlace> PlacesAmong(const Batch& sorted, const Batch& rows,
                                  std::span<const SortColumn> keys) {
  std::vector<RowPlace> places(rows.row_count, {0, static_cast<std::uint32_t>(sorted.row_count)});
  RowList tied = RowRange(0, sorted.row_count > 0 ? rows.row_count : 0);
  for (std::size_t key = 0; key < keys.size() && !tied.empty(); ++key) {
    const Column& column = rows.columns[keys[key].position];
    VisitPhysical(column.type(), [&]<typename T>() {
      NarrowPlaces<T>(sorted.columns[keys[key].position], column, keys[key].order, tied, places);
    });
    std::erase_if(tied, [&](std::uint32_t row) { return places[row].first == places[row].end; });
  }
  return places;
}

}  // namespace orrery
