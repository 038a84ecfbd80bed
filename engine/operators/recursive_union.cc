#include "engine/operators/recursive_union.h"

#include <fmt/core.h>

#include <optional>
#include <utility>

#include "engine/execution/batch_flow.h"
#include "engine/operators/ordered_reader.h"
#include "engine/operators/rounds.h"
#include "proto/types/error.h"
#include "runtime/key_table.h"

namespace orrery {
namespace {

constexpr std::string_view kRecursionPurpose = "A recursive query";

class LastRoundRows final : public Operator {
 public:
  LastRoundRows(std::shared_ptr<const LastRound> round, Layout layout)
      : round_(std::move(round)), layout_(std::move(layout)) {}

  const Layout& layout() const override { return layout_; }
  bool repeats() const override { return true; }
  std::size_t Open() override { return round_->rows->size(); }
  void Produce(std::size_t morsel, std::size_t, const BatchSink& sink) override {
    sink(round_->rows->Get(morsel));
  }
  ExplainNode Explain(const ColumnNamer&) const override { return {"Last round"}; }

 private:
  std::shared_ptr<const LastRound> round_;
  Layout layout_;
};

/// Joins small batches, since a round may have a single row.
class BatchJoiner {
 public:
  explicit BatchJoiner(BatchSink sink) : sink_(std::move(sink)) {}

  [[nodiscard]] bool holds_more_than_given() const { return held_.row_count > given_rows_; }

  void Add(const Batch& batch) {
    constexpr std::size_t kFullBytes = std::size_t{256} << 10;
    if (held_.row_count + batch.row_count > kBatchRows) {
      Flush();
    }
    if (held_.row_count == 0) {
      held_ = batch;
    } else {
      held_.Append(batch);
    }
    if (held_.ByteSize() > kFullBytes) {
      Flush();
    }
  }

  void Flush() {
    if (held_.row_count > 0) {
      given_rows_ += held_.row_count;
      sink_(std::exchange(held_, {}));
    }
  }

 private:
  BatchSink sink_;
  Batch held_;
  std::uint64_t given_rows_ = 0;
};

/// The rows that `seen` lacked, which it now has.
Batch UnseenRows(const Batch& batch, KeyTable& seen) {
  const std::size_t known = seen.size();
  const RowList ids = seen.Insert(seen.Pack(batch));
  RowList unseen;
  for (std::uint32_t row = 0; row < ids.size(); ++row) {
    if (ids[row] == known + unseen.size()) {
      unseen.push_back(row);
    }
  }
  return unseen.size() == batch.row_count ? batch : batch.Take(unseen);
}

// A lazy one is a single morsel, which ends when its sink has had enough. Any other runs all its
// rounds first, so that all workers can take its rows.
class RecursiveUnion final : public Operator {
 public:
  RecursiveUnion(OperatorPtr first, OperatorPtr next, std::shared_ptr<LastRound> round,
                 SetNode node, const ColumnRegistry& columns, const TaskContext& context)
      : first_(round->is_nested ? MakeRepeating(std::move(first), context) : std::move(first)),
        next_(MakeRepeating(std::move(next), context)),
        round_(std::move(round)),
        node_(std::move(node)),
        context_(context) {
    for (const ColumnId id : node_.ids) {
      types_.push_back(columns[id].type);
    }
  }

  const Layout& layout() const override { return node_.ids; }
  bool repeats() const override { return round_->is_nested; }

  std::size_t Open() override {
    if (node_.recursion->is_lazy) {
      return 1;
    }
    all_rows_.emplace(context_, kRecursionPurpose, context_.memory.free_bytes() / 2);
    RunRounds([&](Batch batch) { all_rows_->Add(std::move(batch)); });
    return all_rows_->size();
  }

  void Produce(std::size_t morsel, std::size_t, const BatchSink& sink) override {
    all_rows_ ? sink(all_rows_->Get(morsel)) : RunRounds(sink);
  }

  ExplainNode Explain(const ColumnNamer& name) const override {
    return {fmt::format("Recursive union{}{}{}", node_.all ? " all" : "",
                        round_count_ > 0 ? fmt::format(", {} rounds", round_count_) : "",
                        SpillNote(all_rows_ ? all_rows_->spilled_bytes() : 0)),
            {first_->Explain(name), {"Each round", {next_->Explain(name)}}}};
  }

 private:
  void RunRounds(const BatchSink& sink) {
    BatchJoiner output(sink);
    try {
      AddRounds(output);
    } catch (const Error&) {
      // The rows before a failure may be all that a LIMIT wants.
      output.Flush();
      throw;
    }
    output.Flush();
  }

  void AddRounds(BatchJoiner& output) {
    const std::size_t floor_bytes = context_.memory.free_bytes() / 2;
    std::optional<KeyTable> seen;
    if (!node_.all) {
      seen.emplace(types_, context_.memory, kRecursionPurpose);
    }
    std::unique_ptr<BatchStore> rows;
    BatchJoiner round([&](Batch batch) { rows->Add(std::move(batch)); });
    const BatchSink add = [&](const Batch& batch) {
      const Batch fresh = seen ? UnseenRows(batch, *seen) : batch;
      round.Add(fresh);
      output.Add(fresh);
      // So a LIMIT is met after at most twice the rows that it needs.
      if (output.holds_more_than_given()) {
        output.Flush();
      }
    };
    for (Operator* source = first_.get();; source = next_.get()) {
      rows = std::make_unique<BatchStore>(context_, kRecursionPurpose, floor_bytes);
      ReadInOrder(*source, add);
      round.Flush();
      if (rows->size() == 0) {
        break;
      }
      ++round_count_;
      round_->rows = std::move(rows);
    }
    round_->rows.reset();
  }

  /// A lone morsel needs no buffer, and may itself be an endless recursion.
  void ReadInOrder(Operator& source, const BatchSink& sink) const {
    const std::size_t morsel_count = source.Open();
    if (morsel_count == 1) {
      Drain(source, 1, context_,
            [&](std::size_t, std::size_t, Batch batch) { sink(std::move(batch)); });
      return;
    }
    OrderedReader reader(source, {}, context_, morsel_count);
    while (std::optional<Batch> batch = reader.Next()) {
      sink(*std::move(batch));
    }
  }

  OperatorPtr first_;
  OperatorPtr next_;
  std::shared_ptr<LastRound> round_;
  SetNode node_;
  TaskContext context_;
  std::vector<Type> types_;
  std::optional<BatchStore> all_rows_;
  std::uint64_t round_count_ = 0;
};

}  // namespace

OperatorPtr MakeLastRound(std::shared_ptr<const LastRound> round, Layout layout) {
  return std::make_unique<LastRoundRows>(std::move(round), std::move(layout));
}

OperatorPtr MakeRecursiveUnion(OperatorPtr first, OperatorPtr next,
                               std::shared_ptr<LastRound> round, const SetNode& node,
                               const ColumnRegistry& columns, const TaskContext& context) {
  return std::make_unique<RecursiveUnion>(std::move(first), std::move(next), std::move(round), node,
                                          columns, context);
}

}  // namespace orrery
