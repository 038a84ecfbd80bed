#include "engine/plan/sequences/oriented_calls.h"

#include <algorithm>
#include <cstdlib>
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

std::optional<OrientedCall> Orient(const WindowCall& call, std::size_t key_count,
                                   bool is_mirrored) {
  static const std::map<std::string_view, CallKind> kNumberings = {
      {"row_number", CallKind::kRowNumber},      {"rank", CallKind::kRank},
      {"dense_rank", CallKind::kDenseRank},      {"percent_rank", CallKind::kPercentRank},
      {"cume_dist", CallKind::kCumulativeShare}, {"session_number", CallKind::kSession}};
  const Aggregate& function = call.function;
  OrientedCall oriented{.id = call.id, .function = function, .peer_keys = key_count};
  if (function.name == "lag" || function.name == "lead") {
    const ExpressionPtr& offset = function.arguments[1];
    if (!IsConstant(offset) || IsNullConstant(offset)) {
      return std::nullopt;
    }
    const auto rows = offset->constant.As<std::int64_t>();
    if (rows < -kMaxDistance || rows > kMaxDistance) {
      return std::nullopt;
    }
    const bool looks_back = rows == 0 || ((function.name == "lag") != is_mirrored) == (rows > 0);
    oriented.kind = looks_back ? CallKind::kEarlierRow : CallKind::kLaterRow;
    oriented.distance = std::abs(rows);
    return oriented;
  }
  if (const auto found = kNumberings.find(function.name); found != kNumberings.end()) {
    oriented.kind = found->second;
    return is_mirrored || key_count == 0 ? std::nullopt : std::optional(oriented);
  }
  const std::optional<CallKind> kind = KindOfFramed(call, is_mirrored, key_count > 0);
  if (!kind) {
    return std::nullopt;
  }
  oriented.kind = *kind;
  oriented.peer_keys = call.frame.unit == WindowFrame::Unit::kRows ? 0 : key_count;
  return oriented;
}

bool IsPreviewed(const OrientedCall& call) {
  return call.kind == CallKind::kFinalRow || call.kind == CallKind::kTotal;
}

std::optional<OrientedCalls> OrientAll(std::span<const WindowNode> windows,
                                       std::vector<SortKey> order) {
  OrientedCalls all{std::move(order)};
  ColumnSet computed;
  ColumnSet delayed;
  for (const WindowNode& window : windows) {
    const bool is_mirrored = !Begins(window.order, all.order);
    if (is_mirrored && !Begins(Reversed(window.order), all.order)) {
      return std::nullopt;
    }
    for (const WindowCall& call : window.calls) {
      std::optional<OrientedCall> oriented = Orient(call, window.order.size(), is_mirrored);
      if (!oriented) {
        return std::nullopt;
      }
      const ColumnSet& unknown = IsPreviewed(*oriented) ? computed : delayed;
      const auto is_too_early = [&](const ExpressionPtr& value) { return unknown.Touches(value); };
      if (std::ranges::any_of(call.function.arguments, is_too_early) ||
          is_too_early(call.function.filter)) {
        return std::nullopt;
      }
      computed.Add(call.id);
      if (oriented->kind == CallKind::kLaterRow) {
        delayed.Add(call.id);
      }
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
         (std::ranges::count(all.calls, CallKind::kLaterRow, &OrientedCall::kind) > 0 ? 1 : 0);
}

}  // namespace

std::optional<OrientedCalls> OrientWindows(std::span<const WindowNode> windows,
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
