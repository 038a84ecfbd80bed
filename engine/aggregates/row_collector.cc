#include "engine/aggregates/row_collector.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>

#include "engine/aggregates/state_accumulator.h"
#include "proto/types/error.h"
#include "proto/types/interval.h"
#include "proto/types/ordering.h"

namespace orrery {
namespace {

std::uint64_t MixHash(std::uint64_t hash, std::uint64_t word) {
  const UInt128 product = UInt128{hash ^ word ^ 0xA076'1D64'78BD'642F} * 0x9E37'79B9'7F4A'7C15;
  return static_cast<std::uint64_t>(product >> 64) ^ static_cast<std::uint64_t>(product);
}

/// The part of a value that decides whether two are equal.
template <typename T>
T Identity(T value, Type type) {
  if constexpr (std::is_same_v<T, Int128>) {
    return type.id == TypeId::kInterval ? IntervalLength(value) : value;
  }
  return value;
}

std::uint64_t HashWord(std::int64_t value) { return value; }
std::uint64_t HashWord(Int128 value) {
  return MixHash(0, value >> 64) ^ static_cast<std::uint64_t>(value);
}
std::uint64_t HashWord(double value) { return std::bit_cast<std::uint64_t>(Canonical(value)); }
std::uint64_t HashWord(std::string_view value) { return std::hash<std::string_view>()(value); }

bool SameCell(const Column& left, std::size_t left_row, const Column& right,
              std::size_t right_row) {
  if (left.IsNull(left_row) || right.IsNull(right_row)) {
    return left.IsNull(left_row) == right.IsNull(right_row);
  }
  return VisitPhysical(left.type(), [&]<typename T>() {
    return Compare(Identity(left.values<T>()[left_row], left.type()),
                   Identity(right.values<T>()[right_row], left.type())) == 0;
  });
}

}  // namespace

RowCollector::RowCollector(const Aggregate& aggregate, MemoryBudget& memory,
                           std::size_t value_index)
    : aggregate_(aggregate),
      value_index_(value_index),
      column_memory_(memory, kAggregatePurpose),
      groups_(memory, kAggregatePurpose),
      previous_row_(memory, kAggregatePurpose),
      slots_(memory, kAggregatePurpose) {
  for (std::size_t i = 0; i < aggregate.arguments.size(); ++i) {
    columns_.emplace_back(aggregate.arguments[i]->type);
    if (IsStored(i)) {
      stored_.push_back(i);
    }
  }
}

bool RowCollector::IsStored(std::size_t argument) const {
  return argument == value_index_ ||
         aggregate_.arguments[argument]->kind != ExpressionKind::kConstant;
}

void RowCollector::Update(std::span<const std::uint32_t> groups,
                          std::span<const Column> arguments) {
  std::vector<std::uint32_t> rows;
  rows.reserve(groups.size());
  ForEachCompleteRow(groups.size(), arguments.subspan(value_index_, 1),
                     [&](std::size_t row) { rows.push_back(row); });
  if (previous_row_.size() + rows.size() > std::numeric_limits<std::int32_t>::max()) {
    Fail(ErrorCode::kResourceExhausted,
         "{} cannot keep more than 2 billion values. Filter out more rows.", aggregate_.name);
  }
  if (aggregate_.distinct) {
    rows = NewRows(rows, groups, arguments);
  }
  Store(rows, arguments);
  for (const std::uint32_t row : rows) {
    Group& group = groups_[groups[row]];
    previous_row_.Append(group.last_row);
    group = {static_cast<std::uint32_t>(previous_row_.size() - 1), group.count + 1};
  }
}

void RowCollector::Store(std::span<const std::uint32_t> rows, std::span<const Column> arguments) {
  const auto held_bytes = [&] {
    std::size_t bytes = 0;
    for (const std::size_t i : stored_) {
      bytes += columns_[i].ByteSize();
    }
    return bytes;
  };
  for (const std::size_t i : stored_) {
    columns_[i].AppendRows(arguments[i], rows);
  }
  // A column doubles unannounced, so room for its next step is reserved ahead.
  column_memory_.Resize(held_bytes() * 2);
}

void RowCollector::ReserveSlots(std::size_t rows) {
  if (rows * 3 < slots_.size() * 2) {
    return;
  }
  BudgetedArray<Slot> grown(memory(), kAggregatePurpose, std::bit_ceil(rows * 3 / 2 + 2));
  const std::size_t mask = grown.size() - 1;
  for (const Slot& slot : slots_.span()) {
    if (slot.row_plus_one != 0) {
      std::size_t index = slot.hash & mask;
      while (grown[index].row_plus_one != 0) {
        index = (index + 1) & mask;
      }
      grown[index] = slot;
    }
  }
  slots_ = std::move(grown);
}

std::vector<std::uint32_t> RowCollector::NewRows(std::span<const std::uint32_t> candidates,
                                                 std::span<const std::uint32_t> groups,
                                                 std::span<const Column> arguments) {
  const std::size_t stored_rows = previous_row_.size();
  ReserveSlots(stored_rows + candidates.size());
  const std::size_t mask = slots_.size() - 1;
  std::vector<std::uint64_t> hashes(groups.size());
  std::ranges::transform(groups, hashes.begin(),
                         [](std::uint32_t group) { return MixHash(0, group); });
  for (const std::size_t i : stored_) {
    const Column& column = arguments[i];
    VisitPhysical(column.type(), [&]<typename T>() {
      const auto values = column.values<T>();
      for (const std::uint32_t row : candidates) {
        hashes[row] = MixHash(
            hashes[row], column.IsNull(row) ? 0 : HashWord(Identity(values[row], column.type())));
        __builtin_prefetch(&slots_[hashes[row] & mask]);
      }
    });
  }
  std::vector<std::uint32_t> added;
  // An earlier row of this batch is not stored yet, so it is read from the arguments.
  const auto same_row = [&](std::uint32_t known, std::uint32_t row) {
    return std::ranges::all_of(stored_, [&](std::size_t i) {
      return known < stored_rows
                 ? SameCell(columns_[i], known, arguments[i], row)
                 : SameCell(arguments[i], added[known - stored_rows], arguments[i], row);
    });
  };
  for (const std::uint32_t row : candidates) {
    const auto hash = static_cast<std::uint32_t>(hashes[row]);
    for (std::size_t index = hash & mask;; index = (index + 1) & mask) {
      Slot& slot = slots_[index];
      if (slot.row_plus_one == 0) {
        added.push_back(row);
        slot = {hash, groups[row], static_cast<std::uint32_t>(stored_rows + added.size())};
        break;
      }
      if (slot.hash == hash && slot.group == groups[row] && same_row(slot.row_plus_one - 1, row)) {
        break;
      }
    }
  }
  return added;
}

void RowCollector::Merge(const Accumulator& other, std::span<const std::uint32_t> from,
                         std::span<const std::uint32_t> to) {
  constexpr std::size_t kStepRows = 4096;
  const auto& source = static_cast<const RowCollector&>(other);
  std::vector<std::uint32_t> rows;
  std::vector<std::uint32_t> groups;
  const auto flush = [&] {
    Update(groups, source.Take(rows, columns_.size()));
    rows.clear();
    groups.clear();
  };
  BudgetedArray<std::uint32_t> members(memory(), kAggregatePurpose);
  for (std::size_t i = 0; i < from.size(); ++i) {
    members.GrowTo(source.RowCount(from[i]));
    const auto listed = members.span().first(source.RowCount(from[i]));
    source.ListRows(from[i], listed);
    for (const std::uint32_t row : listed) {
      rows.push_back(row);
      groups.push_back(to[i]);
      if (rows.size() == kStepRows) {
        flush();
      }
    }
  }
  flush();
}

void RowCollector::ListRows(std::uint32_t group, std::span<std::uint32_t> rows) const {
  std::uint32_t row = groups_[group].last_row;
  for (std::size_t i = rows.size(); i-- > 0; row = previous_row_[row]) {
    rows[i] = row;
  }
}

std::vector<Column> RowCollector::Take(std::span<const std::uint32_t> rows,
                                       std::size_t count) const {
  std::vector<Column> taken;
  taken.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    taken.push_back(IsStored(i) ? columns_[i].Take(rows)
                                : Column::Repeat(aggregate_.arguments[i]->constant, rows.size()));
  }
  return taken;
}

}  // namespace orrery
