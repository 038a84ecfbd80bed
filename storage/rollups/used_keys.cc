#include "storage/rollups/used_keys.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <functional>
#include <optional>

#include "runtime/mutex.h"
#include "storage/rollups/digests.h"

namespace orrery::rollup_storage {
namespace {

constexpr std::size_t kMorselKeys = 16384;
constexpr std::size_t kMorselBlocks = 8;
constexpr std::string_view kUsedKeysPurpose = "Finding the keys that a rollup uses";

/// Thread safety: safe until `Finish`.
class KeyMarks {
 public:
  /// For the ordinals below `limit`.
  KeyMarks(std::size_t limit, MemoryBudget& memory)
      : words_(memory, kUsedKeysPurpose, limit / kOrdinalsPerWord + 1) {}

  void MarkWord(std::size_t index, std::uint64_t bits) {
    const std::atomic_ref<std::uint64_t> word(words_[index]);
    if ((word.load(std::memory_order_relaxed) & bits) != bits) {
      word.fetch_or(bits, std::memory_order_relaxed);
    }
  }
  void Mark(std::span<const Code> ordinals) {
    for (const Code ordinal : ordinals) {
      MarkWord(ordinal / kOrdinalsPerWord, std::uint64_t{1} << ordinal % kOrdinalsPerWord);
    }
  }
  [[nodiscard]] bool HasAll(Code first, Code last) {
    for (Code ordinal = first; ordinal <= last; ++ordinal) {
      const std::uint64_t word =
          std::atomic_ref(words_[ordinal / kOrdinalsPerWord]).load(std::memory_order_relaxed);
      if ((word >> ordinal % kOrdinalsPerWord & 1) == 0) {
        return false;
      }
      ordinal |= word == ~std::uint64_t{0} ? kOrdinalsPerWord - 1 : 0;
    }
    return true;
  }

  void Finish(OrdinalSet& set) const {
    for (std::uint32_t index = 0; index < words_.size(); ++index) {
      // NULL is no key.
      set.Append({index, 1, index == 0 ? words_[0] & ~std::uint64_t{1} : words_[index]});
    }
  }

 private:
  BudgetedArray<std::uint64_t> words_;
};

BudgetedArray<Code> ListKeys(const Source& source, const UsedKeys& used, MemoryBudget& memory) {
  BudgetedArray<Code> ordinals(memory, kUsedKeysPurpose);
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
void ForRowsOfKeys(const Source& source, const DimensionRows& dimension,
                   std::span<const Code> ordinals, std::int64_t moment, const TaskContext& context,
                   const std::function<void(std::span<const std::uint32_t>)>& visit) {
  const auto visit_morsel = [&](std::size_t morsel, std::size_t /*worker*/) {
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
    visit(rows);
  };
  if (ordinals.size() <= kMorselKeys) {
    visit_morsel(0, 0);
  } else {
    context.ParallelFor((ordinals.size() + kMorselKeys - 1) / kMorselKeys, visit_morsel);
  }
}

/// Some rows of a table that a piece reads: a block, or rows of a dimension.
struct ReachedRows {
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
        FindOrdinals(source, durable_sizes[found_.size()], used);
      }
      if (source.reading == Reading::kHistory && source.time) {
        used.until = LastTime(source);
      }
      found_.push_back(std::move(used));
    }
    return std::move(found_);
  }

 private:
  /// Requires: the piece does not depend on all its rows.
  void ForReachedRows(std::size_t table, const std::function<void(const ReachedRows&)>& visit) {
    const Source& source = sources_.tables[table];
    if (source.is_resident()) {
      const DimensionRows& dimension = source.table->dimension();
      ForRowsOfKeys(source, dimension, ListKeys(source, found_[table], context_.memory).span(),
                    MomentOf(source, found_[table]), context_,
                    [&](auto rows) { visit({.dimension = &dimension, .rows = rows}); });
      return;
    }
    const StoredSegment* segment = table == 0 ? &segment_ : segment_.parent();
    const BlockRange blocks = table == 0 ? blocks_
                                         : BlockRange{segment_.parent_block(blocks_.first),
                                                      segment_.parent_block(blocks_.end - 1) + 1};
    const auto visit_morsel = [&](std::size_t morsel, std::size_t /*worker*/) {
      const std::size_t first = blocks.first + morsel * kMorselBlocks;
      for (std::size_t block = first; block < std::min(first + kMorselBlocks, blocks.end);
           ++block) {
        visit({segment, block});
      }
    };
    context_.ParallelFor((blocks.size() + kMorselBlocks - 1) / kMorselBlocks, visit_morsel);
  }

  [[nodiscard]] std::optional<std::size_t> OrdinalColumn(const Source& source) const {
    for (const ForeignKey& key : sources_.tables[source.parent].table->definition().foreign_keys) {
      if (key.target == source.table->definition().id && key.columns == source.key) {
        return key.ordinal_column;
      }
    }
    return std::nullopt;
  }

  void FindOrdinals(const Source& source, Code durable_size, UsedKeys& used) {
    if (sources_.tables[source.parent].reading == Reading::kAllRows) {
      used.all_from = 1;
      return;
    }
    const KeySpace& keys = source.table->keys();
    const std::optional<std::size_t> stored = OrdinalColumn(source);
    KeyMarks marks(keys.size(), context_.memory);
    std::atomic<bool> has_unknown = false;
    ForReachedRows(source.parent, [&](const ReachedRows& reached) {
      if (!stored) {
        std::vector<Column> key;
        for (const std::size_t column : source.key) {
          key.push_back(reached.Values(column));
        }
        std::vector<Code> ordinals(key.front().size());
        keys.Find(key, ordinals);
        for (std::size_t row = 0; row < ordinals.size(); ++row) {
          if (ordinals[row] == 0 || ordinals[row] >= durable_size) {
            ordinals[row] = 0;
            if (std::ranges::none_of(key, [&](const Column& part) { return part.IsNull(row); })) {
              has_unknown = true;
            }
          }
        }
        marks.Mark(ordinals);
        return;
      }
      if (reached.segment != nullptr) {
        const BlockStatistics& statistics = reached.segment->statistics(reached.block, *stored);
        if (statistics.all_null() || marks.HasAll(statistics.min_code, statistics.max_code)) {
          return;
        }
      }
      marks.Mark(reached.Codes(*stored));
    });
    marks.Finish(used.ordinals);
    used.all_from = has_unknown ? durable_size : UsedKeys::kNoMore;
  }

  std::int64_t LastTime(const Source& source) {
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
    KeyMarks marks(words * kOrdinalsPerWord, context.memory);
    for (const std::span<const UsedKeys> part : parts) {
      part[table].ordinals.ForEachWord(std::bind_front(&KeyMarks::MarkWord, &marks));
    }
    marks.Finish(all.ordinals);
    united.push_back(std::move(all));
  }
  return united;
}

std::uint64_t DigestOfKeys(const Source& source, const DimensionRows& rows,
                           std::span<const Code> ordinals, std::int64_t moment,
                           const TaskContext& context) {
  std::atomic<std::uint64_t> total = 0;
  ForRowsOfKeys(source, rows, ordinals, moment, context, [&](std::span<const std::uint32_t> some) {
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
