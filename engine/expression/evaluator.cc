#include "engine/expression/evaluator.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <span>
#include <type_traits>

#include "engine/expression/arithmetic_kernel.h"
#include "engine/expression/batch_parts.h"
#include "engine/expression/bound_function.h"
#include "engine/expression/cast_kernel.h"
#include "engine/expression/compare_kernel.h"
#include "proto/types/error.h"
#include "proto/types/text_meter.h"
#include "runtime/task_scope.h"

namespace orrery {
namespace {

using Positions = std::vector<std::uint32_t>;

/// An expression, with what can be worked out before the first batch.
struct Node {
  const Expression* expression = nullptr;
  std::vector<Node> arguments;
  std::size_t position = 0;
  Column constant;
  std::optional<ValueSet> list;
  /// It cannot fail, and costs less than leaving out the rows that do not need it.
  bool cheap = false;
  /// It or an argument may allocate text for each row.
  bool makes_text = false;
};

bool IsCheap(const Expression& expression) {
  switch (expression.kind) {
    case ExpressionKind::kCast:
      return AlwaysConverts(expression.arguments[0]->type, expression.type);
    case ExpressionKind::kArithmetic:
    case ExpressionKind::kCase:
    case ExpressionKind::kCoalesce:
    case ExpressionKind::kCall:
      return false;
    default:
      return true;
  }
}

Node Compile(const Expression& expression, const Layout& layout) {
  Node node{.expression = &expression,
            .cheap = IsCheap(expression),
            .makes_text = expression.type.holds_views() && !expression.arguments.empty()};
  for (const ExpressionPtr& argument : expression.arguments) {
    node.arguments.push_back(Compile(*argument, layout));
    node.cheap = node.cheap && node.arguments.back().cheap;
    node.makes_text |= node.arguments.back().makes_text;
  }
  if (expression.kind == ExpressionKind::kColumn) {
    node.position = std::ranges::find(layout, expression.column) - layout.begin();
    Require(node.position < layout.size(), "an expression reads only the columns of its input");
  } else if (expression.kind == ExpressionKind::kConstant) {
    node.constant = Column::Repeat(expression.constant, 1);
  } else if (expression.kind == ExpressionKind::kInList) {
    node.list.emplace(expression.list, expression.arguments[0]->type);
  }
  return node;
}

/// Some rows of a batch. Results have one value for each of them, in order.
class Rows {
 public:
  explicit Rows(const Batch& batch) : batch_(&batch), size_(batch.row_count) {}

  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] Column Read(std::size_t position) const {
    const Column& column = batch_->columns[position];
    return is_whole() ? column : column.Take(rows_);
  }

  /// Requires: ascending positions among these rows.
  [[nodiscard]] Rows Subset(const Positions& positions) const {
    if (positions.size() == size_) {
      return *this;
    }
    Rows subset(*batch_);
    subset.size_ = positions.size();
    subset.rows_ = positions;
    if (!is_whole()) {
      for (std::uint32_t& row : subset.rows_) {
        row = rows_[row];
      }
    }
    return subset;
  }

 private:
  [[nodiscard]] bool is_whole() const { return size_ == batch_->row_count; }

