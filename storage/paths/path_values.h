#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "proto/types/column.h"
#include "storage/encoding/block_statistics.h"
#include "storage/paths/block_paths.h"

// The forms of the values at a path: the bytes of jsonb, the text that `->>` gives, and numbers.

namespace orrery {

/// What a block's numbers leave unsaid. Files hold it as it lies in memory.
struct NumberStyle {
  /// The most decimals that one of them shows.
  std::uint8_t scale = 0;
  /// Each shows that many; or each shows as few as it can.
  std::uint8_t shows_all_decimals = 1;
  std::uint8_t shows_fewest_decimals = 1;
  /// Some were strings, or some NULLs were JSON's null.
  std::uint8_t has_other_kinds = 0;

  [[nodiscard]] bool gives_text() const {
    return shows_all_decimals != 0 || shows_fewest_decimals != 0;
  }
  bool operator==(const NumberStyle&) const = default;
};

struct PathNumbers {
  /// A bigint, in units of the scale.
  Column units;
  NumberStyle style;
};

[[nodiscard]] Column TextsOfJsonb(const Column& values);

/// None unless each text is written as SQL shows a numeric, and all fit 18 digits at one scale.
[[nodiscard]] std::optional<PathNumbers> NumbersOfTexts(const Column& texts);
/// Requires: the style gives text.
[[nodiscard]] Column TextsOfNumbers(const PathNumbers& numbers);
[[nodiscard]] Column JsonbOfNumbers(const PathNumbers& numbers);

/// What is stored of a path in one block, apart from its values.
struct PathSummary {
  /// Of the text that `->>` gives.
  BlockStatistics statistics;
  /// For each row. None unless the values that are not null are all numbers, and there is one.
  std::optional<PathNumbers> numbers;

  [[nodiscard]] static PathSummary Of(const FoundPath& path, std::size_t row_count);

  /// Whether all that is ever asked of the values follows from the numbers.
  [[nodiscard]] bool NumbersSuffice(Type documents) const {
    return numbers && numbers->style.gives_text() &&
           (documents.id == TypeId::kJson || numbers->style.has_other_kinds == 0);
  }
};

}  // namespace orrery
