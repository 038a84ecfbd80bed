#include "engine/operators/partition_leaders.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "engine/execution/batch_flow.h"
#include "engine/execution/held_morsels.h"
#include "engine/operators/sort.h"
#include "engine/operators/window_frames.h"
#include "runtime/key_table.h"
#include "runtime/sort_words.h"

namespace orrery {
namespace {

constexpr std::uint64_t kMaxLeaders = 10'000;
// A dense rank's leaders are searched one by one.
constexpr std::uint64_t kMaxDenseLeaders = 128;
// For all workers together. The rows of further partitions are all kept.
constexpr std::size_t kMaxBoardBytes = std::size_t{256} << 20;
// One morsel in so many is read before deciding whether the rest are worth testing.
constexpr std::size_t kTrialDivisor = 16;
// So few are followed at little cost.
constexpr std::size_t kFewPartitions = 8192;
constexpr std::uint64_t kNoBar = std::numeric_limits<std::uint64_t>::max();

/// The lowest words that one worker has met in each partition.
class Leaderboard {
 public:
  Leaderboard(std::vector<Type> key_types, std::size_t count, bool is_dense,
              const TaskContext& context)
      : has_keys_(!key_types.empty()),
        count_(count),
        is_dense_(is_dense),
        max_bytes_(std::min(kMaxBoardBytes, context.memory.free_bytes() / 32) /
                   context.worker_count()),
        partition_bytes_(sizeof(std::uint64_t) * (count + 2 * key_types.size() + 4)),
        partitions_(std::move(key_types), context.memory, kWindowPurpose),
        heaps_(context.memory, kWindowPurpose) {}

  /// The partition of each row, or `KeyTable::kAbsent` if there is no room to follow it.
  RowList PartitionsOf(const Batch& keys) {
    row_count_ += keys.row_count;
    if (!has_keys_) {
      heaps_.GrowTo(count_);
      return RowList(keys.row_count);
    }
    const PackedKeys packed = partitions_.Pack(keys);
    if (partitions_.size() * partition_bytes_ + partitions_.text_bytes() > max_bytes_) {
      return partitions_.Find(packed);
    }
    RowList found = partitions_.Insert(packed);
    const std::size_t followed = std::min(partitions_.size(), max_bytes_ / partition_bytes_);
    heaps_.GrowTo(followed * count_);
    return found;
  }

  /// Whether most rows would lead their partitions, if there were `growth` times as many.
  [[nodiscard]] bool IsFutile(double growth) const {
    if (partitions_.size() <= kFewPartitions) {
      return false;
    }
    // The fewer keys have come twice, the more are still unseen.
    const auto rows = static_cast<double>(row_count_);
    const auto seen = static_cast<double>(partitions_.size());
    const double partitions = seen * std::max(1.0, rows / (2 * (rows - seen + 1)));
    return 2 * partitions * static_cast<double>(count_) > rows * growth;
  }

  /// A row with a higher word has enough rows before it.
  [[nodiscard]] std::uint64_t BarOf(std::uint32_t partition) const {
    return partition * count_ < heaps_.size() ? ~heaps_[partition * count_] : kNoBar;
  }

  void Enter(std::uint32_t partition, std::uint64_t word) {
    if (partition * count_ >= heaps_.size() || ~word <= heaps_[partition * count_]) {
      return;
    }
    const std::span<std::uint64_t> heap = heaps_.span().subspan(partition * count_, count_);
    if (!is_dense_ || std::ranges::find(heap, ~word) == heap.end()) {
      std::ranges::pop_heap(heap, std::greater());
      heap.back() = ~word;
      std::ranges::push_heap(heap, std::greater());
    }
  }

 private:
  bool has_keys_;
  std::size_t count_;
  bool is_dense_;
  std::size_t max_bytes_;
  std::size_t partition_bytes_;
  std::uint64_t row_count_ = 0;
  KeyTable partitions_;
  /// Of inverted words, so that the zeros of a new heap bar nothing.
  BudgetedArray<std::uint64_t> heaps_;
};

// Rows are tested when they arrive, and again at the end, since the best may have come last.
class PartitionLeaders final : public Operator {
 public:
  PartitionLeaders(OperatorPtr input, const WindowNode& window, std::vector<Type> key_types,
                   std::size_t count, bool is_dense, const TaskContext& context)
      : input_(std::move(input)),
        key_(window.order.front()),
        key_position_(PositionOf(input_->layout(), key_.id)),
        key_types_(std::move(key_types)),
        count_(count),
        is_dense_(is_dense),
        context_(context),
        boards_(context.worker_count()) {
    for (const ColumnId id : window.partition) {
      partition_positions_.push_back(PositionOf(input_->layout(), id));
    }
  }

  const Layout& layout() const override { return input_->layout(); }

