#include "storage/rollups/used_keys.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <functional>
#include <optional>
#include <utility>

#include "runtime/mutex.h"
#include "storage/rollups/digests.h"
#include "storage/rollups/key_marks.h"

namespace orrery::rollup_storage {
namespace {

constexpr std::size_t kMorselKeys = 16384;
constexpr std::size_t kMorselBlocks = 8;
/// So many facts for each ordinal of their range show whether they use most of it.
constexpr std::size_t kSampledFactsPerKey = 2;

BudgetedArray<Code> ListKeys(const Source& source, const UsedKeys& used, MemoryBudget& memory) {
  BudgetedArray<Code> ordinals(memory, "Listing the keys that a rollup uses");
  used.ordinals.ForEachWord([&](std::uint32_t index, std::uint64_t bits) {
    for (; bits != 0; bits &= bits - 1) {
      if (const Code ordinal = index * kOrdinalsPerWord + std::countr_zero(bits);
          ordinal < used.all_from) {
        ordinals.Append(ordinal);
      }
    }
  });
  for (Code ordinal = used.all_from, end = source.table->keys().size(); ordinal < end; ++ordinal) {
    ordinals.Append(ordinal);
  }
  return ordinals;
}

/// Visits, in parallel, the rows that a join may read for the keys. A key's versions come together,
/// latest first.
void ForRowsOfKeys(
    const Source& source, const DimensionRows& dimension, std::span<const Code> ordinals,
    std::int64_t moment, const TaskContext& context,
    const std::function<void(std::span<const std::uint32_t>, std::size_t worker)>& visit) {
  const auto visit_morsel = [&](std::size_t morsel, std::size_t worker) {
    const std::span<const Code> rest = ordinals.subspan(morsel * kMorselKeys);
    std::vector<std::uint32_t> rows;
    for (const Code ordinal : rest.first(std::min(rest.size(), kMorselKeys))) {
      std::uint32_t row = source.reading == Reading::kKeys ? dimension.LatestRow(ordinal)
                                                           : dimension.FindVersion(ordinal, moment);
      while (row != 0) {
        rows.push_back(row);
        row = source.reading == Reading::kHistory ? dimension.PreviousVersion(row) : 0;
      }
    }
    visit(rows, worker);
  };
  if (ordinals.size() <= kMorselKeys) {
    visit_morsel(0, 0);
  } else {
    context.ParallelFor((ordinals.size() + kMorselKeys - 1) / kMorselKeys, visit_morsel);
  }
}

/// Some rows of a table that a piece reads: a block, or rows of a dimension.
struct ReachedRows {
  std::size_t worker = 0;
  const StoredSegment* segment = nullptr;
  std::size_t block = 0;
  const DimensionRows* dimension = nullptr;
  std::span<const std::uint32_t> rows;

  [[nodiscard]] Column Values(std::size_t column) const {
    return segment != nullptr ? segment->ReadValues(block, column) : dimension->Read(column, rows);
  }
  [[nodiscard]] std::vector<Code> Codes(std::size_t column) const {
    std::vector<Code> codes(segment != nullptr ? segment->row_count(block) : rows.size());
    if (segment != nullptr) {
      segment->Read(block, column).DecodeCodes(codes);
    } else {
      dimension->ReadCodes(column, rows, codes);
    }
    return codes;
  }
};

class KeyFinder {
 public:
  KeyFinder(const Sources& sources, const StoredSegment& segment, BlockRange blocks,
            const TaskContext& context)
      : sources_(sources), segment_(segment), blocks_(blocks), context_(context) {}

  std::vector<UsedKeys> Find(std::span<const Code> durable_sizes, MemoryBudget& lasting) {
    found_.reserve(sources_.tables.size());
    for (const Source& source : sources_.tables) {
      UsedKeys used{OrdinalSet(lasting)};
      if (source.is_resident()) {
        FindOrdinals(source, durable_sizes[found_.size()], lasting, used);
      }
      if (source.reading == Reading::kHistory && source.time) {
        used.until = LastTime(source);
      }
      found_.push_back(std::move(used));
    }
    return std::move(found_);
  }

 private:
  using Visitor = std::function<void(const ReachedRows&)>;

  /// Requires: the table is read by blocks.
  [[nodiscard]] std::pair<const StoredSegment&, BlockRange> BlocksOf(std::size_t table) const {
    if (table == 0) {
      return {segment_, blocks_};
    }
    return {*segment_.parent(),
            {segment_.parent_block(blocks_.first), segment_.parent_block(blocks_.end - 1) + 1}};
  }

