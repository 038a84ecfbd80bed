#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "engine/scan/rows/piece.h"

namespace orrery::scan {

class Frame;
class Star;

/// Finds, for each row of a frame, the number of its row in one joined table, or 0.
///
/// Thread safety: safe for different workers.
class Resolver {
 public:
  virtual ~Resolver() = default;

  virtual void Resolve(Frame& frame, std::span<std::uint32_t> rows) = 0;

  /// What a block of the table that holds the key can reach, if its statistics tell.
  [[nodiscard]] virtual std::optional<Reach> ReachOf(const Piece& /*block*/) const {
    return std::nullopt;
  }

  /// The column of that table whose codes are the row numbers, if there is one.
  [[nodiscard]] virtual std::optional<std::size_t> ordinal_column() const { return std::nullopt; }
};

/// `star` needs to hold the tables up to `table` only.
[[nodiscard]] std::unique_ptr<Resolver> MakeResolver(const Star& star, std::size_t table);

}  // namespace orrery::scan
