#include "engine/operators/sequences/sequence_pass.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>

#include "engine/operators/sequences/lane.h"
#include "engine/operators/window_frames.h"
#include "proto/types/text_meter.h"

namespace orrery {
namespace {

constexpr std::size_t kMaxLanes = 32;

void GiveInStretches(Batch rows, const BatchSink& sink) {
  if (rows.row_count > kStretchRows) {
    for (std::size_t first = 0; first < rows.row_count; first += kStretchRows) {
      sink(rows.Slice(first, std::min(kStretchRows, rows.row_count - first)));
    }
  } else if (rows.row_count > 0) {
    sink(std::move(rows));
  }
}

class ReservingMeter final : public TextMeter {
 public:
  explicit ReservingMeter(MemoryReservation& reservation) : reservation_(reservation) {}

  void Charge(std::size_t bytes) override { reservation_.Grow(bytes); }

 private:
  MemoryReservation& reservation_;
};

class LanePass final : public SequencePass {
 public:
  LanePass(std::unique_ptr<SequenceSource> source, SequenceProgram program,
           const TaskContext& context)
      : source_(std::move(source)),
        compiled_(std::move(program), source_->layout()),
        program_(compiled_.program),
        context_(context),
        layout_(program_.output),
        previews_(std::ranges::any_of(program_.steps, &SequenceStep::previews)) {
    for (std::size_t place = 0; place < compiled_.feeds.size(); ++place) {
      layout_.push_back((*program_.aggregates)[place].id);
    }
  }

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  [[nodiscard]] bool TryToPrepare() override {
    SequenceNeeds needs{.bytes_per_slot = 1, .column_count = program_.steps.size()};
    for (const SequenceStep& step : program_.steps) {
      needs.bytes_per_slot += step.bytes_per_slot;
      needs.texts_per_slot += step.texts_per_slot;
    }
    for (const AggregateFeed& feed : compiled_.feeds) {
      needs.bytes_per_slot += StateBytesOf(feed.aggregate());
      needs.texts_per_slot += StateTextsOf(feed.aggregate());
    }
    // Dealing rows out has its price, and two workers seldom want the same turn at once.
    needs.lane_count =
        std::clamp<std::size_t>(std::bit_ceil(context_.worker_count()) / 2, 1, kMaxLanes);
    shape_ = source_->Open(needs);
    holds_text_ = needs.texts_per_slot > 0 || (shape_ && shape_->has_long_slices_of_text) ||
                  std::ranges::any_of(program_.steps, &Type::holds_views, &SequenceStep::type);
    return shape_.has_value();
  }

  [[nodiscard]] bool holds_text() const override { return holds_text_; }

  std::size_t Open() override {
    if (shape_->has_whole_partitions) {
      return shape_->slice_count;
    }
    lanes_.resize(shape_->lane_count);
    context_.ParallelFor(lanes_.size(), [&](std::size_t lane, std::size_t) {
      lanes_[lane] = std::make_unique<Lane>(compiled_, shape_->slots_per_lane, context_.memory);
    });
    if (previews_) {
      context_.ParallelFor(shape_->slice_count, [&](std::size_t, std::size_t worker) {
        MemoryReservation text(context_.memory, kWindowPurpose);
        WithNextTicket(text, [&](std::size_t ticket) {
          for (std::size_t lane = 0; const Sequence& rows : source_->Read(ticket, worker)) {
            lanes_[lane++]->Preview(ticket, rows);
          }
        });
      });
      next_ticket_ = 0;
    }
    const std::size_t pieces = PieceCount(shape_->slots_per_lane, kBatchRows);
    const std::size_t tickets = shape_->slice_count + (program_.delay.rows > 0 ? pieces : 0);
    if (!program_.aggregates) {
      return tickets;
    }
    context_.ParallelFor(tickets,
                         [&](std::size_t, std::size_t worker) { AdvanceLanes(worker, nullptr); });
    return pieces * lanes_.size();
  }

  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    if (shape_->has_whole_partitions) {
      ProduceWhole(morsel, worker, sink);
    } else if (program_.aggregates) {
      const std::size_t lane = morsel % lanes_.size();
      GiveGroups(*lanes_[lane], morsel / lanes_.size() * kBatchRows, shape_->slots_per_lane, sink,
                 [&](Slots slots) { return source_->Label(lane, slots); });
    } else {
      AdvanceLanes(worker, sink);
    }
  }

