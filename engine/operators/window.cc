#include "engine/operators/window.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include "engine/execution/mapped_rows.h"
#include "engine/execution/whole_batch.h"
#include "engine/operators/group_table.h"
#include "engine/operators/sort.h"
#include "engine/operators/window_frames.h"

namespace orrery {
namespace {

std::size_t KeyCountOf(const WindowNode& window) {
  return window.partition.size() + window.order.size();
}

bool Suits(std::span<const SortKey> keys, const WindowNode& window) {
  const auto same_key = [](const SortKey& a, const SortKey& b) {
    return a.id == b.id && a.order.descending == b.order.descending &&
           a.order.nulls_first == b.order.nulls_first;
  };
  return std::ranges::is_permutation(keys.first(window.partition.size()), window.partition, {},
                                     &SortKey::id) &&
         std::ranges::equal(keys.subspan(window.partition.size(), window.order.size()),
                            window.order, same_key);
}

std::size_t FewestPartitionKeys(std::span<const WindowNode> windows) {
  std::size_t fewest = windows.front().partition.size();
  for (const WindowNode& window : windows) {
    fewest = std::min(fewest, window.partition.size());
  }
  return fewest;
}

/// An aggregate of text holds a copy for each row of a piece, so long texts make for short pieces.
std::size_t RowsPerPiece(const Batch& batch, std::span<const WindowNode> windows,
                         const TaskContext& context) {
  constexpr std::size_t kMemoryDivisor = 8;
  constexpr std::size_t kFewestRows = 32;
  const auto copies_text = [](const WindowNode& window) {
    return std::ranges::any_of(window.calls, [](const WindowCall& call) {
      return call.function.type.holds_views() && !call.function.Is(AggregateKind::kWindowOnly);
    });
  };
  if (std::ranges::none_of(windows, copies_text)) {
    return kBatchRows;
  }
  std::size_t longest = 1;
  for (const Column& column : batch.columns) {
    if (column.type().holds_views()) {
      for (const std::string_view text : column.values<std::string_view>()) {
        longest = std::max(longest, text.size());
      }
    }
  }
  const std::size_t share = context.memory.limit_bytes() / kMemoryDivisor / context.worker_count();
  return std::clamp(share / longest, kFewestRows, kBatchRows);
}

/// The results for some whole partitions.
class WindowResults {
 public:
  WindowResults(const Batch& batch, const Layout& layout, std::span<const SortColumn> keys,
                std::span<const WindowNode> windows, const TaskContext& context,
                Storage storage = Storage::kMemory)
      : piece_rows_(RowsPerPiece(batch, windows, context)) {
    std::set<std::size_t> key_counts;
    for (const WindowNode& window : windows) {
      key_counts.insert({window.partition.size(), PeerKeyCount(window)});
    }
    const Runs* coarser = nullptr;
    for (std::size_t known = 0; const std::size_t count : key_counts) {
      coarser = &runs_
                     .try_emplace(count, batch, keys.subspan(known, count - known), coarser,
                                  context, storage)
                     .first->second;
      known = count;
    }
    for (const WindowNode& window : windows) {
      const std::size_t partition_keys = window.partition.size();
      const WindowRows& rows = rows_.emplace_back(
          WindowRows{batch, layout, keys.subspan(partition_keys, window.order.size()),
                     runs_.at(partition_keys), runs_.at(PeerKeyCount(window)), context, storage});
      for (const WindowCall& call : window.calls) {
        calls_.push_back(PrepareCall(rows, call));
      }
    }
  }
  WindowResults(const WindowResults&) = delete;
  WindowResults& operator=(const WindowResults&) = delete;

  /// Gives the rows from `first` up to `end`, each with its results.
  void Give(std::size_t first, std::size_t end, const BatchSink& sink) const {
    const WindowRows& rows = rows_.front();
    for (end = std::min(end, rows.batch.row_count); first < end; first += piece_rows_) {
      rows.context.cancellation.Check();
      const RowSpan span{static_cast<std::uint32_t>(first),
                         static_cast<std::uint32_t>(std::min(first + piece_rows_, end))};
      const WindowPiece piece{span, rows.batch.Slice(first, span.size()), rows.layout};
      Batch result = piece.batch;
      for (const PieceFunction& call : calls_) {
        result.columns.push_back(call(piece));
      }
      for (const auto& [key_count, runs] : runs_) {
        runs.Check();
      }
      sink(std::move(result));
    }
  }

 private:
  /// The keys that make rows peers, or fewer if no call asks for peers.
  static std::size_t PeerKeyCount(const WindowNode& window) {
    return std::ranges::any_of(window.calls, ReadsPeers) ? KeyCountOf(window)
                                                         : window.partition.size();
  }

