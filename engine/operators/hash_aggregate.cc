#include "engine/operators/hash_aggregate.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "engine/execution/partitioned_spill.h"
#include "engine/expression/builders.h"
#include "engine/operators/group_table.h"
#include "runtime/partitioned_rows.h"

// Each worker groups its own rows. A few groups are then merged into one table; many are merged a
// hash partition at a time, as morsels. A worker whose rows are mostly new groups stops adding to
// its table and only partitions them: in memory, or on disk when that runs short. Such rows are
// aggregated with their partition.

namespace orrery {
namespace {

constexpr std::size_t kMaxSeriallyMergedGroups = 32'768;
constexpr std::size_t kEmittedTextBytes = std::size_t{1} << 20;
// A low guess, so that other queries' use of memory does not make a small aggregate spill.
constexpr std::size_t kBytesPerEntry = 48;
// How much more than their own size rows may take once they are collected.
constexpr std::size_t kGrowthInMemory = 32;

std::vector<ExpressionPtr> GroupExpressions(const AggregateNode& node) {
  std::vector<ExpressionPtr> expressions;
  expressions.reserve(node.groups.size());
  for (const NamedExpression& group : node.groups) {
    expressions.push_back(group.expression);
  }
  return expressions;
}

Layout ColumnsOfAggregates(const AggregateNode& node) {
  Layout layout;
  for (const auto& [id, aggregate] : node.aggregates) {
    for (const ExpressionPtr& argument : aggregate.arguments) {
      std::ranges::copy(ColumnsOf(*argument), std::back_inserter(layout));
    }
    if (aggregate.filter) {
      std::ranges::copy(ColumnsOf(*aggregate.filter), std::back_inserter(layout));
    }
  }
  std::ranges::sort(layout);
  layout.erase(std::unique(layout.begin(), layout.end()), layout.end());
  return layout;
}

class HashAggregate final : public Operator {
 public:
  HashAggregate(OperatorPtr input, AggregateNode node, const TaskContext& context)
      : input_(std::move(input)),
        node_(std::move(node)),
        context_(context),
        groups_(GroupExpressions(node_), input_->layout()),
        grows_with_rows_(
            std::ranges::any_of(node_.aggregates, KeepsItsRows, &NamedAggregate::aggregate)),
        workers_(context.worker_count()),
        lent_text_(context.memory, "GROUP BY") {
    for (const NamedExpression& group : node_.groups) {
      layout_.push_back(group.id);
      key_types_.push_back(group.expression->type);
    }
    const Layout fed = ColumnsOfAggregates(node_);
    for (const ColumnId id : fed) {
      fed_positions_.push_back(PositionOf(input_->layout(), id));
    }
    for (const NamedAggregate& named : node_.aggregates) {
      layout_.push_back(named.id);
      feeds_.emplace_back(named.aggregate, fed);
    }
    if (has_sets()) {
      layout_.push_back(node_.set_number);
      key_types_.push_back(kIntegerType);
    }
  }

  const Layout& layout() const override { return layout_; }

  void Narrow(const ExpressionPtr& test) override {
    if (const ExpressionPtr below = has_sets() ? nullptr : TestBelow(test, node_.groups)) {
      input_->Narrow(below);
    }
  }

  std::size_t Open() override {
    const std::size_t morsel_count = input_->Open();
    free_at_start_ = context_.memory.free_bytes();
    partitioned_share_ = MayPartitionRows() ? PartitionedRowsShare(context_) : 0;
    Drain(*input_, morsel_count, context_,
          [&](std::size_t, std::size_t worker, const Batch& batch) {
            groups_.EvaluateInParts(batch, [&](RowStretch, const Batch& part, const Batch& keys) {
              const Batch rows = FedColumns(part);
              if (!has_sets()) {
                Add(workers_[worker], keys, rows);
              }
              for (std::size_t set = 0; set < node_.grouping_sets.size(); ++set) {
                Add(workers_[worker], KeysOfSet(keys, set), rows);
              }
            });
          });
    std::erase_if(workers_, [](const Worker& worker) { return !worker.table; });
    AddTotals();
    return PrepareOutput();
  }

  void Produce(std::size_t morsel, std::size_t, const BatchSink& sink) override {
    if (part_count_ == 0) {
      Emit(*workers_.front().table, morsel, sink);
      return;
    }
    {
      const GroupTable merged = MergePart(morsel);
      for (std::size_t piece = 0; piece < PieceCount(merged.keys().size(), kBatchRows); ++piece) {
        Emit(merged, piece, sink);
      }
    }
    if (++parts_done_ == part_count_) {
      ReleaseWorkers();
    }
  }

