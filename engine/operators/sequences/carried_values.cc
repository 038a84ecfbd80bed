// The steps that give a row the values of others.

#include <algorithm>
#include <string_view>
#include <utility>

#include "engine/aggregates/text_states.h"
#include "engine/operators/sequences/slot_states.h"
#include "engine/operators/window_frames.h"
#include "proto/types/error.h"

namespace orrery {
namespace {

/// Zero bits mean that no row has come.
enum class CellState : std::uint8_t { kUnset, kNull, kValue };

/// Packed, since the misses in the cache are what a step costs.
template <typename T>
struct [[gnu::packed]] Cell {
  T value;
  CellState state;
};

template <>
struct Cell<std::string_view> {
  std::string_view value;
  CellState state;
};

template <typename T>
class Cells {
 public:
  Cells(std::size_t count, MemoryBudget& memory) : cells_(memory, kWindowPurpose, count) {}

  /// Stays in registers while a loop writes bytes.
  struct View {
    [[nodiscard]] Cell<T> Get(std::size_t place) const { return cells[place]; }
    void Set(std::size_t place, Cell<T> cell) const { cells[place] = cell; }
    void Prefetch(std::size_t place) const { __builtin_prefetch(cells + place, 1); }

    Cell<T>* cells;
  };
  [[nodiscard]] View view() { return {cells_.data()}; }

 private:
  BudgetedArray<Cell<T>> cells_;
};

template <>
class Cells<std::string_view> {
 public:
  Cells(std::size_t count, MemoryBudget& memory)
      : texts_(memory), states_(memory, kWindowPurpose, count) {
    texts_.GrowTo(count);
  }

  struct View {
    /// The text lasts until the cell is set.
    [[nodiscard]] Cell<std::string_view> Get(std::size_t place) const {
      return {texts->at(place), states[place]};
    }
    void Set(std::size_t place, Cell<std::string_view> cell) const {
      texts->Assign(place, cell.state == CellState::kValue ? cell.value : std::string_view());
      states[place] = cell.state;
    }
    void Prefetch(std::size_t place) const { __builtin_prefetch(states + place, 1); }

    TextStates* texts;
    CellState* states;
  };
  [[nodiscard]] View view() { return {&texts_, states_.data()}; }

 private:
  TextStates texts_;
  BudgetedArray<CellState> states_;
};

template <typename T>
auto CellsOf(const Column& column) {
  return [values = column.values<T>().data(), nulls = column.nulls().data()](std::size_t row) {
    return Cell<T>{values[row],
                   nulls != nullptr && nulls[row] != 0 ? CellState::kNull : CellState::kValue};
  };
}

enum class Carry : std::uint8_t { kEarlier, kFirst, kFinal };

template <typename T, Carry kCarry>
class CarriedValues final : public SlotStates {
 public:
  CarriedValues(std::size_t slot_count, std::size_t depth, MemoryBudget& memory)
      : depth_(depth), cells_(slot_count * depth, memory) {}

  void Preview(Slots slots, std::span<const Column> arguments) override {
    const auto cells = cells_.view();
    const auto cell_of = CellsOf<T>(arguments[0]);
    for (std::size_t row = 0; row < slots.size(); ++row) {
      cells.Set(slots[row], cell_of(row));
    }
  }

  [[nodiscard]] Column Advance(Slots slots, std::span<const Column> arguments) override {
    constexpr std::size_t kRowsAhead = 32;
    Column result = Column::Uninitialized(arguments[0].type(), slots.size());
    T* const values = result.mutable_values<T>().data();
    std::uint8_t* const nulls = result.mutable_nulls().data();
    const auto cells = cells_.view();
    const auto cell_of = CellsOf<T>(arguments[0]);
    const std::size_t depth = depth_;
    for (std::size_t row = 0; row < slots.size(); ++row) {
      if (row + kRowsAhead < slots.size()) {
        cells.Prefetch(slots[row + kRowsAhead] * depth);
      }
      // The oldest value comes first.
      std::size_t place = slots[row] * depth;
      if (kCarry == Carry::kFirst && cells.Get(place).state == CellState::kUnset) {
        cells.Set(place, cell_of(row));
      }
      const Cell<T> given = cells.Get(place);
      if constexpr (std::is_same_v<T, std::string_view>) {
        values[row] = result.StoreText(given.value);
      } else {
        values[row] = given.value;
      }
      nulls[row] = given.state == CellState::kValue ? 0 : 1;
      if constexpr (kCarry == Carry::kEarlier) {
        for (const std::size_t last = place + depth - 1; place < last; ++place) {
          cells.Set(place, cells.Get(place + 1));
        }
        cells.Set(place, cell_of(row));
      }
    }
    return result;
  }

