#include "storage/write/unknown_keys.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "storage/rows/row_comparison.h"
#include "storage/rows/stored_rows.h"
#include "storage/segment/segment_scan.h"
#include "storage/sort/row_sort.h"
#include "storage/write/key_locator.h"

namespace orrery {
namespace {

constexpr std::uint64_t kMaxHeldKeys = std::uint64_t{1} << 30;

void CountInDimension(const LoadedRows& rows, std::size_t column, const DimensionRows& target,
                      const WriteContext& context, UnknownKeys& unknown) {
  const KeyStore& keys = *target.layout()->keys;
  const auto count = [&](const Column& ordinals) {
    for (const std::int64_t wide : ordinals.values<std::int64_t>()) {
      const auto ordinal = static_cast<Code>(wide);
      if (ordinal != 0 && target.LatestRow(ordinal) == 0 && unknown.row_count++ == 0) {
        std::vector<Column> key(keys.types().size());
        for (std::size_t part = 0; part < key.size(); ++part) {
          key[part] = keys.Decode({&ordinal, 1}, part);
        }
        unknown.example = KeyText(key, 0);
      }
    }
  };
  for (const Batch& piece : rows.pieces) {
    count(piece.columns[column]);
  }
  for (const SegmentPtr& segment : rows.segments) {
    ScanBlocks(
        *segment, context,
        [&](std::size_t block) {
          return target.HasAllKeysUpTo(segment->statistics(block, column).max_code)
                     ? Batch{}
                     : Batch{segment->row_count(block), {segment->ReadStored(block, column)}};
        },
        [&](const Batch& ordinals) { count(ordinals.columns.front()); });
  }
}

/// Looks keys up in a table on disk, in sorted batches as large as memory allows.
class DiskKeyCounter {
 public:
  DiskKeyCounter(const StoredTable& target, const WriteContext& context, UnknownKeys& unknown)
      : target_(target),
        context_(context),
        unknown_(unknown),
        reservation_(context.task.memory, "Checking foreign keys") {}

  /// `key` is in the target's `KeyOrder()`.
  void Add(Batch key) {
    if (key.row_count == 0) {
      return;
    }
    if (std::ranges::any_of(key.columns, &Column::may_have_nulls)) {
      std::vector<std::uint32_t> whole;
      for (std::uint32_t row = 0; row < key.row_count; ++row) {
        if (std::ranges::none_of(key.columns,
                                 [&](const Column& part) { return part.IsNull(row); })) {
          whole.push_back(row);
        }
      }
      key = key.Take(whole);
    }
    const std::size_t bytes =
        MeasureRows(key) + key.row_count * SortBytesPerRow(key.columns.size());
    if (reservation_.bytes() + bytes > context_.WorkingBytes(reservation_.bytes())) {
      Flush();
    }
    reservation_.Grow(bytes);
    pending_.push_back(std::move(key));
  }

  void Flush() {
    if (pending_.empty()) {
      return;
    }
    std::vector<Column> key = Concatenate(*target_.layout(), std::exchange(pending_, {})).columns;
    std::vector<SortKeyColumn> order;
    order.reserve(key.size());
    for (const Column& part : key) {
      order.push_back({part});
    }
    key = TakeKeys(key, SortedOrder(order, context_.task));
    const std::vector<std::int64_t> found =
        LocateKeys(target_.stored_segments(), key, context_.task);
    if (const auto first = std::ranges::find(found, kNoSuchRow);
        first != found.end() && unknown_.row_count == 0) {
      unknown_.example = KeyText(InDeclaredOrder(key), first - found.begin());
    }
    unknown_.row_count += std::ranges::count(found, kNoSuchRow);
    reservation_.Resize(0);
  }

 private:
  [[nodiscard]] std::vector<Column> InDeclaredOrder(std::span<const Column> key) const {
    const std::vector<std::size_t> order = target_.layout()->KeyOrder();
    std::vector<Column> declared;
    for (const std::size_t column : target_.definition().primary_key) {
      declared.push_back(key[std::ranges::find(order, column) - order.begin()]);
    }
    return declared;
  }

