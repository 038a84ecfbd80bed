#include "engine/scan/aggregates/digit_pairs.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "engine/aggregates/sets/digit_sets.h"
#include "runtime/partitioned_rows.h"
#include "storage/encoding/bit_packing.h"

namespace orrery::scan {
namespace {

/// A line more than a power of two, or the lists' next lines would compete for few cache sets.
constexpr std::size_t kChunkEntries = 1024 + 16;
constexpr std::size_t kSlabChunks = 512;
constexpr std::size_t kPrefetchedEntries = 16;

}  // namespace

bool DigitPairs::CanTake(std::size_t slot_count, std::uint64_t radix, std::uint64_t row_count,
                         const TaskContext& context) {
  return std::bit_width(slot_count / kListCount) + std::bit_width(radix) <= 32 &&
         row_count * sizeof(std::uint32_t) < PartitionedRowsShare(context) * context.worker_count();
}

DigitPairs::DigitPairs(std::size_t slot_count, std::uint64_t radix, const TaskContext& context)
    : context_(context),
      radix_(radix),
      digit_bits_(std::bit_width(radix)),
      list_slots_(slot_count / kListCount + 1),
      workers_(context.worker_count()),
      counts_(context.memory, kDistinctPurpose, list_slots_ * kListCount) {}

void DigitPairs::StartChunk(Worker& worker, std::size_t list) const {
  if (worker.free.empty()) {
    worker.free =
        worker.slabs.emplace_back(context_.memory, kDistinctPurpose, kSlabChunks * kChunkEntries)
            .span();
  }
  std::uint32_t* chunk = worker.free.data();
  worker.free = worker.free.subspan(kChunkEntries);
  worker.chunks[list].push_back(chunk);
  worker.lists[list] = {chunk, chunk + kChunkEntries};
}

void DigitPairs::Add(std::size_t worker, Rows slots, Rows digits) {
  Worker& own = workers_[worker];
  own.lists.resize(kListCount);
  own.chunks.resize(kListCount);
  List* lists = own.lists.data();
  const int digit_bits = digit_bits_;
  for (std::size_t row = 0; row < slots.size(); ++row) {
    const std::uint32_t slot = slots[row];
    List& list = lists[slot % kListCount];
    if (list.next == list.end) [[unlikely]] {
      StartChunk(own, slot % kListCount);
    }
    __builtin_prefetch(list.next + kPrefetchedEntries, 1);
    *list.next++ = slot / kListCount << digit_bits | digits[row];
  }
}

std::vector<Rows> DigitPairs::ChunksOf(std::size_t list) const {
  std::vector<Rows> chunks;
  for (const Worker& worker : workers_) {
    if (worker.chunks.empty()) {
      continue;
    }
    for (const std::uint32_t* chunk : worker.chunks[list]) {
      const bool is_last = chunk == worker.chunks[list].back();
      chunks.emplace_back(chunk, is_last ? worker.lists[list].next - chunk : kChunkEntries);
    }
  }
  return chunks;
}

void DigitPairs::CountList(std::size_t list, std::optional<std::uint32_t> skipped,
                           std::uint64_t* seen) {
  const std::vector<Rows> chunks = ChunksOf(list);
  const int digit_bits = digit_bits_;
  // Where each slot's digits start, and once they are placed, where they end.
  std::vector<std::size_t> places(list_slots_ + 1);
  for (const Rows chunk : chunks) {
    for (const std::uint64_t entry : chunk) {
      ++places[(entry >> digit_bits) + 1];
    }
  }
  std::partial_sum(places.begin(), places.end(), places.begin());
  BudgetedArray<std::uint32_t> sorted(context_.memory, kDistinctPurpose, places.back());
  const std::uint64_t digit_mask = (std::uint64_t{1} << digit_bits) - 1;
  for (std::uint32_t* out = sorted.data(); const Rows chunk : chunks) {
    for (const std::uint64_t entry : chunk) {
      out[places[entry >> digit_bits]++] = entry & digit_mask;
    }
  }
  for (std::size_t slot = 0, first = 0; slot < list_slots_; first = places[slot++]) {
    const Rows digits = sorted.span().subspan(first, places[slot] - first);
    const std::size_t count = SetNewBits(digits, seen);
    counts_[list * list_slots_ + slot] = count - (skipped && TestBit(seen, *skipped) ? 1 : 0);
    ClearWords(digits, seen);
  }
}

void DigitPairs::Count(std::optional<std::uint32_t> skipped) {
  std::vector<std::optional<BudgetedArray<std::uint64_t>>> seen(workers_.size());
  context_.ParallelFor(kListCount, [&](std::size_t list, std::size_t worker) {
    if (!seen[worker]) {
      seen[worker].emplace(context_.memory, kDistinctPurpose, MaskWords(radix_));
    }
    CountList(list, skipped, seen[worker]->data());
  });
  workers_.clear();
}

}  // namespace orrery::scan
