#include <algorithm>
#include <type_traits>
#include <utility>

#include "engine/execution/batch_store.h"
#include "engine/operators/sort.h"
#include "engine/operators/transforms.h"
#include "proto/types/ordering.h"
#include "runtime/row_order.h"

namespace orrery {
namespace {

/// The rows that do not come after `bound[bound_row]`.
RowList RowsUpTo(const Column& column, const Column& bound, std::size_t bound_row,
                 SortOrder order) {
  RowList rows;
  if (bound.IsNull(bound_row) || column.type().has_synonyms()) {
    for (std::uint32_t row = 0; row < column.size(); ++row) {
      if (CompareValues(column, row, bound, bound_row, order) <= 0) {
        rows.push_back(row);
      }
    }
    return rows;
  }
  VisitPhysical(column.type(), [&]<typename T>() {
    const std::span<const T> values = column.values<T>();
    const T limit = bound.values<T>()[bound_row];
    for (std::uint32_t row = 0; row < values.size(); ++row) {
      const int sign = Compare(values[row], limit);
      if (column.IsNull(row) ? order.nulls_first : (order.descending ? sign >= 0 : sign <= 0)) {
        rows.push_back(row);
      }
    }
  });
  return rows;
}

class TopN final : public Operator {
 public:
  TopN(OperatorPtr input, std::vector<SortKey> keys, LimitNode limit, const TaskContext& context)
      : input_(std::move(input)),
        keys_(std::move(keys)),
        order_(SortColumns(keys_, input_->layout())),
        limit_(limit),
        kept_rows_(*limit.count + limit.offset),
        context_(context),
        result_(context.memory, "ORDER BY") {
    order_.push_back({input_->layout().size()});
  }

  const Layout& layout() const override { return input_->layout(); }

  std::size_t Open() override {
    if (*limit_.count == 0) {
      return 0;
    }
    std::vector<Worker> workers;
    workers.reserve(context_.worker_count());
    for (std::size_t worker = 0; worker < context_.worker_count(); ++worker) {
      workers.push_back({{context_.memory, "ORDER BY"}});
    }
    Drain(*input_, input_->Open(), context_,
          [&](std::size_t morsel, std::size_t worker, Batch batch) {
            Add(workers[worker], morsel, std::move(batch));
          });
    for (Worker& worker : workers) {
      result_.Append(worker.best.rows());
      worker.best.Clear();
    }
    Cut(result_, limit_.offset);
    return PieceCount(result_.rows().row_count, kBatchRows);
  }

  void Produce(std::size_t morsel, std::size_t, const BatchSink& sink) override {
    Batch batch = Piece(result_.rows(), morsel);
    batch.columns.pop_back();
    sink(std::move(batch));
  }

  ExplainNode Explain(const ColumnNamer& name) const override {
    return {LimitText(limit_) + ", first by " + SortKeysText(keys_, name), {input_->Explain(name)}};
  }

 private:
  struct Worker {
    RowBuffer best;
    /// Whether `best` begins with `kept_rows_` rows in order.
    bool has_bound = false;
    RowNumberer numberer;
  };

  void Add(Worker& worker, std::size_t morsel, Batch batch) const {
    if (worker.has_bound) {
      const SortColumn& first = order_.front();
      const RowList rows =
          RowsUpTo(batch.columns[first.position], worker.best.rows().columns[first.position],
                   kept_rows_ - 1, first.order);
      if (rows.empty()) {
        return;
      }
      batch = batch.Take(rows);
    }
    worker.numberer.Number(morsel, batch);
    worker.best.Append(batch);
    if (worker.best.rows().row_count >= std::max(kept_rows_ * 2, kBatchRows)) {
      Cut(worker.best, 0);
      worker.has_bound = true;
    }
  }

  void Cut(RowBuffer& buffer, std::size_t skipped) const {
    const RowList sorted = SortedRows(buffer.rows(), order_, context_);
    const std::size_t end = std::min(kept_rows_, sorted.size());
    const Batch kept =
        buffer.rows().Take(std::span(sorted).first(end).subspan(std::min(skipped, end)));
    buffer.Clear();
    buffer.Append(kept);
  }

  OperatorPtr input_;
  std::vector<SortKey> keys_;
  std::vector<SortColumn> order_;
  LimitNode limit_;
  std::size_t kept_rows_;
  TaskContext context_;
  RowBuffer result_;
};

}  // namespace

OperatorPtr MakeTopN(OperatorPtr input, std::vector<SortKey> keys, LimitNode limit,
                     const TaskContext& context) {
  return std::make_unique<TopN>(std::move(input), std::move(keys), limit, context);
}

}  // namespace orrery
