#include "engine/plan/sequences/sequence_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/aggregates/funnel.h"
#include "engine/execution/held_morsels.h"
#include "engine/expression/builders.h"
#include "engine/operators/group_table.h"
#include "engine/operators/sequences/code_values.h"
#include "engine/operators/window_frames.h"
#include "engine/plan/sequences/program_writer.h"
#include "engine/plan/star_aggregation.h"
#include "proto/types/error.h"

namespace orrery::planning {
namespace {

/// Only an open scan can tell whether the partitions have codes, and how many. And only the whole
/// pass can tell whether its texts fit in memory, so one that holds any ends before a row is given.
class PassOrGeneral final : public Operator {
 public:
  /// When `rows` takes the rows of the pass.
  enum class Reads : std::uint8_t { kInOpen, kInProduce };

  /// `rows` reads `pass`, and owns it.
  PassOrGeneral(SequencePass& pass, OperatorPtr rows, Reads reads,
                std::function<OperatorPtr()> general, const TaskContext& context)
      : pass_(pass),
        rows_(std::move(rows)),
        layout_(rows_->layout()),
        reads_(reads),
        general_(std::move(general)),
        context_(context) {}

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  std::size_t Open() override {
    try {
      if (pass_.TryToPrepare()) {
        return OpenPass();
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kResourceExhausted) {
        throw;
      }
    }
    held_.reset();
    rows_ = general_();
    return rows_->Open();
  }

  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    held_ ? held_->Give(morsel, sink) : rows_->Produce(morsel, worker, sink);
  }

  [[nodiscard]] ExplainNode Explain(const ColumnNamer& name) const override {
    return rows_->Explain(name);
  }

 private:
  std::size_t OpenPass() {
    const std::size_t morsel_count = rows_->Open();
    if (pass_.holds_text() && reads_ == Reads::kInProduce) {
      held_.emplace(context_, kWindowPurpose)
          .Extend(morsel_count, std::bind_front(&Operator::Produce, rows_.get()));
    }
    return morsel_count;
  }

  SequencePass& pass_;
  OperatorPtr rows_;
  const Layout layout_;
  const Reads reads_;
  std::function<OperatorPtr()> general_;
  const TaskContext context_;
  std::optional<HeldMorsels> held_;
};

std::string SequenceText(const SequenceSteps& steps, const ColumnNamer& name) {
  std::vector<std::string> calls;
  for (const OrientedCall& call : steps.windows.calls) {
    calls.push_back((call.filter ? "then if " + ExpressionText(*call.filter, name) + ": " : "") +
                    AggregateText(call.function, name));
  }
  for (std::size_t place = 0;
       steps.aggregates_partitions && place < steps.aggregate->aggregates.size(); ++place) {
    calls.push_back(name(steps.aggregate->aggregates[place].id));
  }
  std::string text = fmt::format("Sequence: {}", fmt::join(calls, ", "));
  for (std::string_view separator = " by "; const ExpressionPtr& key : steps.partition) {
    text += fmt::format("{}{}", std::exchange(separator, ", "), ExpressionText(*key, name));
  }
  text += fmt::format(", {} in {}", steps.order[0].order.descending ? "backwards" : "forwards",
                      ExpressionText(*steps.order[0].value, name));
  return steps.filter ? text + ", if " + ExpressionText(*steps.filter, name) : text;
}

class PassBuilder {
 public:
  PassBuilder(const StarQuery& star, const SequenceSteps& steps, const Layout& output,
              const BuildContext& context)
      : star_(star),
        steps_(steps),
        output_(output),
        context_(context),
        writer_(star, context.columns) {}

  OperatorPtr Build(std::function<OperatorPtr()> general) {
    writer_.Define(steps_.computed);
    writer_.AddCalls(steps_.windows, NeededAboveWindows());
    if (steps_.filter) {
      writer_.AddFilter(steps_.filter);
    }
    OperatorPtr rows = steps_.aggregates_partitions ? AggregatePartitions()
                       : steps_.aggregate           ? AggregateRows()
                                                    : GiveRows();
    using enum PassOrGeneral::Reads;
    const auto reads = steps_.aggregate && !steps_.aggregates_partitions ? kInOpen : kInProduce;
    return std::make_unique<PassOrGeneral>(*pass_, std::move(rows), reads, std::move(general),
                                           context_.task);
  }

 private:
  [[nodiscard]] ExpressionPtr Read(ColumnId id) const {
    return MakeColumn(id, context_.columns[id].type);
  }

  [[nodiscard]] ColumnSet NeededAboveWindows() const {
    ColumnSet needed(output_);
    if (steps_.aggregate) {
      AggregateNode node = *steps_.aggregate;
      if (steps_.aggregates_partitions) {
        node.groups.clear();
      }
      needed = ReadByAggregate(node);
    }
    needed.AddReadBy(steps_.filter);
    return needed;
  }