 private:
  std::size_t depth_;
  Cells<T> cells_;
};

template <Carry kCarry>
SequenceStep CarryStep(const ExpressionPtr& value, std::size_t depth) {
  constexpr std::size_t kTextEntryBytes = 48;
  const Type type = value->type;
  return VisitPhysical(type, [&]<typename T>() -> SequenceStep {
    return {.type = type,
            .arguments = {value},
            .make =
                [depth](std::size_t slot_count, MemoryBudget& memory) {
                  return std::make_unique<CarriedValues<T, kCarry>>(slot_count, depth, memory);
                },
            .bytes_per_slot = depth * (type.holds_views() ? kTextEntryBytes : sizeof(Cell<T>)),
            .texts_per_slot = type.holds_views() ? depth : 0,
            .previews = kCarry == Carry::kFinal};
  });
}

/// Keeps the last values of each partition, and gives each row a group of those.
template <typename T>
class MovingAggregate final : public SlotStates {
 public:
  MovingAggregate(Aggregate aggregate, std::size_t slot_count, std::size_t length,
                  MemoryBudget& memory)
      : aggregate_(std::move(aggregate)),
        length_(length),
        memory_(memory),
        cells_(slot_count * length, memory) {}

  [[nodiscard]] Column Advance(Slots slots, std::span<const Column> arguments) override {
    const std::size_t part_rows = std::min(kBatchRows / length_, slots.size());
    RowList groups;
    for (std::uint32_t row = 0; row < part_rows; ++row) {
      groups.insert(groups.end(), length_, row);
    }
    Column result(aggregate_.type);
    for (std::size_t first = 0; first < slots.size(); first += part_rows) {
      const std::size_t count = std::min(part_rows, slots.size() - first);
      const Column frames = MoveFrames(slots, arguments[0], first, count);
      const std::unique_ptr<Accumulator> accumulator = MakeAccumulator(aggregate_, memory_);
      accumulator->GrowTo(count);
      accumulator->Update(std::span(groups).first(frames.size()), {&frames, 1});
      result.AppendColumn(accumulator->Finish(RowRange(0, count)));
    }
    return result;
  }

 private:
  /// The frames of these rows, end to end. A place before the partition's first row has NULL.
  Column MoveFrames(Slots slots, const Column& column, std::size_t first, std::size_t count) {
    constexpr std::size_t kRowsAhead = 16;
    const std::size_t length = length_;
    Column frames = Column::Uninitialized(column.type(), count * length);
    T* values = frames.mutable_values<T>().data();
    std::uint8_t* nulls = frames.mutable_nulls().data();
    const auto cells = cells_.view();
    const auto cell_of = CellsOf<T>(column);
    for (std::size_t row = first; row < first + count; ++row) {
      if (row + kRowsAhead < slots.size()) {
        cells.Prefetch(slots[row + kRowsAhead] * length);
        cells.Prefetch((slots[row + kRowsAhead] + 1) * length - 1);
      }
      const std::size_t last = (slots[row] + 1) * length - 1;
      for (std::size_t place = slots[row] * length; place <= last; ++place) {
        const Cell<T> cell = place < last ? cells.Get(place + 1) : cell_of(row);
        cells.Set(place, cell);
        *values++ = cell.value;
        *nulls++ = cell.state == CellState::kValue ? 0 : 1;
      }
    }
    return frames;
  }

  Aggregate aggregate_;
  std::size_t length_;
  MemoryBudget& memory_;
  Cells<T> cells_;
};

/// Peers are next to each other, so it remembers nothing.
class LastPeers final : public SlotStates {
 public:
  [[nodiscard]] Column Advance(Slots slots, std::span<const Column> arguments) override {
    const auto is_peer = arguments[1].values<std::int64_t>();
    if (std::ranges::count(is_peer, 1) == 0) {
      return arguments[0];
    }
    RowList last = RowRange(0, slots.size());
    for (std::size_t row = slots.size() - 1; row > 0; --row) {
      last[row - 1] = is_peer[row] != 0 ? last[row] : row - 1;
    }
    return arguments[0].Take(last);
  }
};

}  // namespace

SequenceStep ShiftStep(const ExpressionPtr& value, std::size_t distance) {
  return CarryStep<Carry::kEarlier>(value, distance);
}

SequenceStep FirstValueStep(const ExpressionPtr& value) {
  return CarryStep<Carry::kFirst>(value, 1);
}

SequenceStep FinalValueStep(const ExpressionPtr& value) {
  return CarryStep<Carry::kFinal>(value, 1);
}

SequenceStep MovingStep(const Aggregate& aggregate, std::size_t length) {
  return VisitPhysical(aggregate.arguments[0]->type, [&]<typename T>() -> SequenceStep {
    if constexpr (std::is_same_v<T, std::string_view>) {
      Fail(ErrorCode::kInternal, "Internal error: a moving frame holds no text.");
    } else {
      return {.type = aggregate.type,
              .arguments = aggregate.arguments,
              .make =
                  [aggregate, length](std::size_t slot_count, MemoryBudget& memory) {
                    return std::make_unique<MovingAggregate<T>>(aggregate, slot_count, length,
                                                                memory);
                  },
              .bytes_per_slot = length * sizeof(Cell<T>)};
    }
  });
}

SequenceStep LastPeerStep(const ExpressionPtr& value, const ExpressionPtr& is_peer) {
  return {value->type, {value, is_peer}, [](std::size_t, MemoryBudget&) {
            return std::make_unique<LastPeers>();
          }};
}

}  // namespace orrery
