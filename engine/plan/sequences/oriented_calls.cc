#include "engine/plan/sequences/oriented_calls.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <map>
#include <string_view>
#include <utility>

#include "engine/expression/folding.h"
#include "engine/logical/column_set.h"
#include "engine/operators/group_table.h"

namespace orrery::planning {
namespace {

using CallKind = OrientedCall::Kind;
using FrameEdge = WindowFrame::Edge;

/// Each row moves so many values along.
constexpr std::int64_t kMaxDistance = 16;
/// Each row aggregates its whole frame. From about a dozen rows on, the sort is quicker.
constexpr std::int64_t kMaxFrameRows = 10;

std::vector<SortKey> Reversed(std::vector<SortKey> keys) {
  for (SortKey& key : keys) {
    key.order = {!key.order.descending, !key.order.nulls_first};
  }
  return keys;
}

bool Begins(std::span<const SortKey> keys, std::span<const SortKey> all) {
  return std::ranges::equal(keys, all.first(keys.size()), [](const SortKey& a, const SortKey& b) {
    return a.id == b.id && a.order.descending == b.order.descending &&
           a.order.nulls_first == b.order.nulls_first;
  });
}

/// One end of a frame, in the direction of the pass.
enum class Reaches : std::uint8_t { kBound, kOutwards, kCurrent, kInwards };

Reaches ReachOf(FrameEdge edge, FrameEdge outwards, bool has_only_peers) {
  if (edge == FrameEdge::kUnbounded || (edge == FrameEdge::kCurrent && has_only_peers)) {
    return Reaches::kBound;
  }
  if (edge == FrameEdge::kCurrent) {
    return Reaches::kCurrent;
  }
  return edge == outwards ? Reaches::kOutwards : Reaches::kInwards;
}

std::optional<CallKind> KindOfFramed(const WindowCall& call, bool is_mirrored, bool has_order) {
  const WindowFrame& frame = call.frame;
  const bool has_only_peers = !has_order && frame.unit != WindowFrame::Unit::kRows;
  Reaches start = ReachOf(frame.start, FrameEdge::kPreceding, has_only_peers);
  Reaches end = ReachOf(frame.end, FrameEdge::kFollowing, has_only_peers);
  if (is_mirrored) {
    std::swap(start, end);
  }
  if (frame.exclusion != WindowFrame::Exclusion::kNone || start == Reaches::kInwards ||
      end == Reaches::kInwards) {
    return std::nullopt;
  }
  const bool ends_at_bound = end == Reaches::kBound;
  const bool has_plain_end = ends_at_bound || end == Reaches::kCurrent;
  const Aggregate& function = call.function;
  if (function.name == (is_mirrored ? "last_value" : "first_value") && start == Reaches::kBound) {
    return CallKind::kFirstRow;
  }
  if (function.name == (is_mirrored ? "first_value" : "last_value") && has_plain_end) {
    return ends_at_bound ? CallKind::kFinalRow : CallKind::kCurrentRow;
  }
  if (!function.Is(AggregateKind::kWindowOnly) && !KeepsItsRows(function) &&
      start == Reaches::kBound && has_plain_end) {
    return ends_at_bound ? CallKind::kTotal : CallKind::kRunning;
  }
  return std::nullopt;
}

/// None unless it is a constant from `least` to `most`.
std::optional<std::int64_t> ConstantWithin(const ExpressionPtr& value, std::int64_t least,
                                           std::int64_t most) {
  if (!IsConstant(value) || IsNullConstant(value) || !value->type.is_integer()) {
    return std::nullopt;
  }
  const auto number = value->constant.As<std::int64_t>();
  return number >= least && number <= most ? std::optional(number) : std::nullopt;
}

/// How many rows after the current one an edge lies. None if it is unbounded or far.
std::optional<std::int64_t> RowsToEdge(FrameEdge edge, const ExpressionPtr& offset) {
  if (edge == FrameEdge::kUnbounded || edge == FrameEdge::kCurrent) {
    return edge == FrameEdge::kCurrent ? std::optional(0) : std::nullopt;
  }
  const std::optional<std::int64_t> rows = ConstantWithin(offset, 0, kMaxDistance + kMaxFrameRows);
  return rows && edge == FrameEdge::kPreceding ? -*rows : rows;
}

std::optional<OrientedCall> OrientMoving(const WindowCall& call, bool is_mirrored) {
  const WindowFrame& frame = call.frame;
  const Aggregate& function = call.function;
  const bool keeps_text = !function.arguments.empty() && !function.Is(AggregateKind::kCount) &&
                          function.arguments[0]->type.holds_views();
  if (frame.unit != WindowFrame::Unit::kRows || frame.exclusion != WindowFrame::Exclusion::kNone ||
      function.Is(AggregateKind::kWindowOnly) || KeepsItsRows(function) ||
      function.arguments.size() > 1 || keeps_text) {
    return std::nullopt;
  }
  std::optional<std::int64_t> first = RowsToEdge(frame.start, frame.start_offset);
  std::optional<std::int64_t> last = RowsToEdge(frame.end, frame.end_offset);
  if (is_mirrored) {
    std::swap(first, last);
  }
  const std::int64_t forwards = is_mirrored ? -1 : 1;
  const std::int64_t length = first && last ? (*last - *first) * forwards + 1 : 0;
  const bool starts_at_bound = (is_mirrored ? frame.end : frame.start) == FrameEdge::kUnbounded;
  if (!last || std::abs(*last) > kMaxDistance ||
      !(starts_at_bound || (length >= 1 && length <= kMaxFrameRows))) {
    return std::nullopt;
  }
  return OrientedCall{.kind = CallKind::kMoving,
                      .id = call.id,
                      .function = function,
                      .distance = static_cast<std::size_t>(std::abs(*last)),
                      .length = static_cast<std::size_t>(length),
                      .is_delayed = *last * forwards > 0};
}

std::optional<OrientedCall> Orient(const WindowCall& call, std::size_t key_count,
                                   bool is_mirrored) {
  static const std::map<std::string_view, CallKind> kNumberings = {
      {"row_number", CallKind::kRowNumber},
      {"rank", CallKind::kRank},
      {"dense_rank", CallKind::kDenseRank},
      {"percent_rank", CallKind::kPercentRank},
      {"cume_dist", CallKind::kCumulativeShare},
      {"session_number", CallKind::kSession},
      {"ntile", CallKind::kTile}};
  const Aggregate& function = call.function;
  OrientedCall oriented{.id = call.id, .function = function, .peer_keys = key_count};
  if (function.name == "lag" || function.name == "lead") {
    const auto rows = ConstantWithin(function.arguments[1], -kMaxDistance, kMaxDistance);
    if (!rows) {
      return std::nullopt;
    }
    oriented.is_delayed = *rows != 0 && ((function.name == "lag") != is_mirrored) != (*rows > 0);
    oriented.kind = oriented.is_delayed ? CallKind::kLaterRow : CallKind::kEarlierRow;
    oriented.distance = std::abs(*rows);
    return oriented;
  }
  if (const auto found = kNumberings.find(function.name); found != kNumberings.end()) {
    oriented.kind = found->second;
    oriented.is_mirrored = is_mirrored;
    // A count of the rows turns the others round. These two would need one of their own values.
    const bool counts_values =
        oriented.kind == CallKind::kDenseRank || oriented.kind == CallKind::kSession;
    const bool has_odd_tiles =
        oriented.kind == CallKind::kTile &&
        !ConstantWithin(function.arguments[0], 1, std::numeric_limits<std::int32_t>::max());
    return key_count == 0 || (is_mirrored && counts_values) || has_odd_tiles
               ? std::nullopt
               : std::optional(oriented);
  }
  const std::optional<CallKind> kind = KindOfFramed(call, is_mirrored, key_count > 0);
  if (!kind) {
    return key_count > 0 ? OrientMoving(call, is_mirrored) : std::nullopt;
  }
  oriented.kind = *kind;
  oriented.peer_keys = call.frame.unit == WindowFrame::Unit::kRows ? 0 : key_count;
  return oriented;
}

bool IsPreviewed(const OrientedCall& call) {
  using enum OrientedCall::Kind;
  return call.is_mirrored || call.kind == kFinalRow || call.kind == kTotal || call.kind == kTile ||
         call.kind == kPercentRank || call.kind == kCumulativeShare;
}

std::optional<OrientedCalls> OrientAll(std::span<const FilteredWindow> windows,
                                       std::vector<SortKey> order) {
  OrientedCalls all{std::move(order)};
  ColumnSet computed;
  ColumnSet delayed;
  bool is_filtered = false;
  for (const FilteredWindow& window : windows) {
    // A filter drops rows as they arrive, so none may be held back before it, or previewed after
    // it.
    if (window.filter &&
        (window.calls.empty() || std::ranges::any_of(all.calls, &OrientedCall::is_delayed))) {
      return std::nullopt;
    }
    ExpressionPtr filter = window.filter;
    is_filtered |= filter != nullptr;
    const bool is_mirrored = !Begins(window.order, all.order);
    if (is_mirrored && !Begins(Reversed(window.order), all.order)) {
      return std::nullopt;
    }
    for (const WindowCall& call : window.calls) {
      std::optional<OrientedCall> oriented = Orient(call, window.order.size(), is_mirrored);
      if (!oriented || (is_filtered && IsPreviewed(*oriented))) {
        return std::nullopt;
      }
      const ColumnSet& unknown = IsPreviewed(*oriented) ? computed : delayed;
      const auto is_too_early = [&](const ExpressionPtr& value) { return unknown.Touches(value); };
      if (std::ranges::any_of(call.function.arguments, is_too_early) ||
          is_too_early(call.function.filter)) {
        return std::nullopt;
      }
      computed.Add(call.id);
      if (oriented->is_delayed) {
        delayed.Add(call.id);
      }
      oriented->filter = std::exchange(filter, nullptr);
      all.calls.push_back(std::move(*oriented));
    }
  }
  const auto is_computed = [&](const SortKey& key) { return computed.Has(key.id); };
  if (std::ranges::any_of(all.order, is_computed)) {
    return std::nullopt;
  }
  return all;
}

/// A preview reads the table twice, and a later row makes the pass hold whole rows back.
int CostOf(const OrientedCalls& all) {
  return (std::ranges::any_of(all.calls, IsPreviewed) ? 2 : 0) +
         (std::ranges::any_of(all.calls, &OrientedCall::is_delayed) ? 1 : 0);
}

}  // namespace

std::optional<OrientedCalls> OrientWindows(std::span<const FilteredWindow> windows,
                                           const std::vector<SortKey>& stored_order) {
  const WindowNode& longest = *std::ranges::max_element(
      windows, {}, [](const WindowNode& window) { return window.order.size(); });
  const std::vector<SortKey>& order =
      longest.order.empty() && !longest.partition.empty() ? stored_order : longest.order;
  if (order.empty() || !std::ranges::all_of(windows, [&](const WindowNode& window) {
        return std::ranges::is_permutation(window.partition, longest.partition);
      })) {
    return std::nullopt;
  }
  std::optional<OrientedCalls> as_written = OrientAll(windows, order);
  std::optional<OrientedCalls> reversed = OrientAll(windows, Reversed(order));
  return !as_written || (reversed && CostOf(*reversed) < CostOf(*as_written)) ? reversed
                                                                              : as_written;
}

}  // namespace orrery::planning
