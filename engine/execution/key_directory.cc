#include "engine/execution/key_directory.h"

#include <algorithm>
#include <bit>
#include <compare>
#include <utility>

#include "runtime/row_list.h"

namespace orrery {
namespace {

constexpr std::string_view kDirectoryPurpose = "A join";
// A partition is sorted within the cache.
constexpr std::size_t kRowsPerPartition = 8192;
constexpr std::size_t kMaxDirectoryPartitions = 512;
constexpr std::size_t kMinChunkRows = 65'536;
constexpr std::size_t kMaxChunks = 128;
// A longer bucket is not left to the insertion sort.
constexpr std::uint32_t kShortBucket = 16;
constexpr std::size_t kWordsAtOnce = 4;
constexpr std::size_t kLookupsAhead = 32;

struct DirectoryEntry {
  std::uint64_t word;
  std::uint32_t row;

  friend auto operator<=>(const DirectoryEntry&, const DirectoryEntry&) = default;
};

}  // namespace

KeyDirectory::KeyDirectory(std::span<const std::uint64_t> words, std::uint64_t absent,
                           Spread spread, const TaskContext& context)
    : starts_(context.memory, kDirectoryPurpose),
      words_(context.memory, kDirectoryPurpose, words.size()),
      rows_(context.memory, kDirectoryPurpose, words.size()) {
  const std::uint64_t greatest = spread == Spread::kEven ? ~std::uint64_t{0} : absent;
  if (greatest > words.size() * 4 + 64) {
    while (greatest >> shift_ > words.size() * 2 + 1) {
      ++shift_;
    }
  }
  bucket_count_ = (greatest >> shift_) + 1;
  starts_.GrowTo(bucket_count_ + 1);
  const std::size_t wanted =
      std::clamp<std::size_t>(words.size() / kRowsPerPartition, 1, kMaxDirectoryPartitions);
  const int bits = std::bit_width((bucket_count_ - 1) / wanted);
  const std::vector<std::uint32_t> firsts = Partition(words, absent, bits, context);
  context.ParallelFor(firsts.size() - 1, [&](std::size_t partition, std::size_t) {
    SortPartition(partition << bits, std::min((partition + 1) << bits, bucket_count_),
                  firsts[partition], firsts[partition + 1], context.memory);
  });
  starts_[bucket_count_] = firsts.back();
}

std::vector<std::uint32_t> KeyDirectory::Partition(std::span<const std::uint64_t> words,
                                                   std::uint64_t absent, int bits,
                                                   const TaskContext& context) {
  const std::size_t count = ((bucket_count_ - 1) >> bits) + 1;
  const std::size_t chunk_rows = std::max(kMinChunkRows, PieceCount(words.size(), kMaxChunks));
  // For each chunk and partition: first the number of rows, then the place of the next.
  std::vector<RowList> places(PieceCount(words.size(), chunk_rows), RowList(count));
  const auto for_each_row = [&](const auto& visit) {
    context.ParallelFor(places.size(), [&](std::size_t chunk, std::size_t) {
      std::uint32_t* own = places[chunk].data();
      const std::uint64_t* all = words.data();
      const std::size_t end = std::min(words.size(), (chunk + 1) * chunk_rows);
      for (std::size_t row = chunk * chunk_rows, shift = shift_; row < end; ++row) {
        if (all[row] != absent) {
          visit(own[all[row] >> shift >> bits], all[row], row);
        }
      }
    });
  };
  for_each_row([](std::uint32_t& rows, std::uint64_t, std::size_t) { ++rows; });
  std::vector<std::uint32_t> firsts(count + 1);
  for (std::size_t partition = 0; partition < count; ++partition) {
    std::uint32_t next = firsts[partition];
    for (RowList& chunk : places) {
      next += std::exchange(chunk[partition], next);
    }
    firsts[partition + 1] = next;
  }
  for_each_row([to_words = words_.data(), to_rows = rows_.data()](
                   std::uint32_t& place, std::uint64_t word, std::size_t row) {
    to_words[place] = word;
    to_rows[place++] = row;
  });
  return firsts;
}

void KeyDirectory::SortPartition(std::size_t first_bucket, std::size_t end_bucket,
                                 std::uint32_t first, std::uint32_t end, MemoryBudget& memory) {
  std::uint32_t* starts = starts_.data();
  std::uint64_t* words = words_.data();
  std::uint32_t* rows = rows_.data();
  const int shift = shift_;
  for (std::uint32_t place = first; place < end; ++place) {
    ++starts[words[place] >> shift];
  }
  // Each bucket's end, which placing its rows from the last moves to its start.
  std::uint32_t longest = 0;
  for (std::size_t bucket = first_bucket, next = first; bucket < end_bucket; ++bucket) {
    longest = std::max(longest, starts[bucket]);
    starts[bucket] = next += starts[bucket];
  }
  if (std::is_sorted(words + first, words + end)) {
    for (std::uint32_t place = first; place < end; ++place) {
      --starts[words[place] >> shift];
    }
    return;
  }
  BudgetedArray<DirectoryEntry> room(memory, kDirectoryPurpose, end - first);
  DirectoryEntry* sorted = room.data();
  for (std::uint32_t place = end; place-- > first;) {
    sorted[--starts[words[place] >> shift] - first] = {words[place], rows[place]};
  }
  for (std::size_t bucket = first_bucket; longest > kShortBucket && bucket < end_bucket; ++bucket) {
    DirectoryEntry* from = sorted + (starts[bucket] - first);
    DirectoryEntry* to = sorted + ((bucket + 1 < end_bucket ? starts[bucket + 1] : end) - first);
    if (to - from > kShortBucket && !std::is_sorted(from, to)) {
      std::sort(from, to);
    }
  }
  // An insertion sort, in which no entry moves out of its short bucket.
  for (std::uint32_t place = first; place < end; ++place) {
    const DirectoryEntry entry = sorted[place - first];
    std::uint32_t to = place;
    for (; to > first && words[to - 1] > entry.word; --to) {
      words[to] = words[to - 1];
      rows[to] = rows[to - 1];
    }
    words[to] = entry.word;
    rows[to] = entry.row;
  }
}

Candidates KeyDirectory::Find(const std::uint64_t* words,
                              std::span<const std::uint32_t> rows) const {
  Candidates found{rows_.data(), std::vector<Candidates::Run>(rows.size())};
  Candidates::Run* runs = found.runs.data();
  const std::uint32_t* starts = starts_.data();
  const int shift = shift_;
  std::size_t count = 0;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    __builtin_prefetch(starts +
                       (words[rows[std::min(index + kLookupsAhead, rows.size() - 1)]] >> shift));
    const std::uint32_t* bucket = starts + (words[rows[index]] >> shift);
    runs[count] = {rows[index], bucket[0], bucket[1]};
    count += bucket[0] != bucket[1] ? 1 : 0;
  }
  if (shift > 0) {
    const std::uint64_t* stored = words_.data();
    const std::size_t size = starts[bucket_count_];
    const std::size_t bucket_runs = std::exchange(count, 0);
    for (std::size_t index = 0; index < bucket_runs; ++index) {
      const std::uint32_t ahead = runs[std::min(index + kLookupsAhead, bucket_runs - 1)].begin;
      // The words that are compared may lie in two cache lines.
      __builtin_prefetch(stored + ahead);
      __builtin_prefetch(stored + ahead + kWordsAtOnce - 1);
      __builtin_prefetch(found.held + ahead);
      const Candidates::Run bucket = runs[index];
      const std::uint64_t word = words[bucket.row];
      Candidates::Run run{bucket.row, bucket.begin, bucket.begin};
      if (bucket.end - bucket.begin <= kWordsAtOnce && bucket.begin + kWordsAtOnce <= size) {
        // Later buckets have greater words, so looking past this one's end spares a branch.
        for (std::uint32_t step = 0; step < kWordsAtOnce; ++step) {
          run.begin += stored[bucket.begin + step] < word ? 1 : 0;
          run.end += stored[bucket.begin + step] <= word ? 1 : 0;
        }
      } else {
        const auto [from, to] = std::equal_range(stored + bucket.begin, stored + bucket.end, word);
        run.begin = from - stored;
        run.end = to - stored;
      }
      runs[count] = run;
      count += run.begin != run.end ? 1 : 0;
    }
  }
  found.runs.resize(count);
  return found;
}

}  // namespace orrery