  void ForBlocks(const StoredSegment& segment, BlockRange blocks, const Visitor& visit) const {
    const auto visit_morsel = [&](std::size_t morsel, std::size_t worker) {
      const std::size_t first = blocks.first + morsel * kMorselBlocks;
      for (std::size_t block = first; block < std::min(first + kMorselBlocks, blocks.end);
           ++block) {
        visit({worker, &segment, block});
      }
    };
    if (blocks.size() <= kMorselBlocks) {
      visit_morsel(0, 0);
    } else {
      context_.ParallelFor((blocks.size() + kMorselBlocks - 1) / kMorselBlocks, visit_morsel);
    }
  }

  /// Requires: the piece does not depend on all its rows.
  void ForReachedRows(std::size_t table, const Visitor& visit) const {
    const Source& source = sources_.tables[table];
    if (!source.is_resident()) {
      const auto [segment, blocks] = BlocksOf(table);
      ForBlocks(segment, blocks, visit);
      return;
    }
    const DimensionRows& dimension = source.table->dimension();
    ForRowsOfKeys(source, dimension, ListKeys(source, found_[table], context_.memory).span(),
                  MomentOf(source, found_[table]), context_, [&](auto rows, std::size_t worker) {
                    visit({.worker = worker, .dimension = &dimension, .rows = rows});
                  });
  }

  [[nodiscard]] std::optional<std::size_t> OrdinalColumn(const Source& source) const {
    for (const ForeignKey& key : sources_.tables[source.parent].table->definition().foreign_keys) {
      if (key.target == source.table->definition().id && key.columns == source.key) {
        return key.ordinal_column;
      }
    }
    return std::nullopt;
  }

  void MarkOrdinalsInBlocks(std::size_t table, std::size_t column, KeyMarks& marks) const {
    const auto [segment, blocks] = BlocksOf(table);
    OrdinalRange all{UsedKeys::kNoMore, 0};
    for (std::size_t block = blocks.first; block < blocks.end; ++block) {
      if (const BlockStatistics& statistics = segment.statistics(block, column);
          !statistics.all_null()) {
        all = {std::min(all.first, statistics.min_code), std::max(all.last, statistics.max_code)};
      }
    }
    const auto mark = [&](const ReachedRows& reached) {
      const BlockStatistics& statistics = reached.segment->statistics(reached.block, column);
      if (!statistics.all_null() &&
          !marks.HasAll({statistics.min_code, statistics.max_code}, reached.worker)) {
        marks.Mark(reached.Codes(column), reached.worker);
      }
    };
    const std::size_t sample_end = std::min(
        blocks.end,
        blocks.first + 1 + all.size() * kSampledFactsPerKey / segment.row_count(blocks.first));
    ForBlocks(segment, {blocks.first, sample_end}, mark);
    if (sample_end < blocks.end && !marks.TryFill(all)) {
      ForBlocks(segment, {sample_end, blocks.end}, mark);
    }
  }

  /// For a join without a foreign key. False if some key has no ordinal that would last.
  bool MarkFoundKeys(const Source& source, Code durable_size, KeyMarks& marks) const {
    std::atomic<bool> knows_all = true;
    ForReachedRows(source.parent, [&](const ReachedRows& reached) {
      std::vector<Column> key;
      key.reserve(source.key.size());
      for (const std::size_t column : source.key) {
        key.push_back(reached.Values(column));
      }
      std::vector<Code> ordinals(key.front().size());
      source.table->keys().Find(key, ordinals);
      for (std::size_t row = 0; row < ordinals.size(); ++row) {
        if (ordinals[row] == 0 || ordinals[row] >= durable_size) {
          ordinals[row] = 0;
          if (std::ranges::none_of(key, [&](const Column& part) { return part.IsNull(row); })) {
            knows_all.store(false, std::memory_order_relaxed);
          }
        }
      }
      marks.Mark(ordinals, reached.worker);
    });
    return knows_all;
  }

