#include "engine/operators/expand.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <utility>

#include "engine/execution/batch_flow.h"
#include "engine/expression/folding.h"
#include "engine/operators/transforms.h"
#include "runtime/task_scope.h"

namespace orrery {
namespace {

constexpr std::size_t kSetMorselRows = 16 * kBatchRows;
constexpr std::size_t kSetBatchTextBytes = std::size_t{1} << 20;
constexpr std::uint64_t kWholeSet = std::numeric_limits<std::uint64_t>::max();

/// The arguments of all the calls, end to end.
ExpressionList ArgumentsOfSets(const ExpandNode& node) {
  ExpressionList arguments;
  for (const NamedSet& set : node.sets) {
    arguments.insert(arguments.end(), set.call.arguments.begin(), set.call.arguments.end());
  }
  return arguments;
}

/// One call, over one batch of arguments.
class RunningSet {
 public:
  RunningSet(const SetCall& set, std::span<const Column> arguments, std::size_t rows) : set_(set) {
    for (const ExpressionPtr& argument : set.arguments) {
      const Column& values = arguments[operands_.size()];
      operands_.push_back(IsConstant(argument) ? Operand{values.Slice(0, 1), true}
                                               : Operand{values});
    }
    call_ = {operands_, rows, set.columns[0].type, set.zone};
    cursor_ = set.kernel(call_);
  }
  RunningSet(const RunningSet&) = delete;
  RunningSet& operator=(const RunningSet&) = delete;

  void Start(std::size_t row, std::uint64_t skipped) {
    has_ended_ = set_.strict && std::ranges::any_of(operands_, [&](const Operand& argument) {
                   return argument.IsNull(row);
                 });
    if (!has_ended_) {
      cursor_->Start(row);
      cursor_->Skip(skipped);
    }
  }

  /// Takes the call's columns from the front of `columns`.
  std::size_t Append(std::size_t most, std::span<Column>& columns) {
    const std::size_t width = set_.columns.size();
    const std::size_t count = has_ended_ ? 0 : cursor_->Append(most, columns.first(width));
    has_ended_ = count < most;
    columns = columns.subspan(width);
    return count;
  }

  [[nodiscard]] std::optional<SetLength> Length() const {
    return has_ended_ ? SetLength{} : cursor_->Length();
  }

 private:
  const SetCall& set_;
  std::vector<Operand> operands_;
  Call call_;
  std::unique_ptr<SetCursor> cursor_;
  bool has_ended_ = true;
};

std::deque<RunningSet> OpenSets(const ExpandNode& node, const Batch& arguments) {
  std::deque<RunningSet> sets;
  std::span<const Column> rest = arguments.columns;
  for (const NamedSet& set : node.sets) {
    sets.emplace_back(set.call, rest, arguments.row_count);
    rest = rest.subspan(set.call.arguments.size());
  }
  return sets;
}

/// Expands the rows of one batch, and passes the result on in batches of bounded size.
class Expansion {
 public:
  /// `repeated` and `arguments` have the same rows.
  Expansion(const ExpandNode& node, const Batch& repeated, const Batch& arguments,
            const BatchSink& sink)
      : node_(node), repeated_(repeated), sink_(sink), sets_(OpenSets(node, arguments)) {
    Clear();
  }

  /// Gives the rows of its sets from `first` to `end`.
  void AddRow(std::uint32_t row, std::uint64_t first = 0, std::uint64_t end = kWholeSet) {
    for (RunningSet& set : sets_) {
      set.Start(row, first);
    }
    for (std::uint64_t given = first; given < end;) {
      const std::size_t room = std::min(kBatchRows - size_, end - given);
      std::size_t count = 0;
      std::span<Column> columns = columns_;
      for (RunningSet& set : sets_) {
        count = std::max(count, set.Append(room, columns));
      }
      for (std::size_t added = 1; node_.ordinality && added <= count; ++added) {
        columns_.back().Append(static_cast<std::int64_t>(given + added));
      }
      given += count;
      Complete(row, given == 0 && node_.keeps_empty ? 1 : count);
      if (count < room) {
        return;
      }
    }
  }

  void Flush() {
    if (size_ > 0) {
      Batch batch = repeated_.Take(sources_);
      batch.row_count = size_;
      std::ranges::move(columns_, std::back_inserter(batch.columns));
      Clear();
      sink_(std::move(batch));
    }
    TaskScope::Check();
  }

 private:
  /// Ends `count` new rows. A set that has run out gives NULL.
  void Complete(std::uint32_t row, std::size_t count) {
    size_ += count;
    if (!repeated_.columns.empty()) {
      sources_.resize(size_, row);
    }
    std::size_t bytes = 0;
    for (Column& column : columns_) {
      while (column.size() < size_) {
        column.AppendNull();
      }
      bytes += column.type().holds_views() ? column.ByteSize() : 0;
    }
    if (size_ == kBatchRows || bytes > kSetBatchTextBytes) {
      Flush();
    }
  }

