#include "engine/operators/rounds.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/execution/batch_store.h"
#include "engine/operators/ordered_reader.h"

namespace orrery {
namespace {

using OperatorMaker = std::function<OperatorPtr(std::vector<OperatorPtr>)>;

class Retained final : public Operator {
 public:
  Retained(OperatorPtr input, const TaskContext& context)
      : input_(std::move(input)), context_(context) {}

  const Layout& layout() const override { return input_->layout(); }
  bool repeats() const override { return true; }
  std::size_t Open() override {
    if (!rows_) {
      rows_.emplace(context_, "A recursive query", context_.memory.free_bytes() / 2);
      OrderedReader reader(*input_, {}, context_);
      while (std::optional<Batch> batch = reader.Next()) {
        rows_->Add(std::move(*batch));
      }
    }
    return rows_->size();
  }
  void Produce(std::size_t morsel, std::size_t, const BatchSink& sink) override {
    sink(rows_->Get(morsel));
  }
  ExplainNode Explain(const ColumnNamer& name) const override {
    return {"Once for all rounds", {input_->Explain(name)}};
  }

 private:
  OperatorPtr input_;
  TaskContext context_;
  std::optional<BatchStore> rows_;
};

/// One round of an operator that repeats. It ignores `Narrow`, which would outlast the round.
class OneRound final : public Operator {
 public:
  explicit OneRound(Operator& input) : input_(input) {}

  const Layout& layout() const override { return input_.layout(); }
  std::size_t Open() override { return input_.Open(); }
  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    input_.Produce(morsel, worker, sink);
  }
  ExplainNode Explain(const ColumnNamer& name) const override { return input_.Explain(name); }

 private:
  Operator& input_;
};

class Renewed final : public Operator {
 public:
  Renewed(std::vector<OperatorPtr> inputs, OperatorMaker make)
      : inputs_(std::move(inputs)), make_(std::move(make)) {
    Renew();
    layout_ = current_->layout();
  }

  const Layout& layout() const override { return layout_; }
  bool repeats() const override { return true; }
  std::size_t Open() override {
    Renew();
    return current_->Open();
  }
  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    current_->Produce(morsel, worker, sink);
  }
  ExplainNode Explain(const ColumnNamer& name) const override { return current_->Explain(name); }

 private:
  void Renew() {
    std::vector<OperatorPtr> rounds;
    rounds.reserve(inputs_.size());
    for (const OperatorPtr& input : inputs_) {
      rounds.push_back(std::make_unique<OneRound>(*input));
    }
    current_ = make_(std::move(rounds));
  }

  std::vector<OperatorPtr> inputs_;
  OperatorMaker make_;
  OperatorPtr current_;
  Layout layout_;
};

}  // namespace

OperatorPtr MakeRepeating(OperatorPtr input, const TaskContext& context) {
  return input->repeats() ? std::move(input)
                          : std::make_unique<Retained>(std::move(input), context);
}

OperatorPtr MakeForEachRound(std::vector<OperatorPtr> inputs, const TaskContext& context,
                             OperatorMaker make) {
  if (std::ranges::none_of(inputs, &Operator::repeats)) {
    return make(std::move(inputs));
  }
  for (OperatorPtr& input : inputs) {
    input = MakeRepeating(std::move(input), context);
  }
  return std::make_unique<Renewed>(std::move(inputs), std::move(make));
}

OperatorPtr MakeForEachRound(OperatorPtr input, const TaskContext& context,
                             std::function<OperatorPtr(OperatorPtr)> make) {
  std::vector<OperatorPtr> inputs;
  inputs.push_back(std::move(input));
  return MakeForEachRound(
      std::move(inputs), context,
      [make = std::move(make)](std::vector<OperatorPtr> one) { return make(std::move(one[0])); });
}

}  // namespace orrery