  void FindOrdinals(const Source& source, Code durable_size, MemoryBudget& lasting,
                    UsedKeys& used) const {
    const Source& parent = sources_.tables[source.parent];
    if (parent.reading == Reading::kAllRows) {
      used.all_from = 1;
      return;
    }
    KeyMarks marks(source.table->keys().size(), context_);
    if (const std::optional<std::size_t> stored = OrdinalColumn(source); !stored) {
      used.all_from = MarkFoundKeys(source, durable_size, marks) ? UsedKeys::kNoMore : durable_size;
    } else if (parent.is_resident()) {
      ForReachedRows(source.parent, [&](const ReachedRows& reached) {
        marks.Mark(reached.Codes(*stored), reached.worker);
      });
    } else {
      MarkOrdinalsInBlocks(source.parent, *stored, marks);
    }
    used.ordinals = marks.Finish(lasting);
  }

  [[nodiscard]] std::int64_t LastTime(const Source& source) const {
    const Source& holder = sources_.tables[source.time->table];
    const std::size_t column = source.time->column;
    const Type type = holder.table->layout()->type(column);
    if (holder.reading == Reading::kAllRows || !type.is_time()) {
      return kTimeInfinity;
    }
    Mutex mutex;
    std::int64_t last = kTimeMinusInfinity;
    ForReachedRows(source.time->table, [&](const ReachedRows& reached) {
      const BlockStatistics statistics = reached.segment != nullptr
                                             ? reached.segment->statistics(reached.block, column)
                                             : BlockStatistics::Of(reached.Values(column));
      const MutexLock lock(mutex);
      last = statistics.all_null() ? last : std::max(last, statistics.max_integer());
    });
    return AsTimeKey(last, type, *source.table->layout());
  }

  const Sources& sources_;
  const StoredSegment& segment_;
  const BlockRange blocks_;
  const TaskContext& context_;
  std::vector<UsedKeys> found_;
};

}  // namespace

std::vector<UsedKeys> FindUsedKeys(const Sources& sources, const StoredSegment& segment,
                                   BlockRange blocks, std::span<const Code> durable_sizes,
                                   MemoryBudget& lasting, const TaskContext& context) {
  return KeyFinder(sources, segment, blocks, context).Find(durable_sizes, lasting);
}

std::vector<UsedKeys> UniteUsedKeys(std::span<const std::span<const UsedKeys>> parts,
                                    MemoryBudget& lasting, const TaskContext& context) {
  std::vector<UsedKeys> united;
  for (std::size_t table = 0; table < parts.front().size(); ++table) {
    UsedKeys all{.ordinals = OrdinalSet(lasting), .until = kTimeMinusInfinity};
    std::size_t words = 0;
    for (const std::span<const UsedKeys> part : parts) {
      const auto runs = part[table].ordinals.runs();
      words = std::max<std::size_t>(words, runs.empty() ? 0 : runs.back().end_word());
      all.all_from = std::min(all.all_from, part[table].all_from);
      all.until = std::max(all.until, part[table].until);
    }
    KeyMarks marks(words * kOrdinalsPerWord, context);
    for (const std::span<const UsedKeys> part : parts) {
      marks.Mark(part[table].ordinals);
    }
    all.ordinals = marks.Finish(lasting);
    united.push_back(std::move(all));
  }
  return united;
}

std::uint64_t DigestOfKeys(const Source& source, const DimensionRows& rows,
                           std::span<const Code> ordinals, std::int64_t moment,
                           const TaskContext& context) {
  std::atomic<std::uint64_t> total = 0;
  ForRowsOfKeys(source, rows, ordinals, moment, context,
                [&](std::span<const std::uint32_t> some, std::size_t) {
                  std::vector<std::uint64_t> digests(some.size());
                  std::ranges::transform(some, digests.begin(), [&](std::uint32_t row) {
                    return Digest(kDigestSeed, rows.OrdinalOf(row));
                  });
                  for (const std::size_t column : source.columns) {
                    DigestValues(rows.ReadStored(column, some), digests);
                  }
                  std::uint64_t sum = 0;
                  for (std::size_t index = 0; index < some.size(); ++index) {
                    if (source.reading != Reading::kHistory) {
                      sum += digests[index];
                    } else if (index + 1 == some.size() || digests[index + 1] != digests[index]) {
                      sum += Digest(digests[index], rows.TimeOf(some[index]));
                    }
                  }
                  total += sum;
                });
  return total;
}

std::uint64_t DigestOfKeys(const Source& source, const UsedKeys& used, const TaskContext& context) {
  return DigestOfKeys(source, source.table->dimension(),
                      ListKeys(source, used, context.memory).span(), MomentOf(source, used),
                      context);
}

}  // namespace orrery::rollup_storage
