#include "engine/scan/aggregates/sum_aggregator.h"

#include <algorithm>
#include <atomic>
#include <limits>

#include "engine/aggregates/exact_sum.h"
#include "engine/expression/analysis.h"
#include "engine/expression/arithmetic.h"
#include "engine/expression/builders.h"
#include "engine/scan/aggregates/group_totals.h"
#include "proto/types/error.h"

namespace orrery::scan {

/// The sums of one argument. Each frame goes to the cheapest that can take it: those beside the row
/// counts, those of 64 bits, those of 128, or for a floating decimal that has no fixed scale or
/// overflows it, floating ones.
class GroupSums {
 public:
  using Counts = std::span<const std::int64_t>;

  /// `rows` is given to at most one.
  GroupSums(const TaskContext& context, const ExpressionPtr& written, MeasureSet& measures,
            RowCounter* rows)
      : written_(written),
        rows_(rows),
        headrooms_(context.worker_count()),
        narrow_(context),
        wide_(context),
        floating_(context),
        nulls_(context) {
    ExpressionPtr argument = written;
    if (argument->type.is_floating_decimal()) {
      floating_argument_.emplace(argument);
      argument = WithFixedScale(argument);
    }
    if (argument) {
      scale_ = argument->type.scale;
      argument_.emplace(argument);
      measure_ = &measures.Add(argument);
    }
    must_float_ = !argument;
  }

  [[nodiscard]] bool IsOf(const Expression& argument) const {
    return SameExpression(*written_, argument) && !IsVolatile(argument);
  }

  /// Tells whether it has counted the rows.
  bool Update(MeasureReader& reader, const FrameGroups& groups) {
    Frame& frame = reader.frame();
    if (!must_float_) {
      try {
        return AddFixed(reader, groups);
      } catch (const Error& error) {
        if (!floating_argument_ || error.code() != ErrorCode::kBadValue) {
          throw;
        }
        must_float_ = true;
      }
    }
    const Column column = frame.Evaluate(*floating_argument_);
    Int128* sums = floating_.Writable(frame.worker(), groups);
    ForEachValue<Int128>(frame, groups, column, [&](std::uint32_t slot, Int128 value) {
      sums[slot] = (FloatingDecimal::Unpack(sums[slot]) + FloatingDecimal::Unpack(value)).Pack();
    });
    return false;
  }

  [[nodiscard]] Column Finish(const GroupPart& part, Counts row_counts, Type type,
                              bool is_mean) const {
    std::vector<ExactSum> totals(part.size());
    if (rows_ != nullptr) {
      rows_->AddSums(part, totals);
    }
    narrow_.ForEach(part,
                    [&](std::uint32_t group, std::int64_t sum) { totals[group].units += sum; });
    wide_.ForEach(part, [&](std::uint32_t group, const ExactSum& sum) { totals[group].Add(sum); });
    const std::vector<std::int64_t> counts = nulls_.Others(part, row_counts);
    Column result = Column::Uninitialized(type, part.size());
    const auto within_type = [&](const ExactSum& total) { return total.Within(type); };
    if (type.is_floating_decimal()) {
      FinishFloating(part, totals, counts, is_mean, result.mutable_values<Int128>());
    } else if (type.physical() == Physical::kInt64) {
      std::ranges::transform(totals, result.mutable_values<std::int64_t>().begin(), within_type);
    } else {
      std::ranges::transform(totals, result.mutable_values<Int128>().begin(), within_type);
    }
    SetNullWhereEmpty(counts, result);
    return result;
  }

 private:
  /// How much a worker may still add to its 64-bit sums, whichever groups it goes to.
  struct alignas(64) Headroom {
    Int128 left = std::numeric_limits<std::int64_t>::max();
  };

  /// An overflow in the argument comes before anything is added.
  bool AddFixed(MeasureReader& reader, const FrameGroups& groups) {
    Frame& frame = reader.frame();
    const MeasureValuesPtr values = reader.Read(*measure_);
    if (!values) {
      const Column column = frame.Evaluate(*argument_);
      ExactSum* sums = wide_.Writable(frame.worker(), groups);
      const auto add = [&](std::uint32_t slot, Int128 value) { sums[slot].Add(value); };
      column.type().physical() == Physical::kInt64
          ? ForEachValue<std::int64_t>(frame, groups, column, add)
          : ForEachValue<Int128>(frame, groups, column, add);
      return false;
    }
    if (values->nulls) {
      SetMarked(values->nulls->words(), frame.size(), 0, values->lanes());
      nulls_.CountMarked(frame.worker(), groups, *values->nulls);
    }
    const Int128 magnitude = values->bounds.magnitude();
    if (rows_ != nullptr && values->is_narrow && magnitude < RowCounter::kSummandLimit) {
      rows_->CountAndSum(frame.worker(), groups, values->data<std::int32_t>(), magnitude);
      return true;
    }
    values->Visit([&](const auto* data) { Add(frame, groups, data, magnitude); });
    return false;
  }