  const Batch* batch_;
  std::size_t size_;
  Positions rows_;
};

Positions AllPositions(std::size_t count) {
  Positions positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

template <typename Predicate>
Positions PositionsWhere(std::size_t count, Predicate holds) {
  Positions positions(count);
  std::size_t kept = 0;
  for (std::uint32_t position = 0; position < count; ++position) {
    positions[kept] = position;
    kept += holds(position) ? 1 : 0;
  }
  positions.resize(kept);
  return positions;
}

/// Moves the entries of `open` whose flag equals `wanted` to the result.
Positions SplitOff(Positions& open, std::span<const std::uint8_t> flags, std::uint8_t wanted) {
  Positions taken(open.size());
  std::size_t taken_count = 0;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const std::uint32_t position = open[i];
    taken[taken_count] = position;
    open[i - taken_count] = position;
    taken_count += flags[i] == wanted ? 1 : 0;
  }
  taken.resize(taken_count);
  open.resize(open.size() - taken_count);
  return taken;
}

void Scatter(const Operand& values, const Positions& positions, Column& result) {
  const std::size_t step = values.constant ? 0 : 1;
  VisitPhysical(result.type(), [&]<typename T>() {
    const T* from = values.column.values<T>().data();
    T* to = result.mutable_values<T>().data();
    for (std::size_t i = 0; i < positions.size(); ++i) {
      to[positions[i]] = from[i * step];
    }
  });
  if (values.column.may_have_nulls()) {
    const std::uint8_t* from = values.column.nulls().data();
    std::uint8_t* to = result.mutable_nulls().data();
    for (std::size_t i = 0; i < positions.size(); ++i) {
      to[positions[i]] = from[i * step];
    }
  }
  result.ShareTextOf(values.column);
}

// These two require at least one row, so that nothing fails for rows that do not exist.
Operand Compute(const Node& node, const Rows& rows);
Truths Test(const Node& node, const Rows& rows);

Column ComputeColumn(const Node& node, const Rows& rows) {
  Operand operand = Compute(node, rows);
  return operand.constant ? operand.Expanded(rows.size()) : std::move(operand.column);
}

/// AND, of which one false term is `decisive`, or OR, of which a true one is.
Truths TestConnective(const Node& node, const Rows& rows, std::uint8_t decisive) {
  const auto combine = [decisive](std::uint8_t left, std::uint8_t right) {
    return decisive == kFalse ? std::min(left, right) : std::max(left, right);
  };
  Truths truths = Test(node.arguments.front(), rows);
  for (const Node& term : std::span(node.arguments).subspan(1)) {
    if (term.cheap) {
      std::ranges::transform(truths, Test(term, rows), truths.begin(), combine);
      continue;
    }
    const Positions open =
        PositionsWhere(rows.size(), [&](std::size_t row) { return truths[row] != decisive; });
    if (open.empty()) {
      break;
    }
    const Truths more = Test(term, rows.Subset(open));
    for (std::size_t i = 0; i < open.size(); ++i) {
      truths[open[i]] = combine(truths[open[i]], more[i]);
    }
  }
  return truths;
}

Truths Test(const Node& node, const Rows& rows) {
  switch (node.expression->kind) {
    case ExpressionKind::kCompare:
      return CompareRows(node.expression->compare, Compute(node.arguments[0], rows),
                         Compute(node.arguments[1], rows), rows.size());
    case ExpressionKind::kAnd:
      return TestConnective(node, rows, kFalse);
    case ExpressionKind::kOr:
      return TestConnective(node, rows, kTrue);
    case ExpressionKind::kNot: {
      Truths truths = Test(node.arguments[0], rows);
      for (std::uint8_t& truth : truths) {
        truth = kTrue - truth;
      }
      return truths;
    }
    case ExpressionKind::kIsNull: {
      const Column column = ComputeColumn(node.arguments[0], rows);
      Truths truths(rows.size(), kFalse);
      std::ranges::transform(column.nulls(), truths.begin(),
                             [](std::uint8_t null) { return null * kTrue; });
      return truths;
    }
    case ExpressionKind::kInList:
      return node.list->Contains(ComputeColumn(node.arguments[0], rows));
    default:
      return TruthsOf(ComputeColumn(node, rows));
  }
}

template <typename T>
void Blend(const Truths& truths, const Operand& values, std::span<T> results) {
  // Masks, since a compiler turns a choice into a branch.
  using Bits = std::conditional_t<sizeof(T) == sizeof(std::uint64_t), std::uint64_t, UInt128>;
  const auto run = [truths = truths.data(), results](auto value_at) {
    for (std::size_t row = 0; row < results.size(); ++row) {
      const Bits mask = -static_cast<Bits>(truths[row] == kTrue);
      results[row] = std::bit_cast<T>((std::bit_cast<Bits>(value_at(row)) & mask) |
                                      (std::bit_cast<Bits>(results[row]) & ~mask));
    }
  };
  const T* from = values.column.values<T>().data();
  if (values.constant) {
    run([value = *from](std::size_t) { return value; });
  } else {
    run([from](std::size_t row) { return from[row]; });
  }
}

/// Computes every branch for all rows. Requires: they are cheap.
Column BlendCase(const Node& node, const Rows& rows) {
  Column result = ComputeColumn(node.arguments.back(), rows).WithType(node.expression->type);
  for (std::size_t end = node.arguments.size() - 1; end > 0; end -= 2) {
    const Truths truths = Test(node.arguments[end - 2], rows);
    const Operand values = Compute(node.arguments[end - 1], rows);
    VisitPhysical(result.type(),
                  [&]<typename T>() { Blend(truths, values, result.mutable_values<T>()); });
    result.ShareTextOf(values.column);
    if (result.may_have_nulls() || values.column.may_have_nulls()) {
      for (std::size_t row = 0; std::uint8_t& is_null : result.mutable_nulls()) {
        const int is_taken = truths[row] == kTrue ? 1 : 0;
        is_null = (is_null & ~is_taken) | (is_taken & (values.IsNull(row) ? 1 : 0));
        ++row;
      }
    }
  }
  return result;
}

Column ComputeCase(const Node& node, const Rows& rows) {
  // With more, it pays to leave out the rows that are settled.
  constexpr std::size_t kMaxBlendedArguments = 9;
  if (node.arguments.size() <= kMaxBlendedArguments &&
      std::ranges::all_of(node.arguments, &Node::cheap)) {
    return BlendCase(node, rows);
  }
  Column result = Column::Uninitialized(node.expression->type, rows.size());
  const auto fill = [&](const Node& branch, const Positions& positions) {
    if (!positions.empty()) {
      Scatter(Compute(branch, rows.Subset(positions)), positions, result);
    }
  };
  Positions open = AllPositions(rows.size());
  for (std::size_t i = 0; i + 1 < node.arguments.size() && !open.empty(); i += 2) {
    const Truths truths = Test(node.arguments[i], rows.Subset(open));
    fill(node.arguments[i + 1], SplitOff(open, truths, kTrue));
  }
  fill(node.arguments.back(), open);
  return result;
}

Column ComputeCoalesce(const Node& node, const Rows& rows) {
  Column result = ComputeColumn(node.arguments.front(), rows).WithType(node.expression->type);
  for (std::size_t i = 1; i < node.arguments.size() && result.may_have_nulls(); ++i) {
    const auto nulls = result.nulls();
    const Positions open = PositionsWhere(rows.size(), [&](std::size_t row) { return nulls[row]; });
    if (open.empty()) {
      break;
    }
    std::ranges::fill(result.mutable_nulls(), 0);
    Scatter(Compute(node.arguments[i], rows.Subset(open)), open, result);
  }
  return result;
}

Column ComputeCall(const Node& node, const Rows& rows) {
  std::vector<Operand> arguments;
  arguments.reserve(node.arguments.size());
  for (const Node& argument : node.arguments) {
    arguments.push_back(Compute(argument, rows));
  }
  const BoundFunction& function = *node.expression->function;
  return function.kernel({arguments, rows.size(), node.expression->type, function.zone});
}

Operand Compute(const Node& node, const Rows& rows) {
  const Expression& expression = *node.expression;
  switch (expression.kind) {
    case ExpressionKind::kConstant:
      return {node.constant, true};
    case ExpressionKind::kColumn:
      return {rows.Read(node.position)};
    case ExpressionKind::kCast:
      return {Convert(ComputeColumn(node.arguments[0], rows), expression.type)};
    case ExpressionKind::kArithmetic:
      return {Calculate(expression.arithmetic, Compute(node.arguments[0], rows),
                        Compute(node.arguments[1], rows), rows.size(), expression.type)};
    case ExpressionKind::kCase:
      return {ComputeCase(node, rows)};
    case ExpressionKind::kCoalesce:
      return {ComputeCoalesce(node, rows)};
    case ExpressionKind::kCall:
      return {ComputeCall(node, rows)};
    default:
      return {BooleansOf(Test(node, rows))};
  }
}

Positions TruePositions(const Node& root, const Batch& batch) {
  const bool splits = root.expression->kind == ExpressionKind::kAnd && !root.cheap;
  const std::span<const Node> terms = splits ? root.arguments : std::span(&root, 1);
  const Rows rows(batch);
  const Truths truths = Test(terms.front(), rows);
  Positions kept =
      PositionsWhere(rows.size(), [&](std::size_t row) { return truths[row] == kTrue; });
  for (std::size_t i = 1; i < terms.size() && !kept.empty(); ++i) {
    kept = SplitOff(kept, Test(terms[i], rows.Subset(kept)), kTrue);
  }
  return kept;
}

/// A caller that has a meter computes in parts itself.
bool NeedsParts(const Node& root) {
  return root.makes_text && TextMeter::current() == nullptr && TaskScope::memory() != nullptr;
}

}  // namespace

