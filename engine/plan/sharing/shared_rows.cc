#include "engine/plan/sharing/shared_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/execution/batch_flow.h"
#include "engine/execution/batch_store.h"
#include "proto/types/error.h"

namespace orrery::planning {

class SharedRows {
 public:
  SharedRows(OperatorPtr source, std::size_t number, const TaskContext& context)
      : source_(std::move(source)),
        layout_(source_->layout()),
        number_(number),
        context_(context) {}

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] std::size_t number() const { return number_; }
  [[nodiscard]] std::size_t batch_count() const { return places_.size(); }
  [[nodiscard]] Batch Get(std::size_t index) const {
    return stores_[places_[index].worker]->Get(places_[index].index);
  }

  void AddUse(const Operator* use) {
    ++unopened_uses_;
    shown_under_ = shown_under_ != nullptr ? shown_under_ : use;
  }

  /// Whether the use that now opens should read these rows, if its own would cost `own_share`.
  bool Open(const Operator* use, double own_share) {
    const auto uses = static_cast<double>(unopened_uses_--);
    if (state_ == State::kWaiting && own_share * uses > 1) {
      shown_under_ = use;
      state_ = TryToCompute() ? State::kComputed : State::kFailed;
    }
    return state_ == State::kComputed;
  }

  [[nodiscard]] bool is_computed() const { return state_ == State::kComputed; }

  [[nodiscard]] ExplainNode Explain(const Operator* use, const ColumnNamer& name) const {
    if (use != shown_under_ || !source_) {
      return {fmt::format("Shared rows {}", number_)};
    }
    std::uint64_t spilled_bytes = 0;
    for (const auto& store : stores_) {
      spilled_bytes += store->spilled_bytes();
    }
    return {fmt::format("Shared rows {}{}", number_, SpillNote(spilled_bytes)),
            {source_->Explain(name)}};
  }

 private:
  enum class State { kWaiting, kComputed, kFailed };

  struct Place {
    std::size_t morsel = 0;
    std::size_t worker = 0;
    std::size_t index = 0;

    auto operator<=>(const Place&) const = default;
  };

  /// The source computes more than any one use, so its failures need not be theirs.
  bool TryToCompute() {
    try {
      Compute();
      return true;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kBadValue && error.code() != ErrorCode::kResourceExhausted) {
        throw;
      }
    }
    stores_.clear();
    source_.reset();
    return false;
  }

  void Compute() {
    const std::size_t morsel_count = source_->Open();
    std::vector<std::vector<Place>> places(context_.worker_count());
    for (std::size_t worker = 0; worker < places.size(); ++worker) {
      stores_.push_back(std::make_unique<BatchStore>(context_, "A shared subquery",
                                                     context_.memory.free_bytes() / 2));
    }
    Drain(*source_, morsel_count, context_,
          [&](std::size_t morsel, std::size_t worker, Batch batch) {
            if (batch.row_count > 0) {
              places[worker].push_back({morsel, worker, stores_[worker]->size()});
              stores_[worker]->Add(std::move(batch));
            }
          });
    for (const std::vector<Place>& some : places) {
      places_.insert(places_.end(), some.begin(), some.end());
    }
    std::ranges::sort(places_);
  }

  OperatorPtr source_;
  Layout layout_;
  std::size_t number_;
  TaskContext context_;
  std::size_t unopened_uses_ = 0;
  /// EXPLAIN shows the source once: under the use that ran it, or else the first.
  const Operator* shown_under_ = nullptr;
  State state_ = State::kWaiting;
  /// One for each worker.
  std::vector<std::unique_ptr<BatchStore>> stores_;
  /// In the order of the source's rows.
  std::vector<Place> places_;
};

namespace {

class SharedUse final : public Operator {
 public:
  SharedUse(std::shared_ptr<SharedRows> rows, const Layout& in_source, OperatorPtr own,
            NarrowedShare share)
      : rows_(std::move(rows)), own_(std::move(own)), share_(std::move(share)) {
    rows_->AddUse(this);
    for (const ColumnId id : in_source) {
      positions_.push_back(PositionOf(rows_->layout(), id));
    }
  }

  const Layout& layout() const override { return own_->layout(); }

  void Narrow(const ExpressionPtr& test) override {
    tests_.push_back(test);
    own_->Narrow(test);
  }

  std::size_t Open() override {
    runs_own_ = !rows_->Open(this, rows_->is_computed() ? 1 : share_(tests_));
    return runs_own_ ? own_->Open() : rows_->batch_count();
  }

  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    if (runs_own_) {
      own_->Produce(morsel, worker, sink);
      return;
    }
    const Batch all = rows_->Get(morsel);
    Batch batch{all.row_count};
    for (const std::size_t position : positions_) {
      batch.columns.push_back(all.columns[position]);
    }
    sink(std::move(batch));
  }

  ExplainNode Explain(const ColumnNamer& name) const override {
    if (runs_own_) {
      return {fmt::format("In place of shared rows {}", rows_->number()), {own_->Explain(name)}};
    }
    return rows_->Explain(this, name);
  }

 private:
  std::shared_ptr<SharedRows> rows_;
  OperatorPtr own_;
  NarrowedShare share_;
  std::vector<std::size_t> positions_;
  std::vector<ExpressionPtr> tests_;
  bool runs_own_ = false;
};

}  // namespace

std::shared_ptr<SharedRows> MakeSharedRows(OperatorPtr source, std::size_t number,
                                           const TaskContext& context) {
  return std::make_shared<SharedRows>(std::move(source), number, context);
}

OperatorPtr MakeSharedUse(std::shared_ptr<SharedRows> rows, const Layout& in_source,
                          OperatorPtr own, NarrowedShare share) {
  return std::make_unique<SharedUse>(std::move(rows), in_source, std::move(own), std::move(share));
}

}  // namespace orrery::planning
