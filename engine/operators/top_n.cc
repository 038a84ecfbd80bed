#include <algorithm>
#include <utility>

#include "engine/execution/batch_store.h"
#include "engine/operators/sort.h"
#include "engine/operators/transforms.h"
#include "runtime/row_places.h"
#include "runtime/sort_words.h"

namespace orrery {
namespace {

// Cutting fewer rows would cost more in calls than it saves.
constexpr std::size_t kMinCutRows = 256;

class TopN final : public Operator {
 public:
  TopN(OperatorPtr input, std::vector<SortKey> keys, LimitNode limit, const TaskContext& context)
      : input_(std::move(input)),
        keys_(std::move(keys)),
        order_(SortColumns(keys_, input_->layout())),
        limit_(limit),
        kept_rows_(*limit.count + limit.offset),
        context_(context),
        result_(context.memory, kSortPurpose) {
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
      workers.push_back({{context_.memory, kSortPurpose}});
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
    /// The last of `kept_rows_` rows, once there have been so many.
    Batch bound;
    RowNumberer numberer;
  };

  void Add(Worker& worker, std::size_t morsel, Batch batch) const {
    const auto keys = std::span(order_).first(keys_.size());
    if (worker.bound.row_count > 0) {
      // A tie loses, since a worker meets its rows in the order of the input.
      const std::vector<RowPlace> places = PlacesAmong(worker.bound, batch, keys);
      RowList rows = RowRange(0, batch.row_count);
      std::erase_if(rows, [&](std::uint32_t row) { return places[row].end > 0; });
      if (rows.empty()) {
        return;
      }
      batch = batch.Take(rows);
    }
    // The text of rows that a batch itself beats is not copied. Its ties stay in order.
    const bool is_cut = batch.row_count >= std::max(kept_rows_ * 2, kMinCutRows);
    if (is_cut) {
      batch = batch.Take(Leaders(batch, keys));
    }
    worker.numberer.Number(morsel, batch);
    worker.best.Append(batch);
    if (is_cut || worker.best.rows().row_count >= std::max(kept_rows_ * 2, kMinCutRows)) {
      Cut(worker.best, 0);
      worker.bound = worker.best.rows().Slice(kept_rows_ - 1, 1);
      MakeSelfContained(worker.bound);
    }
  }

  RowList Leaders(const Batch& rows, std::span<const SortColumn> keys) const {
    MemoryReservation reservation(context_.memory, kSortPurpose);
    reservation.Resize(rows.row_count * SortBytesPerRow(keys.size()));
    return LeadingRows(rows, keys, kept_rows_, context_);
  }

  void Cut(RowBuffer& buffer, std::size_t skipped) const {
    const RowList sorted = Leaders(buffer.rows(), order_);
    const Batch kept =
        buffer.rows().Take(std::span(sorted).subspan(std::min(skipped, sorted.size())));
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
