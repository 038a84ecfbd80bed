#include "engine/operators/transforms.h"

#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <optional>
#include <utility>

#include "engine/execution/batch_flow.h"
#include "engine/operators/ordered_reader.h"

namespace orrery {
namespace {

class Transform final : public Operator {
 public:
  Transform(OperatorPtr input, Layout layout, BatchTransform transform, Describer describe,
            TestPasser pass)
      : input_(std::move(input)),
        layout_(std::move(layout)),
        transform_(std::move(transform)),
        describe_(std::move(describe)),
        pass_(std::move(pass)) {}

  const Layout& layout() const override { return layout_; }
  bool repeats() const override { return input_->repeats(); }
  void Narrow(const ExpressionPtr& test) override {
    if (const ExpressionPtr below = pass_ ? pass_(test) : nullptr) {
      input_->Narrow(below);
    }
  }

  std::size_t Open() override { return input_->Open(); }
  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    input_->Produce(morsel, worker, [&](Batch batch) {
      if (batch.row_count > 0) {
        transform_(std::move(batch), sink);
      }
    });
  }
  ExplainNode Explain(const ColumnNamer& name) const override {
    ExplainNode input = input_->Explain(name);
    return describe_ ? ExplainNode{describe_(name), {std::move(input)}} : input;
  }

 private:
  OperatorPtr input_;
  Layout layout_;
  BatchTransform transform_;
  Describer describe_;
  TestPasser pass_;
};

class Limit final : public Operator {
 public:
  Limit(OperatorPtr input, LimitNode limit, const TaskContext& context)
      : input_(std::move(input)), limit_(limit), context_(context) {}

  const Layout& layout() const override { return input_->layout(); }
  std::size_t Open() override {
    rows_.emplace(context_, "LIMIT", context_.memory.free_bytes() / 2);
    OrderedReader reader(*input_, limit_, context_);
    while (std::optional<Batch> batch = reader.Next()) {
      rows_->Add(std::move(*batch));
    }
    return rows_->size();
  }
  void Produce(std::size_t morsel, std::size_t, const BatchSink& sink) override {
    sink(rows_->Get(morsel));
  }
  ExplainNode Explain(const ColumnNamer& name) const override {
    return {LimitText(limit_), {input_->Explain(name)}};
  }

 private:
  OperatorPtr input_;
  LimitNode limit_;
  TaskContext context_;
  std::optional<BatchStore> rows_;
};

class Measured final : public Operator {
 public:
  explicit Measured(OperatorPtr input) : input_(std::move(input)) {}

  const Layout& layout() const override { return input_->layout(); }
  bool repeats() const override { return input_->repeats(); }
  void Narrow(const ExpressionPtr& test) override { input_->Narrow(test); }

  std::size_t Open() override {
    const Clock::time_point start = Clock::now();
    const std::size_t morsel_count = input_->Open();
    nanos_ += NanosSince(start);
    return morsel_count;
  }
  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    Clock::time_point start = Clock::now();
    input_->Produce(morsel, worker, [&](Batch batch) {
      nanos_ += NanosSince(start);
      rows_ += batch.row_count;
      sink(std::move(batch));
      start = Clock::now();
    });
    nanos_ += NanosSince(start);
  }
  ExplainNode Explain(const ColumnNamer& name) const override {
    ExplainNode node = input_->Explain(name);
    node.text += fmt::format(" (rows={} time={:.3f} ms)", rows_.load(), nanos_.load() / 1e6);
    return node;
  }

 private:
  using Clock = std::chrono::steady_clock;

  static std::int64_t NanosSince(Clock::time_point start) {
    return std::chrono::nanoseconds(Clock::now() - start).count();
  }

  OperatorPtr input_;
  std::atomic<std::uint64_t> rows_ = 0;
  std::atomic<std::int64_t> nanos_ = 0;
};

}  // namespace

OperatorPtr MakeTransform(OperatorPtr input, Layout layout, BatchTransform transform,
                          Describer describe, TestPasser pass) {
  return std::make_unique<Transform>(std::move(input), std::move(layout), std::move(transform),
                                     std::move(describe), std::move(pass));
}

OperatorPtr MakeFilter(OperatorPtr input, const ExpressionPtr& condition) {
  const Layout layout = input->layout();
  return MakeTransform(
      std::move(input), layout,
      [evaluator = Evaluator(condition, layout)](Batch batch, const BatchSink& sink) {
        const RowList rows = evaluator.Select(batch);
        if (!rows.empty()) {
          sink(rows.size() == batch.row_count ? std::move(batch) : batch.Take(rows));
        }
      },
      [condition](const ColumnNamer& name) {
        return "Filter: " + ExpressionText(*condition, name);
      },
      std::identity());
}

OperatorPtr MakeProject(OperatorPtr input, const std::vector<NamedExpression>& columns) {
  Layout layout;
  std::vector<ExpressionPtr> expressions;
  for (const NamedExpression& column : columns) {
    layout.push_back(column.id);
    expressions.push_back(column.expression);
  }
  ListEvaluator evaluator(expressions, input->layout());
  std::erase_if(expressions, [](const ExpressionPtr& expression) {
    return expression->kind == ExpressionKind::kColumn;
  });
  Describer describe;
  if (!expressions.empty()) {
    describe = [expressions](const ColumnNamer& name) {
      std::vector<std::string> texts;
      texts.reserve(expressions.size());
      for (const ExpressionPtr& expression : expressions) {
        texts.push_back(ExpressionText(*expression, name));
      }
      return fmt::format("Compute: {}", fmt::join(texts, ", "));
    };
  }
  return MakeTransform(
      std::move(input), std::move(layout),
      [evaluator = std::move(evaluator)](const Batch& batch, const BatchSink& sink) {
        evaluator.EvaluateInParts(
            batch, [&](RowStretch, const Batch&, Batch result) { sink(std::move(result)); });
      },
      std::move(describe),
      [columns](const ExpressionPtr& test) { return TestBelow(test, columns); });
}

OperatorPtr MakeColumnChoice(OperatorPtr input, Layout layout) {
  if (layout == input->layout()) {
    return input;
  }
  std::vector<std::size_t> positions;
  for (const ColumnId id : layout) {
    positions.push_back(PositionOf(input->layout(), id));
  }
  return MakeTransform(
      std::move(input), std::move(layout),
      [positions](const Batch& batch, const BatchSink& sink) {
        Batch chosen{batch.row_count};
        for (const std::size_t position : positions) {
          chosen.columns.push_back(batch.columns[position]);
        }
        sink(std::move(chosen));
      },
      nullptr, std::identity());
}

OperatorPtr MakeLimit(OperatorPtr input, LimitNode limit, const TaskContext& context) {
  return std::make_unique<Limit>(std::move(input), limit, context);
}

std::string LimitText(LimitNode limit) {
  return "Limit: " + (limit.count ? std::to_string(*limit.count) : "all") +
         (limit.offset > 0 ? fmt::format(" after {}", limit.offset) : "");
}

OperatorPtr MakeMeasured(OperatorPtr input) { return std::make_unique<Measured>(std::move(input)); }

}  // namespace orrery
