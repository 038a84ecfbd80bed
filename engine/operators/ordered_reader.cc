#include "engine/operators/ordered_reader.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <utility>
#include <vector>
#include "engine/execution/batch_flow.h"

namespace orrery {
namespace {

constexpr std::size_t kWaveMorsels = 256;
constexpr std::size_t kWaveBytesPerWorker = std::size_t{2} << 20;
// Halved, so that an offset and a count can be added.
constexpr std::uint64_t kAllRows = std::numeric_limits<std::uint64_t>::max() / 2;

/// Ends a morsel that alone has given all the rows that are wanted.
struct EnoughRows {};

}  // namespace

OrderedReader::OrderedReader(Operator& input, LimitNode limit, const TaskContext& context,
                             std::optional<std::size_t> morsel_count)
    : input_(input),
      context_(context),
      rows_to_skip_(std::min(limit.offset, kAllRows)),
      rows_to_give_(std::min(limit.count.value_or(kAllRows), kAllRows)),
      morsel_count_(morsel_count) {}

std::optional<Batch> OrderedReader::Next() {
  while (rows_to_give_ > 0) {
    context_.cancellation.Check();
    const std::optional<Batch> batch = NextOfInput();
    if (!batch) {
      break;
    }
    const std::uint64_t skipped = std::min<std::uint64_t>(rows_to_skip_, batch->row_count);
    const std::uint64_t given = std::min<std::uint64_t>(rows_to_give_, batch->row_count - skipped);
    rows_to_skip_ -= skipped;
    rows_to_give_ -= given;
    if (given > 0) {
      return batch->Slice(skipped, given);
    }
  }
  return std::nullopt;
}

std::optional<Batch> OrderedReader::NextOfInput() {
  if (!morsel_count_) {
    morsel_count_ = input_.Open();
  }
  while (wave_.empty()) {
    if (next_morsel_ == *morsel_count_) {
      return std::nullopt;
    }
    ProduceWave();
  }
  Batch batch = wave_.front()->Get(next_batch_++);
  if (next_batch_ == wave_.front()->size()) {
    wave_.pop_front();
    next_batch_ = 0;
  }
  return batch;
}

void OrderedReader::ProduceWave() {
  const std::uint64_t wanted_rows = rows_to_skip_ + rows_to_give_;
  const std::size_t floor_bytes = context_.memory.free_bytes() / 4 * 3;
  std::vector<std::unique_ptr<BatchStore>> stores(
      std::min(kWaveMorsels, *morsel_count_ - next_morsel_));
  std::atomic<std::size_t> started = 0;
  std::atomic<std::size_t> wave_bytes = 0;
  std::atomic<std::uint64_t> wave_rows = 0;
  context_.ParallelFor(stores.size(), [&](std::size_t, std::size_t worker) {
    if (wave_rows >= wanted_rows || wave_bytes >= kWaveBytesPerWorker * context_.worker_count()) {
      return;
    }
    // Numbered here, so that the morsels that ran are always the first of the wave.
    const std::size_t number = started++;
    std::unique_ptr<BatchStore>& store = stores[number];
    std::uint64_t morsel_rows = 0;
    const BatchSink keep = [&](Batch batch) {
      if (!store) {
        store = std::make_unique<BatchStore>(context_, "The result", floor_bytes);
      }
      morsel_rows += batch.row_count;
      wave_rows += batch.row_count;
      wave_bytes += store->Add(std::move(batch));
      if (morsel_rows >= wanted_rows) {
        throw EnoughRows{};
      }
    };
    try {
      input_.Produce(next_morsel_ + number, worker,
                     [&](Batch batch) { GiveInParts(std::move(batch), keep); });
    } catch (const EnoughRows&) {
      return;
    }
  });
  next_morsel_ += started;
  for (std::unique_ptr<BatchStore>& store : stores) {
    if (store) {
      wave_.push_back(std::move(store));
    }
  }
}

}  // namespace orrery
