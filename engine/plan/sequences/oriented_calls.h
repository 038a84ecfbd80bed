#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/logical/logical_plan.h"

namespace orrery::planning {

/// A window call, as it is seen by one pass through each partition.
struct OrientedCall {
  enum class Kind : std::uint8_t {
    kEarlierRow,
    kLaterRow,
    kFirstRow,
    kCurrentRow,
    kFinalRow,
    kRunning,
    kMoving,
    kTotal,
    kRowNumber,
    kRank,
    kDenseRank,
    kPercentRank,
    kCumulativeShare,
    kTile,
    kSession,
  };

  Kind kind{};
  ColumnId id{};
  Aggregate function;
  /// To an earlier or later row, or to the last row of a moving frame.
  std::size_t distance = 0;
  /// The keys in which peers are equal. 0 for a frame that ends at the row itself.
  std::size_t peer_keys = 0;
  /// The rows of a moving frame. 0 if it starts at the first.
  std::size_t length = 0;
  /// The row at `distance` is a later one, so the pass must hold rows back.
  bool is_delayed = false;
  /// It numbers the rows from the end of the pass.
  bool is_mirrored = false;
  /// Drops rows for this call and all after it. May be null.
  ExpressionPtr filter;
};

struct FilteredWindow : WindowNode {
  /// Of its input. May be null.
  ExpressionPtr filter;
};

struct OrientedCalls {
  /// Of the pass. It may be the reverse of the windows' own, so that a `lead` becomes a `lag`.
  std::vector<SortKey> order;
  /// Each reads only those before it.
  std::vector<OrientedCall> calls;
};

/// The cheaper of the two directions in which one pass can compute all the windows, if there is
/// one. Each window is the input of the next. `stored_order` serves if none has an order, and may
/// be empty.
[[nodiscard]] std::optional<OrientedCalls> OrientWindows(std::span<const FilteredWindow> windows,
                                                         const std::vector<SortKey>& stored_order);

}  // namespace orrery::planning
