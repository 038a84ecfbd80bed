#include "engine/plan/relation.h"

#include <algorithm>
#include <utility>

#include "engine/execution/batch_flow.h"
#include "engine/expression/builders.h"
#include "engine/operators/ordered_reader.h"
#include "engine/operators/transforms.h"
#include "engine/plan/subquery_values.h"
#include "engine/scan/arrays/array_table.h"

namespace orrery::planning {
namespace {

/// A star scan that is made again when its subqueries and the joins above it have added filters.
class LateStar final : public Operator {
 public:
  LateStar(Relation relation, StarRunner run, TestPasser pass, const BuildContext& context)
      : relation_(std::move(relation)),
        pass_(std::move(pass)),
        run_(std::move(run)),
        context_(context),
        scan_(run_(*relation_.star)),
        layout_(scan_->layout()),
        reservation_(context.task.memory, "A subquery") {}

  const Layout& layout() const override { return layout_; }

  void Narrow(const ExpressionPtr& test) override {
    if (ExpressionPtr below = pass_(test)) {
      sieves_.push_back(std::move(below));
    }
  }

  std::size_t Open() override {
    if (relation_.subqueries.empty() && sieves_.empty()) {
      return scan_->Open();
    }
    Substitution values;
    for (const EarlySubquery& subquery : relation_.subqueries) {
      if (subquery.array) {
        subquery.array->Fill(*subquery.rows, context_.task);
      } else if (subquery.member) {
        values.emplace(subquery.mark, TestOfValues(subquery, context_.task, reservation_));
      } else {
        ReadScalars(*subquery.rows, values);
      }
    }
    for (const ExpressionPtr& filter : relation_.late_filters) {
      AppendConditions(Conjuncts(Simplify(Substitute(filter, values))), relation_.star->filters);
    }
    AppendConditions(sieves_, relation_.star->filters);
    scan_ = run_(*relation_.star);
    return scan_->Open();
  }

  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    scan_->Produce(morsel, worker, sink);
  }

  ExplainNode Explain(const ColumnNamer& name) const override {
    if (relation_.subqueries.empty()) {
      return scan_->Explain(name);
    }
    const ColumnNamer with_lists = [&](ColumnId id) {
      for (const EarlySubquery& subquery : relation_.subqueries) {
        if (subquery.member && subquery.mark == id) {
          return "(" + ExpressionText(*subquery.member, name) + " IN subquery)";
        }
      }
      return name(id);
    };
    ExplainNode first{"Filter by subquery: " +
                      ExpressionText(*MakeAnd(relation_.late_filters), with_lists)};
    ExplainNode node = scan_->Explain(name);
    for (const EarlySubquery& subquery : relation_.subqueries) {
      if (subquery.array) {
        node.children.push_back({"Array by " + name(subquery.array->source_ids().front()),
                                 {subquery.rows->Explain(name)}});
      } else {
        first.children.push_back(subquery.rows->Explain(name));
      }
    }
    if (!first.children.empty()) {
      node.children.push_back(std::move(first));
    }
    return node;
  }

 private:
  void ReadScalars(Operator& rows, Substitution& values) const {
    OrderedReader reader(rows, {2}, context_.task);
    const std::optional<Batch> row = reader.Next();
    if (row && (row->row_count > 1 || reader.Next())) {
      FailForSecondRow();
    }
    for (std::size_t index = 0; index < rows.layout().size(); ++index) {
      const ColumnId id = rows.layout()[index];
      values.emplace(id, MakeConstant(row ? row->columns[index].ValueAt(0)
                                          : Value::Null(context_.columns[id].type)));
    }
  }

  Relation relation_;
  TestPasser pass_;
  Conditions sieves_;
  StarRunner run_;
  BuildContext context_;
  OperatorPtr scan_;
  Layout layout_;
  MemoryReservation reservation_;
};

}  // namespace

OperatorPtr BuildContext::Step(OperatorPtr step) const {
  return measures ? MakeMeasured(std::move(step)) : std::move(step);
}

void Relation::Filter(Conditions conditions, const BuildContext& context) {
  if (star) {
    AppendConditions(conditions, star->filters);
  } else if (!conditions.empty()) {
    rows = context.Step(MakeFilter(std::move(rows), MakeAnd(std::move(conditions))));
  }
}

StarQuery TrimStar(StarQuery star, ColumnSet needed) {
  needed.AddReadBy(star.filters);
  for (const StarTable& table : star.tables) {
    needed.AddReadBy(table.time);
    needed.AddReadBy(table.condition);
  }
  for (StarTable& table : star.tables) {
    std::erase_if(table.scan.columns, [&](const ScanColumn& read) { return !needed.Has(read.id); });
  }
  return star;
}

Layout ColumnsOf(const StarQuery& star) {
  Layout columns;
  for (const StarTable& table : star.tables) {
    std::ranges::copy(OutputsOf(table.scan), std::back_inserter(columns));
  }
  return columns;
}

OperatorPtr RunStar(Relation relation, ColumnSet needed, StarRunner run, TestPasser pass,
                    const BuildContext& context) {
  needed.AddReadBy(relation.late_filters);
  for (const EarlySubquery& subquery : relation.subqueries) {
    needed.AddReadBy(subquery.member);
  }
  relation.star = TrimStar(std::move(*relation.star), std::move(needed));

  return std::make_unique<LateStar>(std::move(relation), std::move(run), std::move(pass), context);
}

OperatorPtr ListRows(Relation relation, const ColumnSet& needed, const BuildContext& context,
                     const std::optional<GroupPruning::Top>& top) {
  if (!relation.star) {
    Layout layout = needed.Among(relation.rows->layout());
    return MakeColumnChoice(std::move(relation.rows), std::move(layout));
  }
  const auto list = [layout = needed.Among(ColumnsOf(*relation.star)), context,
                     top](const StarQuery& star) {
    return context.Step(MakeStarListing(star, layout, context.task, top));
  };
  return RunStar(std::move(relation), needed, list, std::identity(), context);
}

}  // namespace orrery::planning