  void Clear() {
    size_ = 0;
    sources_.clear();
    columns_.clear();
    for (const NamedSet& set : node_.sets) {
      for (const Field& column : set.call.columns) {
        columns_.emplace_back(column.type);
      }
    }
    if (node_.ordinality) {
      columns_.emplace_back(kBigIntType);
    }
  }

  const ExpandNode& node_;
  const Batch& repeated_;
  const BatchSink& sink_;
  std::deque<RunningSet> sets_;
  std::size_t size_ = 0;
  /// The row of the input that each row repeats, unless there is nothing to repeat.
  RowList sources_;
  std::vector<Column> columns_;
};

std::string SetsText(const ExpandNode& node, const ColumnNamer& name) {
  std::vector<std::string> calls;
  for (const NamedSet& set : node.sets) {
    std::vector<std::string> arguments(set.call.arguments.size());
    std::ranges::transform(set.call.arguments, arguments.begin(),
                           [&](const ExpressionPtr& part) { return ExpressionText(*part, name); });
    calls.push_back(fmt::format("{}({})", set.call.name, fmt::join(arguments, ", ")));
  }
  return fmt::format("{}{}", fmt::join(calls, ", "), node.keeps_empty ? ", or NULL" : "");
}

Batch ConstantArguments(const ExpandNode& node) {
  return ListEvaluator(ArgumentsOfSets(node), {}).Evaluate({.row_count = 1});
}

class ExpandOnce final : public Operator {
 public:
  explicit ExpandOnce(ExpandNode node) : node_(std::move(node)), layout_(node_.ids()) {}

  const Layout& layout() const override { return layout_; }

  std::size_t Open() override {
    arguments_ = ConstantArguments(node_);
    shares_ = SharesOfSet(node_);
    return shares_;
  }

  void Produce(std::size_t morsel, std::size_t, const BatchSink& sink) override {
    const Batch nothing{.row_count = 1};
    Expansion expansion(node_, nothing, arguments_, sink);
    expansion.AddRow(0, morsel * kSetMorselRows,
                     shares_ > 1 ? (morsel + 1) * kSetMorselRows : kWholeSet);
    expansion.Flush();
  }

  ExplainNode Explain(const ColumnNamer& name) const override {
    return {"Rows of " + SetsText(node_, name)};
  }

 private:
  ExpandNode node_;
  Layout layout_;
  Batch arguments_;
  std::size_t shares_ = 1;
};

}  // namespace

OperatorPtr MakeExpand(OperatorPtr input, ExpandNode node, const ColumnSet& needed) {
  Layout layout = needed.Among(input->layout());
  std::vector<std::size_t> positions;
  for (const ColumnId id : layout) {
    positions.push_back(PositionOf(input->layout(), id));
  }
  std::ranges::copy(node.ids(), std::back_inserter(layout));
  const ListEvaluator evaluator(ArgumentsOfSets(node), input->layout());
  const auto shared = std::make_shared<const ExpandNode>(std::move(node));
  const auto expand = [=](const Batch& batch, const BatchSink& sink) {
    evaluator.EvaluateInParts(batch, [&](RowStretch, const Batch& part, const Batch& arguments) {
      Batch repeated{part.row_count};
      for (const std::size_t position : positions) {
        repeated.columns.push_back(part.columns[position]);
      }
      Expansion expansion(*shared, repeated, arguments, sink);
      for (std::uint32_t row = 0; row < part.row_count; ++row) {
        expansion.AddRow(row);
      }
      expansion.Flush();
    });
  };
  return MakeTransform(
      std::move(input), std::move(layout), expand,
      [shared](const ColumnNamer& name) { return "Expand each row: " + SetsText(*shared, name); });
}

OperatorPtr MakeExpandOnce(ExpandNode node) {
  return std::make_unique<ExpandOnce>(std::move(node));
}

std::size_t SharesOfSet(const ExpandNode& node) {
  const SetLength length = LengthOfSets(node).value_or(SetLength());
  return length.can_skip ? std::max<std::size_t>(PieceCount(length.rows, kSetMorselRows), 1) : 1;
}

std::optional<SetLength> LengthOfSets(const ExpandNode& node) {
  if (!std::ranges::all_of(ArgumentsOfSets(node), IsConstant)) {
    return std::nullopt;
  }
  const Batch arguments = ConstantArguments(node);
  SetLength longest{node.keeps_empty ? 1U : 0U};
  for (RunningSet& set : OpenSets(node, arguments)) {
    set.Start(0, 0);
    const std::optional<SetLength> length = set.Length();
    if (!length) {
      return std::nullopt;
    }
    longest = {std::max(longest.rows, length->rows), length->can_skip && node.sets.size() == 1};
  }
  return longest;
}

}  // namespace orrery
