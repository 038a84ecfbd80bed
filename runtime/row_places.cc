#include "runtime/row_places.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <string_view>
#include <type_traits>

#include "proto/types/ordering.h"
#include "runtime/sort_words.h"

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

/// What all its values begin with, if they are text.
std::string_view SharedPrefix(const Column& sorted) {
  std::size_t first = 0;
  std::size_t end = sorted.type().holds_views() ? sorted.size() : 0;
  while (first < end && (sorted.IsNull(first) || sorted.IsNull(end - 1))) {
    sorted.IsNull(first) ? ++first : --end;
  }
  if (first == end) {
    return {};
  }
  const auto texts = sorted.values<std::string_view>();
  return {texts[first].begin(), std::ranges::mismatch(texts[first], texts[end - 1]).in1};
}

/// Places rows by the coarse words of their first key. Returns those that need a closer look at it.
RowList PlaceByWords(const Column& sorted, const Column& column, SortOrder order,
                     std::span<RowPlace> places) {
  constexpr std::size_t kRowsAtOnce = 512;
  const std::string_view prefix = SharedPrefix(sorted);
  const std::vector<std::uint64_t> words = CoarseWords(column, order, prefix);
  std::vector<std::uint64_t> bounds = CoarseWords(sorted, order, prefix);
  const auto bound_count = static_cast<std::uint32_t>(bounds.size());
  // For a row whose word is below each bound's, and for one with the same word.
  struct Outcome {
    std::uint32_t end;
    bool is_unsure;
  };
  std::vector<Outcome> outcomes(2 * (bound_count + 1), {bound_count, false});
  for (std::uint32_t bound = bound_count, end = bound_count; bound-- > 0;) {
    end = bounds[end - 1] == bounds[bound] ? end : bound + 1;
    outcomes[2 * bound] = {bound, false};
    outcomes[2 * bound + 1] = {end, !IsWholeValue(bounds[bound], sorted.type(), order)};
  }
  bounds.resize(std::bit_ceil(bound_count + 1), std::numeric_limits<std::uint64_t>::max());
  RowList unsure(words.size());
  std::size_t unsure_count = 0;
  for (std::size_t begin = 0; begin < words.size(); begin += kRowsAtOnce) {
    const std::size_t end = std::min(words.size(), begin + kRowsAtOnce);
    // Many searches find each bit of their places together, so that none waits for its own loads.
    for (std::size_t step = bounds.size() / 2; step > 0; step /= 2) {
      for (std::size_t row = begin; row < end; ++row) {
        const std::size_t bits = 2 * places[row].first;
        places[row].first = bits + (bounds[(bits + 1) * step - 1] < words[row] ? 1 : 0);
      }
    }
    for (std::size_t row = begin; row < end; ++row) {
      const std::size_t first = places[row].first;
      const Outcome outcome = outcomes[2 * first + (bounds[first] == words[row] ? 1 : 0)];
      places[row].end = outcome.end;
      unsure[unsure_count] = row;
      unsure_count += outcome.is_unsure ? 1 : 0;
    }
  }
  unsure.resize(unsure_count);
  return unsure;
}

}  // namespace

std::vector<RowPlace> PlacesAmong(const Batch& sorted, const Batch& rows,
                                  std::span<const SortColumn> keys) {
  std::vector<RowPlace> places(rows.row_count, {0, static_cast<std::uint32_t>(sorted.row_count)});
  RowList tied = RowRange(0, sorted.row_count > 0 ? rows.row_count : 0);
  for (std::size_t key = 0; key < keys.size() && !tied.empty(); ++key) {
    const Column& bounds = sorted.columns[keys[key].position];
    const Column& column = rows.columns[keys[key].position];
    const SortOrder order = keys[key].order;
    const auto narrow = [&](const RowList& open) {
      VisitPhysical(column.type(),
                    [&]<typename T>() { NarrowPlaces<T>(bounds, column, order, open, places); });
    };
    if (key == 0 && !column.type().has_synonyms()) {
      narrow(PlaceByWords(bounds, column, order, places));
    } else {
      narrow(tied);
    }
    if (key + 1 < keys.size()) {
      std::erase_if(tied, [&](std::uint32_t row) { return places[row].first == places[row].end; });
    }
  }
  return places;
}

}  // namespace orrery