  ExplainNode Explain(const ColumnNamer& name) const override {
    std::vector<std::string> aggregates;
    aggregates.reserve(feeds_.size());
    for (const AggregateFeed& feed : feeds_) {
      aggregates.push_back(AggregateText(feed.aggregate(), name));
    }
    std::string text = fmt::format("Aggregate: {}", fmt::join(aggregates, ", "));
    for (const NamedExpression& group : node_.groups) {
      const bool first = &group == node_.groups.data();
      text += first ? (aggregates.empty() ? "by " : " by ") : ", ";
      text += ExpressionText(*group.expression, name);
    }
    if (has_sets()) {
      text += fmt::format(" in {} grouping sets", node_.grouping_sets.size());
    }
    if (partitioned_row_count_ > 0) {
      text += fmt::format(", partitioned {} rows", partitioned_row_count_);
    }
    return {text + SpillNote(spilled_bytes_), {input_->Explain(name)}};
  }

 private:
  struct alignas(64) Worker {
    std::unique_ptr<GroupTable> table;
    std::size_t row_count = 0;
    /// Roughly, of what its table keeps.
    std::size_t text_bytes = 0;
    TableGauge gauge;
    std::unique_ptr<PartitionedRows> rows;
    std::unique_ptr<PartitionedSpill> spill;
    /// Of the groups of its table.
    std::optional<Partitions> partitions;
  };

  bool has_sets() const { return !node_.grouping_sets.empty(); }

  GroupTable& TableOf(Worker& worker) const {
    if (!worker.table) {
      worker.table = std::make_unique<GroupTable>(key_types_, feeds_, context_);
    }
    return *worker.table;
  }

  bool MayPartitionRows() const {
    return key_types_.size() + fed_positions_.size() <= PartitionedRows::kMaxColumns &&
           std::ranges::none_of(node_.aggregates, &Aggregate::sees_row_order,
                                &NamedAggregate::aggregate);
  }

  Batch FedColumns(const Batch& batch) const {
    Batch fed{batch.row_count};
    fed.columns.reserve(fed_positions_.size());
    for (const std::size_t position : fed_positions_) {
      fed.columns.push_back(batch.columns[position]);
    }
    return fed;
  }

  /// Their text stays reserved if a later step still holds groups that point into it.
  void ReleaseWorkers() {
    std::size_t text_bytes = 0;
    for (const Worker& worker : workers_) {
      text_bytes +=
          worker.table->keys().text_bytes() + (worker.rows ? worker.rows->text_bytes() : 0);
    }
    workers_.clear();
    if (text_loan_.use_count() > 1) {
      lent_text_.Resize(text_bytes);
    }
  }

  GroupTable MergePart(std::size_t part) {
    GroupTable merged(key_types_, feeds_, context_, PlaceForRows(part));
    if (spilled_bytes_ == 0) {
      Column loan(kTextType);
      loan.KeepAlive(text_loan_);
      merged.BorrowText(loan);
    }
    for (const Worker& worker : workers_) {
      if (spilled_bytes_ == 0) {
        merged.BorrowText(worker.table->keys().text_owner());
      }
      if (spilled_bytes_ == 0 && worker.rows) {
        merged.BorrowText(worker.rows->text_owner());
      }
    }
    merged.Reserve(last_part_groups_.load(std::memory_order_relaxed));
    for (const Worker& worker : workers_) {
      merged.Merge(*worker.table, (*worker.partitions)[part]);
      if (worker.rows) {
        worker.rows->Read(part, part_count_, [&](const PackedKeys& keys, const Batch& rows) {
          context_.cancellation.Check();
          merged.Update(merged.Insert(keys), rows);
        });
      }
      if (worker.spill) {
        worker.spill->Read(part, [&](const Batch& spilled) {
          const Batch keys{spilled.row_count,
                           {spilled.columns.end() - key_types_.size(), spilled.columns.end()}};
          merged.Update(merged.Insert(merged.keys().Pack(keys)), spilled);
        });
      }
    }
    last_part_groups_.store(merged.keys().size(), std::memory_order_relaxed);
    return merged;
  }

  /// No division by hash makes one large group smaller.
  GroupTable::Rows PlaceForRows(std::size_t partition) const {
    std::uint64_t bytes = 0;
    for (const Worker& worker : workers_) {
      bytes += worker.spill ? worker.spill->SizeOf(partition).bytes : 0;
    }
    const bool may_not_fit =
        spilled_bytes_ > 0 &&
        (key_types_.empty() ||
         bytes * kGrowthInMemory * context_.worker_count() > context_.memory.free_bytes());
    return may_not_fit ? GroupTable::Rows::kOnDisk : GroupTable::Rows::kInMemory;
  }