  const StoredTable& target_;
  const WriteContext& context_;
  UnknownKeys& unknown_;
  std::vector<Batch> pending_;
  MemoryReservation reservation_;
};

/// All the keys of a table on disk, if that is less work than sorting `loaded_rows`, and they fit.
std::unique_ptr<KeyStore> HoldKeys(const StoredTable& target, std::uint64_t loaded_rows,
                                   const WriteContext& context) {
  constexpr std::size_t kMostBytesOfAKey = 64;
  const std::vector<std::size_t> columns = target.layout()->KeyOrder();
  if (target.row_count() > loaded_rows || target.row_count() >= kMaxHeldKeys) {
    return nullptr;
  }
  auto keys = std::make_unique<KeyStore>(0, target.layout()->types(columns), context.task.memory);
  const std::size_t most_bytes = context.WorkingBytes() / 3;
  for (const SegmentPtr& segment : target.stored_segments()) {
    for (std::size_t block = 0; block < segment->block_count(); ++block) {
      context.task.cancellation.Check();
      const Batch live = segment->WithoutDeleted(
          block, {segment->row_count(block), segment->ReadKey(block, columns)});
      if (keys->memory_bytes() + MeasureRows(live) + live.row_count * kMostBytesOfAKey >
          most_bytes) {
        return nullptr;
      }
      if (std::vector<Code> codes(live.row_count); !codes.empty()) {
        keys->Intern(live.columns, codes);
      }
    }
  }
  return keys;
}

/// The rows whose keys `known`, which may be null, lacks.
Batch WithoutKnownKeys(Batch key, const KeyStore* known) {
  if (known == nullptr || key.row_count == 0) {
    return key;
  }
  std::vector<Code> codes(key.row_count);
  known->FindInDraft(key.columns, codes);
  std::vector<std::uint32_t> rest;
  for (std::uint32_t row = 0; row < codes.size(); ++row) {
    if (codes[row] == 0) {
      rest.push_back(row);
    }
  }
  return key.Take(rest);
}

void CountOnDisk(const LoadedRows& rows, const ForeignKey& key, const StoredTable& target,
                 const WriteContext& context, UnknownKeys& unknown) {
  const std::vector<std::size_t>& declared = target.definition().primary_key;
  std::vector<std::size_t> columns;
  for (const std::size_t column : target.layout()->KeyOrder()) {
    columns.push_back(key.columns[std::ranges::find(declared, column) - declared.begin()]);
  }
  std::uint64_t row_count = 0;
  for (const Batch& piece : rows.pieces) {
    row_count += piece.row_count;
  }
  for (const SegmentPtr& segment : rows.segments) {
    row_count += segment->state().live_row_count();
  }
  const std::unique_ptr<KeyStore> known = HoldKeys(target, row_count, context);
  DiskKeyCounter counter(target, context, unknown);
  for (const Batch& piece : rows.pieces) {
    counter.Add(
        WithoutKnownKeys({piece.row_count, ValuesOf(rows.layout, columns, piece)}, known.get()));
  }
  for (const SegmentPtr& segment : rows.segments) {
    ScanBlocks(
        *segment, context,
        [&](std::size_t block) {
          return WithoutKnownKeys({segment->row_count(block), segment->ReadKey(block, columns)},
                                  known.get());
        },
        [&](Batch values) { counter.Add(std::move(values)); });
  }
  counter.Flush();
}

}  // namespace

UnknownKeys CountUnknownKeys(const LoadedRows& rows, const ForeignKey& key,
                             const DatabaseState& state, const WriteContext& context) {
  const StoredTable& target = state.table(key.target);
  UnknownKeys unknown{rows.layout.ColumnNames(key.columns),
                      target.definition().qualified_name().Label()};
  if (key.ordinal_column) {
    CountInDimension(rows, *key.ordinal_column, target.dimension(), context, unknown);
  } else {
    CountOnDisk(rows, key, target, context, unknown);
  }
  return unknown;
}

}  // namespace orrery