  /// It gives the columns that are `read`, unless it has aggregates.
  OperatorPtr MakePass(const ColumnSet& read,
                       std::optional<std::vector<NamedAggregate>> aggregates = std::nullopt,
                       Layout keys = {}) {
    SequenceQuery query{star_, steps_.partition, steps_.order};
    SequenceProgram program;
    writer_.Finish(read, query, program);
    std::unique_ptr<SequenceSource> source = MakeSequenceScan(std::move(query), context_.task);
    Layout all = source->layout();
    all.insert(all.end(), program.step_ids.begin(), program.step_ids.end());
    program.output = aggregates ? std::move(keys) : read.Among(all);
    program.aggregates = std::move(aggregates);
    program.describe = std::bind_front(SequenceText, steps_);
    auto pass = MakeSequencePass(std::move(source), std::move(program), context_.task);
    pass_ = pass.get();
    return context_.Step(std::move(pass));
  }

  OperatorPtr GiveRows() {
    std::vector<NamedExpression> columns;
    ColumnSet read;
    for (const ColumnId id : output_) {
      columns.push_back({id, writer_.Translate(Read(id))});
      read.AddReadBy(columns.back().expression);
    }
    return MakeProject(MakePass(read), columns);
  }

  /// Groups by codes, which are decoded last.
  OperatorPtr AggregateRows() {
    AggregateNode node = *steps_.aggregate;
    Substitution labels;
    for (NamedExpression& group : node.groups) {
      group.expression = writer_.Translate(group.expression);
      if (const ExpressionPtr code = CodeOf(group.expression)) {
        const ColumnId id = context_.columns.Add(context_.columns[group.id].name, kBigIntType);
        labels[group.id] = Substitute(group.expression, {{code->column, Read(id)}});
        group = {id, code};
      }
    }
    for (NamedAggregate& named : node.aggregates) {
      named.aggregate = writer_.Translate(std::move(named.aggregate));
    }
    std::vector<NamedExpression> columns;
    for (const ColumnId id : output_) {
      columns.push_back({id, Substitute(Read(id), labels)});
    }
    Relation rows{.rows = MakePass(ReadByAggregate(node))};
    return MakeProject(AggregateRelation(std::move(rows), std::move(node), {}, context_), columns);
  }

  OperatorPtr AggregatePartitions() {
    AggregateNode node{.aggregates = steps_.aggregate->aggregates};
    for (auto& [id, aggregate] : node.aggregates) {
      const ExpressionPtr steps = aggregate.is_funnel() && !aggregate.filter
                                      ? writer_.ScanFor(aggregate.arguments[kFunnelStepsMet])
                                      : nullptr;
      aggregate = writer_.Translate(std::move(aggregate));
      if (steps) {
        aggregate.arguments[kFunnelStepsMet] = steps;
      }
      if (aggregate.is_funnel()) {
        aggregate.arguments.resize(kFunnelOrder);
        aggregate.order.clear();
      }
    }
    Layout keys;
    for (const NamedExpression& group : steps_.aggregate->groups) {
      keys.push_back(group.id);
    }
    return MakeColumnChoice(MakePass(ReadByAggregate(node), node.aggregates,
                                     ColumnSet(output_).HasAny(keys) ? keys : Layout()),
                            output_);
  }

  const StarQuery& star_;
  const SequenceSteps& steps_;
  const Layout& output_;
  const BuildContext& context_;
  ProgramWriter writer_;
  SequencePass* pass_ = nullptr;
};

/// A pass may read the rows twice.
bool HasVolatileFilter(const Relation& input) {
  const auto is_volatile = [](const ExpressionPtr& filter) { return IsVolatile(*filter); };
  return std::ranges::any_of(input.star->filters, is_volatile) ||
         std::ranges::any_of(input.late_filters, is_volatile);
}

}  // namespace

OperatorPtr BuildSequence(Relation input, const ColumnSet& read, SequenceSteps steps,
                          const Layout& output, const GeneralSteps& general,
                          const BuildContext& context) {
  if (!input.star || !steps.FollowsSortKeyOf(input.star->tables[0].scan) ||
      HasVolatileFilter(input)) {
    return general(std::move(input));
  }
  // Dropping other rows than whole groups would change the windows.
  const auto pass_test = [groups = steps.windows.calls.empty() ? steps.aggregate->groups
                                                               : std::vector<NamedExpression>()](
                             const ExpressionPtr& test) { return TestBelow(test, groups); };
  const auto run = [steps = std::move(steps), output, general, context](const StarQuery& star) {
    return PassBuilder(star, steps, output, context).Build([star, general] {
      return general({star});
    });
  };
  return RunStar(std::move(input), read, run, pass_test, context);
}

}  // namespace orrery::planning
