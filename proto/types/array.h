#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "proto/types/column.h"

// An array has one dimension, and starts at 1. It is held as its elements' bytes end to end, which
// sort as arrays do. So joining arrays, or any of their elements, makes an array, and no bytes make
// an empty one. All integer types have the same bytes.

namespace orrery {

inline constexpr std::string_view kNullElement = "\xFE";

/// The row may be NULL.
void AppendElement(const Column& elements, std::size_t row, std::string& array);

/// Takes the bytes of the first element, which are an array of it alone, from the front of `array`.
/// Requires: it is not empty.
std::string_view TakeElement(std::string_view& array);
[[nodiscard]] std::size_t CountElements(std::string_view array);

/// Appends the array's values to `elements`, which has their type.
void UnpackElements(std::string_view array, Column& elements);

/// The elements of a column of arrays, end to end. A NULL array has none.
struct FlatArrays {
  Column elements;
  /// One more than there are arrays: array `i` runs from `starts[i]` to `starts[i + 1]`.
  std::vector<std::uint32_t> starts{0};
};
[[nodiscard]] FlatArrays Flatten(const Column& arrays);
/// No array is NULL.
[[nodiscard]] Column Nest(const FlatArrays& flat);

/// The arrays with `map`, from a column to a column of as many rows, applied to their elements.
template <typename Map>
[[nodiscard]] Column MapElements(const Column& arrays, Map map) {
  FlatArrays flat = Flatten(arrays);
  flat.elements = map(flat.elements);
  Column mapped = Nest(flat);
  mapped.AddNullsOf(arrays);
  return mapped;
}

}  // namespace orrery