  Batch KeysOfSet(const Batch& all_keys, std::size_t set) const {
    Batch keys{all_keys.row_count};
    for (std::size_t index = 0; index < node_.groups.size(); ++index) {
      keys.columns.push_back(std::ranges::count(node_.grouping_sets[set], index) > 0
                                 ? all_keys.columns[index]
                                 : Column::Repeat(Value::Null(key_types_[index]), keys.row_count));
    }
    keys.columns.push_back(
        Column::Repeat(Value::Of(kIntegerType, static_cast<std::int64_t>(set)), keys.row_count));
    return keys;
  }

  // Arrays double, so with a quarter of the memory taken the next step may take half.
  bool ShouldSpill(const Worker& worker) const {
    const std::size_t free = context_.memory.free_bytes();
    const std::size_t entries = grows_with_rows_ ? worker.row_count : worker.table->keys().size();
    return context_.spill != nullptr && free < free_at_start_ / 4 * 3 &&
           (entries * kBytesPerEntry + worker.text_bytes) * workers_.size() > free / 32;
  }

  void Add(Worker& worker, const Batch& keys, const Batch& rows) const {
    GroupTable& table = TableOf(worker);
    if (key_types_.empty() && !grows_with_rows_ && table.keys().size() > 0) {
      table.Update(RowList(rows.row_count), rows);
      return;
    }
    const PackedKeys packed = table.keys().Pack(keys);
    if (!worker.spill && ShouldSpill(worker)) {
      worker.spill = std::make_unique<PartitionedSpill>(context_, "GROUP BY");
    }
    if (worker.spill) {
      AddOrSpill(worker, packed, keys, rows);
    } else if (worker.gauge.is_outgrown() &&
               (worker.rows ? worker.rows->bytes() : 0) < partitioned_share_) {
      Partition(worker, packed, rows);
    } else {
      const std::size_t known = table.keys().size();
      table.Update(table.Insert(packed), rows);
      worker.gauge.Note(rows.row_count, table.keys().size());
      worker.row_count += rows.row_count;
      if (table.keys().size() > known) {
        worker.text_bytes += TextBytes(keys) / keys.row_count * (table.keys().size() - known);
      }
      worker.text_bytes += grows_with_rows_ ? TextBytes(rows) : 0;
    }
  }

  void Partition(Worker& worker, const PackedKeys& keys, const Batch& rows) const {
    if (!worker.rows) {
      std::vector<Type> types(rows.columns.size());
      std::ranges::transform(rows.columns, types.begin(), &Column::type);
      worker.rows = std::make_unique<PartitionedRows>(
          worker.table->keys().packing(), std::move(types), context_.memory, "GROUP BY");
    }
    worker.rows->Add(keys, rows);
  }

  void AddOrSpill(Worker& worker, const PackedKeys& packed, const Batch& keys, Batch rows) const {
    const RowList found = grows_with_rows_ ? RowList(rows.row_count, KeyTable::kAbsent)
                                           : worker.table->keys().Find(packed);
    RowList known_rows;
    RowList known_groups;
    RowList other_rows;
    RowList other_hashes;
    for (std::uint32_t row = 0; row < found.size(); ++row) {
      if (found[row] == KeyTable::kAbsent) {
        other_rows.push_back(row);
        other_hashes.push_back(packed.hashes[row]);
      } else {
        known_rows.push_back(row);
        known_groups.push_back(found[row]);
      }
    }
    if (!known_rows.empty()) {
      worker.table->Update(known_groups, rows.Take(known_rows));
    }
    if (!other_rows.empty()) {
      rows.columns.insert(rows.columns.end(), keys.columns.begin(), keys.columns.end());
      worker.spill->Add(rows.Take(other_rows), other_hashes);
    }
  }

  // An aggregate by nothing has its one group even without rows.
  void AddTotals() {
    if (workers_.empty()) {
      workers_.emplace_back();
    }
    GroupTable& table = TableOf(workers_.front());
    if (key_types_.empty()) {
      table.Insert(table.keys().Pack(Batch{1}));
    }
    for (std::size_t set = 0; set < node_.grouping_sets.size(); ++set) {
      if (node_.grouping_sets[set].empty()) {
        table.Insert(table.keys().Pack(KeysOfSet(Batch{1}, set)));
      }
    }
  }

