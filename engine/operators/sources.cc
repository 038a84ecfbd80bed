#include "engine/operators/sources.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/execution/batch_flow.h"
#include "engine/expression/builders.h"

namespace orrery {
namespace {

class Values final : public Operator {
 public:
  explicit Values(ValuesNode node) : node_(std::move(node)) {}

  const Layout& layout() const override { return node_.ids; }
  std::size_t Open() override { return PieceCount(node_.rows.row_count, kBatchRows); }
  void Produce(std::size_t morsel, std::size_t, const BatchSink& sink) override {
    sink(Piece(node_.rows, morsel));
  }
  ExplainNode Explain(const ColumnNamer&) const override {
    return {fmt::format("Values: {}", node_.rows.row_count)};
  }

 private:
  ValuesNode node_;
};

class StoredRows final : public Operator {
 public:
  StoredRows(const BatchStore& rows, Layout layout) : rows_(rows), layout_(std::move(layout)) {}

  const Layout& layout() const override { return layout_; }
  std::size_t Open() override { return rows_.size(); }
  void Produce(std::size_t morsel, std::size_t, const BatchSink& sink) override {
    sink(rows_.Get(morsel));
  }
  ExplainNode Explain(const ColumnNamer&) const override { return {"Stored rows"}; }

 private:
  const BatchStore& rows_;
  Layout layout_;
};

class Append final : public Operator {
 public:
  Append(std::vector<OperatorPtr> inputs, Layout layout)
      : inputs_(std::move(inputs)), layout_(std::move(layout)) {}

  const Layout& layout() const override { return layout_; }

  void Narrow(const ExpressionPtr& test) override {
    for (const OperatorPtr& input : inputs_) {
      input->Narrow(Rewrite(test, [&](const ExpressionPtr& node) {
        return node->kind == ExpressionKind::kColumn
                   ? MakeColumn(input->layout()[PositionOf(layout_, node->column)], node->type)
                   : nullptr;
      }));
    }
  }

  std::size_t Open() override {
    for (const OperatorPtr& input : inputs_) {
      first_morsels_.push_back(first_morsels_.back() + input->Open());
    }
    return first_morsels_.back();
  }

  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    const auto first = std::ranges::upper_bound(first_morsels_, morsel) - 1;
    inputs_[first - first_morsels_.begin()]->Produce(morsel - *first, worker, sink);
  }

  ExplainNode Explain(const ColumnNamer& name) const override {
    ExplainNode node{"Append"};
    for (const OperatorPtr& input : inputs_) {
      node.children.push_back(input->Explain(name));
    }
    return node;
  }

 private:
  std::vector<OperatorPtr> inputs_;
  Layout layout_;
  std::vector<std::size_t> first_morsels_{0};
};

}  // namespace

OperatorPtr MakeStoredRows(const BatchStore& rows, Layout layout) {
  return std::make_unique<StoredRows>(rows, std::move(layout));
}

OperatorPtr MakeValues(ValuesNode node) { return std::make_unique<Values>(std::move(node)); }

OperatorPtr MakeAppend(std::vector<OperatorPtr> inputs, Layout layout) {
  return std::make_unique<Append>(std::move(inputs), std::move(layout));
}

}  // namespace orrery
