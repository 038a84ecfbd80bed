#include "engine/operators/sequences/lane.h"

#include <algorithm>
#include <utility>

#include "engine/logical/column_set.h"
#include "engine/operators/window_frames.h"

namespace orrery {

CompiledSequence::CompiledSequence(SequenceProgram written, Layout source_layout)
    : program(std::move(written)) {
  Layout layout = std::move(source_layout);
  layout.insert(layout.end(), program.step_ids.begin(), program.step_ids.end());
  for (const SequenceStep& step : program.steps) {
    arguments.emplace_back(step.arguments, layout);
  }
  if (program.filter) {
    filter.emplace(program.filter, layout);
  }
  if (program.ties) {
    ties_position = PositionOf(layout, *program.ties);
  }
  Layout kept = program.output;
  if (program.aggregates) {
    ColumnSet read;
    for (const auto& [id, aggregate] : *program.aggregates) {
      read.AddReadBy(aggregate.arguments);
      read.AddReadBy(aggregate.filter);
    }
    kept = read.Among(layout);
    for (const auto& [id, aggregate] : *program.aggregates) {
      feeds.emplace_back(aggregate, kept);
    }
  }
  for (const ColumnId id : kept) {
    kept_positions.push_back(PositionOf(layout, id));
  }
}

Lane::Lane(const CompiledSequence& compiled, std::size_t slot_count, MemoryBudget& memory)
    : compiled_(compiled),
      is_used_(memory, kWindowPurpose, compiled.program.aggregates ? slot_count : 0),
      turns_(compiled.program.steps.size() + compiled.feeds.size() + 2) {
  for (const SequenceStep& step : compiled.program.steps) {
    states_.push_back(step.make ? step.make(slot_count, memory) : nullptr);
  }
  for (const AggregateFeed& feed : compiled.feeds) {
    accumulators_.emplace_back(MakeAccumulator(feed.aggregate(), memory))->GrowTo(slot_count);
  }
}

void Lane::Preview(std::size_t ticket, const Sequence& sequence) {
  turns_.back().Pass(ticket, [&] {
    for (std::size_t step = 0; step < states_.size() && !sequence.slots.empty(); ++step) {
      if (compiled_.program.steps[step].previews) {
        states_[step]->Preview(sequence.slots,
                               compiled_.arguments[step].Evaluate(sequence.rows).columns);
      }
    }
  });
}

Batch Lane::Advance(std::size_t ticket, Sequence sequence, std::size_t first_step) {
  const RowList& slots = sequence.slots;
  Batch& rows = sequence.rows;
  for (std::size_t step = first_step; step < states_.size(); ++step) {
    const Batch arguments = slots.empty() ? Batch() : compiled_.arguments[step].Evaluate(rows);
    if (states_[step]) {
      turns_[step].Pass(ticket, [&] {
        if (!slots.empty()) {
          rows.columns.push_back(states_[step]->Advance(slots, arguments.columns));
        }
      });
    } else if (!slots.empty()) {
      rows.columns.push_back(arguments.columns[0]);
      if (compiled_.program.steps[step].filters) {
        KeepMarked(sequence);
      }
    }
  }
  if (!slots.empty()) {
    KeepPassing(sequence);
  }
  if (!compiled_.program.aggregates) {
    return std::move(rows);
  }
  turns_[states_.size()].Pass(ticket, [&] {
    std::uint8_t* const is_used = is_used_.data();
    for (const std::uint32_t slot : slots) {
      is_used[slot] = 1;
    }
  });
  for (std::size_t place = 0; place < accumulators_.size(); ++place) {
    turns_[states_.size() + 1 + place].Pass(ticket, [&] {
      if (!slots.empty()) {
        compiled_.feeds[place].Update(*accumulators_[place], slots, rows);
      }
    });
  }
  return {};
}

void Lane::KeepMarked(Sequence& sequence) const {
  const Column marks = sequence.rows.columns.back();
  const auto is_met = marks.values<std::int64_t>();
  RowList kept = RowRange(0, sequence.slots.size());
  std::erase_if(kept, [&](std::uint32_t row) { return is_met[row] == 0 || marks.IsNull(row); });
  Batch rows = sequence.rows.Take(kept);
  if (const std::optional<std::size_t> position = compiled_.ties_position) {
    // Two rows tie in as many keys as all the neighbours between them do.
    const auto all = sequence.rows.columns[*position].values<std::int64_t>();
    Column ties = Column::Uninitialized(kBigIntType, kept.size());
    std::int64_t* next = ties.mutable_values<std::int64_t>().data();
    for (std::uint32_t first = 0; const std::uint32_t row : kept) {
      *next++ = std::ranges::min(all.subspan(first, row + 1 - first));
      first = row + 1;
    }
    rows.columns[*position] = std::move(ties);
  }
  for (std::uint32_t& row : kept) {
    row = sequence.slots[row];
  }
  sequence.rows = std::move(rows);
  sequence.slots = std::move(kept);
}

void Lane::KeepPassing(Sequence& sequence) const {
  Batch kept{sequence.rows.row_count};
  for (const std::size_t position : compiled_.kept_positions) {
    kept.columns.push_back(sequence.rows.columns[position]);
  }
  if (compiled_.filter) {
    if (RowList passing = compiled_.filter->Select(sequence.rows);
        passing.size() < kept.row_count) {
      kept = kept.Take(passing);
      if (compiled_.program.aggregates) {
        std::ranges::transform(passing, passing.begin(),
                               [&](std::uint32_t row) { return sequence.slots[row]; });
        sequence.slots = std::move(passing);
      }
    }
  }
  sequence.rows = std::move(kept);
}

Batch Lane::Flush(std::size_t ticket, std::size_t first_slot, std::size_t end_slot) {
  const SequenceProgram::Delay& delay = compiled_.program.delay;
  Sequence padding;
  for (std::size_t slot = first_slot; slot < end_slot; ++slot) {
    padding.slots.insert(padding.slots.end(), delay.rows, slot);
  }
  padding.rows.row_count = padding.slots.size();
  for (const Type type : delay.types) {
    padding.rows.columns.push_back(Column::Repeat(Value::Null(type), padding.slots.size()));
  }
  return Advance(ticket, std::move(padding), delay.first_step);
}

void Lane::Break(const std::exception_ptr& failure) {
  for (Turnstile& turns : turns_) {
    turns.Break(failure);
  }
}

RowList Lane::UsedSlots(std::size_t first_slot, std::size_t end_slot) const {
  RowList slots = RowRange(first_slot, end_slot - first_slot);
  std::erase_if(slots, [&](std::uint32_t slot) { return is_used_[slot] == 0; });
  return slots;
}

void Lane::AppendAggregates(Slots slots, Batch& groups) const {
  for (const std::unique_ptr<Accumulator>& accumulator : accumulators_) {
    groups.columns.push_back(accumulator->Finish(slots));
  }
}

}  // namespace orrery