  std::size_t PrepareOutput() {
    std::size_t group_count = 0;
    for (const Worker& worker : workers_) {
      group_count += worker.table->keys().size();
      partitioned_row_count_ += worker.rows ? worker.rows->row_count() : 0;
      if (worker.spill) {
        worker.spill->Flush();
        spilled_bytes_ += worker.spill->bytes();
      }
    }
    if (spilled_bytes_ > 0 || partitioned_row_count_ > 0 ||
        (workers_.size() > 1 && group_count > kMaxSeriallyMergedGroups)) {
      const std::size_t count = spilled_bytes_ > 0
                                    ? PartitionedSpill::kPartitionCount
                                    : MergePartCount(group_count + partitioned_row_count_);
      context_.ParallelFor(workers_.size(), [&](std::size_t index, std::size_t) {
        Worker& worker = workers_[index];
        worker.partitions =
            Partitions::Of(worker.table->keys().hashes(), count - 1, count, context_, "GROUP BY");
        if (spilled_bytes_ == 0) {
          worker.spill.reset();
        }
      });
      return part_count_ = count;
    }
    GroupTable& merged = *workers_.front().table;
    for (; workers_.size() > 1; workers_.pop_back()) {
      context_.cancellation.Check();
      const GroupTable& table = *workers_.back().table;
      merged.Merge(table, RowRange(0, table.keys().size()));
    }
    return PieceCount(merged.keys().size(), kBatchRows);
  }

  void Emit(const GroupTable& table, std::size_t piece, const BatchSink& sink) const {
    const std::size_t end = std::min((piece + 1) * kBatchRows, table.keys().size());
    // The text of the keys is copied.
    const std::size_t step = std::max<std::size_t>(
        kEmittedTextBytes * table.keys().size() / (table.keys().text_bytes() + 1), 1);
    for (std::size_t first = piece * kBatchRows; first < end; first += step) {
      Batch batch = table.Finish(RowRange(first, std::min(step, end - first)));
      if (has_sets()) {
        const auto set_number = batch.columns.begin() + node_.groups.size();
        std::rotate(set_number, set_number + 1, batch.columns.end());
      }
      sink(std::move(batch));
    }
  }

  OperatorPtr input_;
  AggregateNode node_;
  TaskContext context_;
  ListEvaluator groups_;
  bool grows_with_rows_;
  Layout layout_;
  std::vector<Type> key_types_;
  /// Of the input's columns that the aggregates read.
  std::vector<std::size_t> fed_positions_;
  std::vector<AggregateFeed> feeds_;
  std::vector<Worker> workers_;
  /// Shared by every column that points into the workers' text.
  std::shared_ptr<const bool> text_loan_ = std::make_shared<bool>();
  MemoryReservation lent_text_;
  std::size_t free_at_start_ = 0;
  std::uint64_t spilled_bytes_ = 0;
  std::size_t partitioned_share_ = 0;
  std::size_t partitioned_row_count_ = 0;
  /// 0 if all groups are in the first worker's table.
  std::size_t part_count_ = 0;
  std::atomic<std::size_t> parts_done_ = 0;
  std::atomic<std::size_t> last_part_groups_ = 0;
};

/// Whether all aggregates take the distinct values of one expression, and nothing else.
bool TakesOneDistinctValue(const AggregateNode& node) {
  return !node.aggregates.empty() && node.grouping_sets.empty() &&
         std::ranges::all_of(node.aggregates, [&](const NamedAggregate& named) {
           const Aggregate& aggregate = named.aggregate;
           return aggregate.distinct && aggregate.order.empty() && !aggregate.filter &&
                  aggregate.arguments.size() == 1 && !IsVolatile(*aggregate.arguments[0]) &&
                  SameExpression(*aggregate.arguments[0],
                                 *node.aggregates[0].aggregate.arguments[0]);
         });
}

/// Groups by the value as well, and then without it. So even the values of one group are divided
/// among the workers.
OperatorPtr AggregateDistinctValues(OperatorPtr input, AggregateNode node,
                                    const TaskContext& context) {
  const NamedExpression value{node.aggregates[0].id, node.aggregates[0].aggregate.arguments[0]};
  AggregateNode pairs{.groups = node.groups};
  pairs.groups.push_back(value);
  for (NamedExpression& group : node.groups) {
    group.expression = MakeColumn(group.id, group.expression->type);
  }
  for (NamedAggregate& named : node.aggregates) {
    named.aggregate.distinct = false;
    named.aggregate.arguments = {MakeColumn(value.id, value.expression->type)};
  }
  return std::make_unique<HashAggregate>(
      std::make_unique<HashAggregate>(std::move(input), std::move(pairs), context), std::move(node),
      context);
}

}  // namespace

OperatorPtr MakeHashAggregate(OperatorPtr input, AggregateNode node, const TaskContext& context) {
  if (TakesOneDistinctValue(node)) {
    return AggregateDistinctValues(std::move(input), std::move(node), context);
  }
  return std::make_unique<HashAggregate>(std::move(input), std::move(node), context);
}

}  // namespace orrery