  std::size_t Open() override {
    morsel_count_ = input_->Open();
    const auto admit = [&](std::size_t morsel, std::size_t worker, const BatchSink& sink) {
      input_->Produce(morsel, worker, [&](Batch batch) {
        GiveInParts(std::move(batch), [&](const Batch& part) { Admit(worker, part, sink); });
      });
    };
    const std::size_t tried = PieceCount(morsel_count_, kTrialDivisor);
    held_.emplace(context_, kWindowPurpose).Extend(tried, admit);
    if (std::ranges::none_of(boards_, [&](const std::unique_ptr<Leaderboard>& board) {
          return board && board->IsFutile(static_cast<double>(morsel_count_) / tried);
        })) {
      held_->Extend(morsel_count_, admit);
    }
    return morsel_count_;
  }

  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    if (morsel >= held_->size()) {
      input_->Produce(morsel, worker, sink);
      return;
    }
    held_->Give(morsel, [&](Batch batch) {
      const auto numbers = batch.columns.back().values<std::int64_t>();
      const RowList partitions(numbers.begin(), numbers.end());
      batch.columns.pop_back();
      const RowList rows =
          RowsWithinBars(*boards_[held_->WorkerOf(morsel)], partitions, WordsOf(batch));
      if (!rows.empty()) {
        sink(rows.size() == batch.row_count ? std::move(batch) : batch.Take(rows));
      }
    });
  }

  ExplainNode Explain(const ColumnNamer& name) const override {
    const bool gave_up = held_ && held_->size() < morsel_count_;
    return {fmt::format("Leaders: {} of each partition, by {}{}", count_,
                        SortKeysText({&key_, 1}, name),
                        gave_up ? " [given up: too many partitions]" : ""),
            {input_->Explain(name)}};
  }

 private:
  std::vector<std::uint64_t> WordsOf(const Batch& batch) const {
    return CoarseWords(batch.columns[key_position_], key_.order);
  }

  static RowList RowsWithinBars(const Leaderboard& board, const RowList& partitions,
                                const std::vector<std::uint64_t>& words) {
    RowList rows = RowRange(0, words.size());
    std::erase_if(rows,
                  [&](std::uint32_t row) { return words[row] > board.BarOf(partitions[row]); });
    return rows;
  }

  /// Gives `sink` the rows that may lead, each with its partition's number.
  void Admit(std::size_t worker, const Batch& batch, const BatchSink& sink) {
    if (!boards_[worker]) {
      boards_[worker] = std::make_unique<Leaderboard>(key_types_, count_, is_dense_, context_);
    }
    Leaderboard& board = *boards_[worker];
    Batch keys{batch.row_count};
    for (const std::size_t position : partition_positions_) {
      keys.columns.push_back(batch.columns[position]);
    }
    const RowList partitions = board.PartitionsOf(keys);
    const std::vector<std::uint64_t> words = WordsOf(batch);
    for (std::size_t row = 0; row < words.size(); ++row) {
      board.Enter(partitions[row], words[row]);
    }
    const RowList rows = RowsWithinBars(board, partitions, words);
    Batch kept = batch.Take(rows);
    Column& numbers = kept.columns.emplace_back(Column::Uninitialized(kBigIntType, rows.size()));
    std::ranges::transform(rows, numbers.mutable_values<std::int64_t>().begin(),
                           [&](std::uint32_t row) { return partitions[row]; });
    sink(std::move(kept));
  }

  OperatorPtr input_;
  SortKey key_;
  std::size_t key_position_;
  std::vector<std::size_t> partition_positions_;
  std::vector<Type> key_types_;
  std::size_t count_;
  bool is_dense_;
  TaskContext context_;
  std::vector<std::unique_ptr<Leaderboard>> boards_;
  std::size_t morsel_count_ = 0;
  std::optional<HeldMorsels> held_;
};

/// Whether its result depends only on the rows before it.
bool IsRanking(const WindowCall& call) {
  const std::string& name = call.function.name;
  return name == "row_number" || name == "rank" || name == "dense_rank";
}

}  // namespace

OperatorPtr KeepPartitionLeaders(OperatorPtr input, const WindowNode& window, RankLimit limit,
                                 const ColumnRegistry& columns, const TaskContext& context) {
  const auto call = std::ranges::find(window.calls, limit.call, &WindowCall::id);
  if (call == window.calls.end() || !std::ranges::all_of(window.calls, IsRanking) ||
      window.order.empty() || columns[window.order.front().id].type.has_synonyms()) {
    return input;
  }
  const bool is_dense = call->function.name == "dense_rank";
  if (limit.count == 0 || limit.count > (is_dense ? kMaxDenseLeaders : kMaxLeaders)) {
    return input;
  }
  std::vector<Type> key_types;
  key_types.reserve(window.partition.size());
  for (const ColumnId id : window.partition) {
    key_types.push_back(columns[id].type);
  }
  return std::make_unique<PartitionLeaders>(std::move(input), window, std::move(key_types),
                                            limit.count, is_dense, context);
}

}  // namespace orrery