  [[nodiscard]] ExplainNode Explain(const ColumnNamer& name) const override {
    std::string text = program_.describe(name);
    if (shape_ && shape_->has_whole_partitions) {
      text += " [partitions in stored order]";
    } else if (shape_) {
      text +=
          fmt::format(" [states in an array of {}]", shape_->lane_count * shape_->slots_per_lane);
    }
    return {text, {source_->Explain(name)}};
  }

 private:
  /// Adds the text that `work` makes to `text`. One long value may be given to every row.
  template <typename Work>
  auto Metered(MemoryReservation& text, const Work& work) const {
    std::optional<ReservingMeter> meter;
    if (holds_text_) {
      meter.emplace(text);
    }
    return work();
  }

  /// A morsel takes the next ticket rather than its own number, so that all before it are running.
  template <typename Work>
  void WithNextTicket(MemoryReservation& text, const Work& work) {
    try {
      Metered(text, [&] { work(next_ticket_++); });
    } catch (...) {
      for (const std::unique_ptr<Lane>& lane : lanes_) {
        lane->Break(std::current_exception());
      }
      throw;
    }
  }

  /// `sink` may be empty if the rows are aggregated.
  void AdvanceLanes(std::size_t worker, const BatchSink& sink) {
    MemoryReservation text(context_.memory, kWindowPurpose);
    std::vector<Batch> results;
    WithNextTicket(text, [&](std::size_t ticket) {
      if (ticket < shape_->slice_count) {
        for (Sequence& rows : source_->Read(ticket, worker)) {
          results.push_back(lanes_[results.size()]->Advance(ticket, std::move(rows)));
        }
        return;
      }
      const std::size_t first = (ticket - shape_->slice_count) * kBatchRows;
      for (const std::unique_ptr<Lane>& lane : lanes_) {
        results.push_back(
            lane->Flush(ticket, first, std::min(first + kBatchRows, shape_->slots_per_lane)));
      }
    });
    // The sink comes after all the turns, since it may take long, or throw to end the morsel.
    for (Batch& rows : results) {
      GiveInStretches(std::move(rows), sink);
    }
  }

  void ProduceWhole(std::size_t slice, std::size_t worker, const BatchSink& sink) const {
    MemoryReservation text(context_.memory, kWindowPurpose);
    Sequence sequence = Metered(text, [&] { return std::move(source_->Read(slice, worker)[0]); });
    const Batch partitions = std::move(sequence.partitions);
    const std::size_t count = partitions.row_count;
    Lane lane(compiled_, count, context_.memory);
    const auto advance = [&] {
      lane.Preview(0, sequence);
      return lane.Advance(0, std::move(sequence));
    };
    GiveInStretches(Metered(text, advance), sink);
    for (std::size_t first = 0; program_.delay.rows > 0 && first < count; first += kBatchRows) {
      const auto flush = [&] {
        return lane.Flush(1 + first / kBatchRows, first, std::min(first + kBatchRows, count));
      };
      GiveInStretches(Metered(text, flush), sink);
    }
    for (std::size_t first = 0; program_.aggregates && first < count; first += kBatchRows) {
      GiveGroups(lane, first, count, sink,
                 [&](Slots slots) { return partitions.Take(slots).columns; });
    }
  }

  /// For a batch's worth of slots.
  template <typename Labeller>
  void GiveGroups(const Lane& lane, std::size_t first, std::size_t slot_count,
                  const BatchSink& sink, const Labeller& label) const {
    const RowList slots = lane.UsedSlots(first, std::min(first + kBatchRows, slot_count));
    if (!slots.empty()) {
      Batch groups{slots.size(), program_.output.empty() ? std::vector<Column>() : label(slots)};
      lane.AppendAggregates(slots, groups);
      sink(std::move(groups));
    }
  }

  const std::unique_ptr<SequenceSource> source_;
  const CompiledSequence compiled_;
  const SequenceProgram& program_;
  const TaskContext context_;
  Layout layout_;
  const bool previews_;
  std::optional<SequenceShape> shape_;
  bool holds_text_ = false;
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::atomic<std::size_t> next_ticket_ = 0;
};

}  // namespace

std::unique_ptr<SequencePass> MakeSequencePass(std::unique_ptr<SequenceSource> source,
                                               SequenceProgram program,
                                               const TaskContext& context) {
  return std::make_unique<LanePass>(std::move(source), std::move(program), context);
}

}  // namespace orrery