struct Evaluator::Program {
  ExpressionPtr expression;
  Node root;
};

Evaluator::Evaluator(ExpressionPtr expression, const Layout& layout) {
  Node root = Compile(*expression, layout);
  program_ = std::make_shared<const Program>(Program{std::move(expression), std::move(root)});
}

Column Evaluator::Evaluate(const Batch& batch) const {
  if (batch.row_count == 0) {
    return Column(program_->expression->type);
  }
  const Node& root = program_->root;
  if (!NeedsParts(root)) {
    return ComputeColumn(root, Rows(batch));
  }
  Column whole(root.expression->type);
  MemoryReservation reservation(*TaskScope::memory(), "Computing text");
  ComputeInParts(
      batch,
      [&](const Batch& part) { return Batch{part.row_count, {ComputeColumn(root, Rows(part))}}; },
      [&](RowStretch where, const Batch&, Batch result) {
        if (where.count == batch.row_count) {
          whole = std::move(result.columns.front());
          return;
        }
        // Twice, since the caller copies what it keeps.
        reservation.Grow(2 * TextBytes(result));
        whole.AppendColumn(result.columns.front());
      });
  return whole;
}

std::vector<std::uint32_t> Evaluator::Select(const Batch& batch) const {
  if (batch.row_count == 0) {
    return {};
  }
  if (!NeedsParts(program_->root)) {
    return TruePositions(program_->root, batch);
  }
  Positions kept;
  Positions of_part;
  ComputeInParts(
      batch,
      [&](const Batch& part) {
        of_part = TruePositions(program_->root, part);
        return Batch{};
      },
      [&](RowStretch where, const Batch&, const Batch&) {
        for (const std::uint32_t position : of_part) {
          kept.push_back(where.first + position);
        }
      });
  return kept;
}

bool Evaluator::makes_text() const { return program_->root.makes_text; }

}  // namespace orrery
