#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "proto/types/column.h"

// An array has one dimension, and starts at 1. It is held as its elements' bytes end to end, which
// sort as arrays do. So joining arrays, or any of their elements, makes an array, and no bytes make
// an empty one. All integer types have the same bytes.

namespace orrery {

inline constexpr std::string_view kNullElement = "\xFE";

inline constexpr std::size_t kMaxArrayBytes = std::size_t{16} << 20;
/// Throws: kBadValue past the limit.
void CheckArraySize(Int128 bytes);

/// The row may be NULL. These throw as `CheckArraySize` does.
void AppendElement(const Column& elements, std::size_t row, std::string& array);
void AppendTextElement(std::string_view text, std::string& array);
void AppendIntegerElement(std::int64_t number, std::string& array);

/// Takes the bytes of the first element, which are an array of it alone, from the front of `array`.
/// Requires: it is not empty.
std::string_view TakeElement(std::string_view& array);
[[nodiscard]] std::size_t CountElements(std::string_view array);

/// Appends the array's values to `elements`, which has their type.
void UnpackElements(std::string_view array, Column& elements);
/// The same for up to `most` values, which it takes from the front of `array`. Returns how many.
std::size_t TakeElements(std::string_view& array, std::size_t most, Column& elements);

/// Gives `visit` the elements of all the arrays, a few thousand at a time, and the row of each.
void VisitElements(const Column& arrays,
                   const std::function<void(const Column&, std::span<const std::uint32_t>)>& visit);

/// The elements of a column of arrays, end to end. A NULL array has none.
struct FlatArrays {
  Column elements;
  /// One more than there are arrays: array `i` runs from `starts[i]` to `starts[i + 1]`.
  std::vector<std::uint32_t> starts{0};
};
[[nodiscard]] FlatArrays Flatten(const Column& arrays);
/// No array is NULL.
[[nodiscard]] Column Nest(const FlatArrays& flat);

/// The arrays with their elements put through `map`, from a column to a column of as many rows, a
/// part at a time.
[[nodiscard]] Column MapElements(const Column& arrays,
                                 const std::function<Column(const Column&)>& map);

}  // namespace orrery