  /// No value is further than `magnitude` from zero.
  template <typename T>
  void Add(const Frame& frame, const FrameGroups& groups, const T* values, Int128 magnitude) {
    const std::size_t worker = frame.worker();
    const Int128 most = magnitude * frame.size();
    if (Int128& headroom = headrooms_[worker].left; most <= headroom) {
      headroom -= most;
      AddUpValues<0>(
          groups, values, magnitude,
          [sums = narrow_.Writable(worker, groups)](std::uint32_t slot, std::uint64_t total) {
            sums[slot] += static_cast<std::int64_t>(total);
          });
      return;
    }
    ExactSum* sums = wide_.Writable(worker, groups);
    const Scratch<std::uint32_t> room;
    for (const std::uint32_t slot : groups.RowSlots(room)) {
      sums[slot].Add(*values++);
    }
  }

  /// Counts the NULLs, and calls `add(slot, value)` for the other rows.
  template <typename T, typename Add>
  void ForEachValue(const Frame& frame, const FrameGroups& groups, const Column& column, Add add) {
    const Scratch<std::uint32_t> room;
    const Rows slots = groups.RowSlots(room);
    const T* values = column.values<T>().data();
    const std::uint8_t* nulls = column.nulls().data();
    for (std::size_t row = 0; row < slots.size(); ++row) {
      add(slots[row], nulls != nullptr && nulls[row] != 0 ? 0 : values[row]);
    }
    if (nulls != nullptr) {
      nulls_.CountFlagged(frame.worker(), groups, nulls);
    }
  }

  void FinishFloating(const GroupPart& part, std::span<const ExactSum> totals, Counts counts,
                      bool is_mean, std::span<Int128> results) const {
    std::vector<FloatingDecimal> sums(totals.size());
    std::ranges::transform(totals, sums.begin(),
                           [&](const ExactSum& total) { return total.ToFloating(scale_); });
    floating_.ForEach(part, [&](std::uint32_t group, Int128 sum) {
      sums[group] = sums[group] + FloatingDecimal::Unpack(sum);
    });
    std::ranges::transform(sums, counts, results.begin(),
                           [&](FloatingDecimal sum, std::int64_t count) {
                             return (is_mean && count > 0 ? Mean(sum, count) : sum).Pack();
                           });
  }

  const ExpressionPtr written_;
  RowCounter* const rows_;
  int scale_ = 0;
  std::optional<FrameExpression> argument_;
  std::optional<FrameExpression> floating_argument_;
  const Measure* measure_ = nullptr;
  std::atomic<bool> must_float_;
  std::vector<Headroom> headrooms_;
  WorkerArrays<std::int64_t> narrow_;
  WorkerArrays<ExactSum> wide_;
  WorkerArrays<Int128> floating_;
  RowCounter nulls_;
};

namespace {

class SumResult final : public Aggregator {
 public:
  SumResult(const GroupSums& sums, const Aggregate& aggregate)
      : sums_(sums), type_(aggregate.type), is_mean_(aggregate.kind == AggregateKind::kAverage) {}

  void Update(Frame& /*frame*/, const FrameGroups& /*groups*/) override {}

  Column Finish(const GroupPart& part, GroupSums::Counts row_counts,
                std::size_t /*worker*/) override {
    return sums_.Finish(part, row_counts, type_, is_mean_);
  }

 private:
  const GroupSums& sums_;
  const Type type_;
  const bool is_mean_;
};

}  // namespace

SumSet::SumSet(const Extent& extent, RowCounter& rows)
    : extent_(extent), rows_(rows), measures_(extent) {}

SumSet::~SumSet() = default;

AggregatorPtr SumSet::TryAdd(const Aggregate& aggregate) {
  if (!aggregate.Is(AggregateKind::kSum, AggregateKind::kAverage) || aggregate.distinct ||
      !aggregate.order.empty() || aggregate.arguments.size() != 1 ||
      !aggregate.arguments[0]->type.is_number() || aggregate.type.is_float()) {
    return nullptr;
  }
  const ExpressionPtr& argument = aggregate.arguments[0];
  for (const auto& sums : sums_) {
    if (sums->IsOf(*argument)) {
      return std::make_unique<SumResult>(*sums, aggregate);
    }
  }
  sums_.push_back(std::make_unique<GroupSums>(extent_.star().context(), argument, measures_,
                                              sums_.empty() ? &rows_ : nullptr));
  return std::make_unique<SumResult>(*sums_.back(), aggregate);
}

void SumSet::Update(Frame& frame, const FrameGroups& groups) {
  MeasureReader reader(frame);
  bool is_counted = false;
  for (const auto& sums : sums_) {
    is_counted = sums->Update(reader, groups) || is_counted;
  }
  if (!is_counted) {
    rows_.Count(frame.worker(), groups);
  }
}

}  // namespace orrery::scan