  const std::size_t piece_rows_;
  /// By the number of keys that their rows share.
  std::map<std::size_t, Runs> runs_;
  std::deque<WindowRows> rows_;
  std::vector<PieceFunction> calls_;
};

// Small partitions are computed by the morsel that sorts them, and large ones by all workers.
class Window final : public Operator {
 public:
  Window(OperatorPtr input, std::vector<WindowNode> windows, const std::vector<SortKey>& keys,
         const TaskContext& context)
      : windows_(std::move(windows)),
        context_(context),
        keys_(SortColumns(keys, input->layout())),
        layout_(input->layout()),
        sorted_(MakePartitionSort(std::move(input), keys, FewestPartitionKeys(windows_), context)) {
    for (const WindowNode& window : windows_) {
      for (const WindowCall& call : window.calls) {
        layout_.push_back(call.id);
      }
    }
  }

  const Layout& layout() const override { return layout_; }

  std::size_t Open() override {
    const std::size_t morsel_count = sorted_->Open();
    if (sorted_->keeps_partitions_whole()) {
      return morsel_count;
    }
    if (context_.spill == nullptr || sorted_->FitsInMemory()) {
      all_rows_ = CollectRows(*sorted_, morsel_count, context_, kWindowPurpose);
      all_results_.emplace(all_rows_->rows, sorted_->layout(), keys_, windows_, context_);
      return PieceCount(all_rows_->rows.row_count, kStretchRows);
    }
    mapped_rows_.emplace(*context_.spill);
    for (std::size_t morsel = 0; morsel < morsel_count; ++morsel) {
      sorted_->Produce(morsel, 0, [&](Batch batch) {
        GiveInParts(std::move(batch), [&](const Batch& part) { mapped_rows_->Append(part); });
      });
    }
    const Batch rows = mapped_rows_->Map();
    all_results_.emplace(rows, sorted_->layout(), keys_, windows_, context_, Storage::kDisk);
    return PieceCount(rows.row_count, kStretchRows);
  }

  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    if (all_results_) {
      all_results_->Give(morsel * kStretchRows, (morsel + 1) * kStretchRows, sink);
      if (mapped_rows_) {
        mapped_rows_->Check();
      }
      return;
    }
    sorted_->Produce(morsel, worker, [&](const Batch& batch) {
      WindowResults(batch, sorted_->layout(), keys_, windows_, context_)
          .Give(0, batch.row_count, sink);
    });
  }

  ExplainNode Explain(const ColumnNamer& name) const override {
    std::vector<std::string> calls;
    for (const WindowNode& window : windows_) {
      for (const WindowCall& call : window.calls) {
        calls.push_back(AggregateText(call.function, name));
      }
    }
    return {fmt::format("Window: {}", fmt::join(calls, ", ")), {sorted_->Explain(name)}};
  }

 private:
  std::vector<WindowNode> windows_;
  TaskContext context_;
  std::vector<SortColumn> keys_;
  Layout layout_;
  std::unique_ptr<PartitionSort> sorted_;
  std::optional<WholeBatch> all_rows_;
  std::optional<MappedRows> mapped_rows_;
  std::optional<WindowResults> all_results_;
};

}  // namespace

std::optional<std::vector<SortKey>> SharedSortKeys(std::span<const WindowNode> windows) {
  const WindowNode& longest = *std::ranges::max_element(windows, {}, KeyCountOf);
  // The keys that more windows partition by come first.
  Layout partition = longest.partition;
  std::ranges::sort(partition, {}, [&](ColumnId id) {
    const auto lacks = [&](const WindowNode& window) {
      return std::ranges::count(window.partition, id) == 0;
    };
    return std::pair(std::ranges::count_if(windows, lacks), PositionOf(longest.partition, id));
  });
  std::vector<SortKey> keys;
  keys.reserve(KeyCountOf(longest));
  for (const ColumnId id : partition) {
    keys.push_back({id});
  }
  keys.insert(keys.end(), longest.order.begin(), longest.order.end());
  const auto suits = [&](const WindowNode& window) { return Suits(keys, window); };
  return std::ranges::all_of(windows, suits) ? std::optional(keys) : std::nullopt;
}

OperatorPtr MakeWindow(OperatorPtr input, std::vector<WindowNode> windows,
                       const TaskContext& context) {
  const std::vector<SortKey> keys = SharedSortKeys(windows).value_or(std::vector<SortKey>());
  return std::make_unique<Window>(std::move(input), std::move(windows), keys, context);
}

}  // namespace orrery
