#include <algorithm>
#include <atomic>
#include <functional>
#include <map>
#include <utility>

#include "engine/scan/aggregates/aggregate_set.h"
#include "engine/scan/groups/group_index.h"
#include "engine/scan/groups/group_pruner.h"
#include "engine/scan/keyed_aggregate.h"
#include "engine/scan/star_query.h"
#include "engine/scan/star_scan.h"
#include "proto/types/error.h"
#include "runtime/mutex.h"

namespace orrery::scan {
namespace {

/// Of an aggregate's state, roughly, for choosing between arrays and hashing.
constexpr std::size_t kStateBytes = 16;

/// Ends a scan that has met too many groups.
struct TooManyGroups : std::exception {};

class StarAggregate final : public Operator {
 public:
  StarAggregate(StarQuery query, AggregateNode node, GroupPruning pruning, GeneralAggregate general,
                const TaskContext& context)
      : context_(context),
        scan_(std::make_unique<StarScan>(std::move(query), context)),
        node_(std::move(node)),
        pruning_(std::move(pruning)),
        general_(general),
        reservation_(context.memory, kGroupingPurpose) {
    for (const NamedExpression& group : node_.groups) {
      layout_.push_back(group.id);
      groups_.push_back(group.expression);
    }
    for (const NamedAggregate& aggregate : node_.aggregates) {
      layout_.push_back(aggregate.id);
    }
  }

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  std::size_t Open() override {
    try {
      scan_->Open();
      index_ =
          GroupIndex::Make(scan_->extent(), groups_, kStateBytes * (node_.aggregates.size() + 1));
      if (index_) {
        return AggregateInScan() ? results_.size() : AggregateByKeys();
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kResourceExhausted) {
        throw;
      }
    }
    return AggregateByValues();
  }

  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    if (delegate_) {
      delegate_->Produce(morsel, worker, sink);
      return;
    }
    const Batch result = std::move(results_[morsel]);
    for (std::size_t first = 0; first < result.row_count; first += kMaxBlockRows) {
      const Batch part = result.Slice(first, std::min(kMaxBlockRows, result.row_count - first));
      Batch labelled{part.row_count,
                     index_->keys().Label(part.columns.back().values<std::uint64_t>(),
                                          UnreadTypes(node_, pruning_))};
      labelled.columns.insert(labelled.columns.end(), part.columns.begin(), part.columns.end() - 1);
      sink(std::move(labelled));
    }
  }

  [[nodiscard]] ExplainNode Explain(const ColumnNamer& name) const override {
    if (delegate_) {
      return delegate_->Explain(name);
    }
    std::string text = "Star aggregate";
    std::string_view separator = " ";
    for (const NamedAggregate& aggregate : node_.aggregates) {
      text += fmt::format("{}{}", std::exchange(separator, ", "), name(aggregate.id));
    }
    separator = " by ";
    for (const ExpressionPtr& group : groups_) {
      text += fmt::format("{}{}", std::exchange(separator, ", "), ExpressionText(*group, name));
    }
    if (index_ && index_->uses_array()) {
      text += fmt::format(" [groups in an array of {}]", index_->keys().radix());
    } else if (index_) {
      text += index_->uses_runs() ? " [groups in stored order]" : " [groups by packed key]";
    }
    return {text, {scan_->Explain(name)}};
  }

 private:
  /// False if the groups lack digits, or turn out to be too many.
  bool AggregateInScan() {
    if (!index_->keys().left_out().empty()) {
      return false;
    }
    AggregateSet aggregates(
        scan_->extent(), node_.aggregates, groups_,
        index_->uses_array() ? std::optional(index_->keys().radix()) : std::nullopt);
    // Starting again only pays while most of the scan is ahead.
    const std::uint64_t early_rows =
        PartitionedRowsShare(context_) > 0 ? scan_->extent().row_count() / 4 : 0;
    std::atomic<std::uint64_t> scanned_rows = 0;
    try {
      scan_->ScanAll([&](Frame& frame) {
        index_->Assign(frame, [&](const FrameGroups& groups) { aggregates.Update(frame, groups); });
        if (!index_->uses_array() && (scanned_rows += frame.piece().row_count) < early_rows &&
            index_->IsOutgrown(frame.worker())) {
          throw TooManyGroups();
        }
      });
    } catch (const TooManyGroups&) {
      return false;
    }
    aggregates.Seal();
    Collect(aggregates);
    return true;
  }

  std::size_t AggregateByKeys() {
    delegate_ = MakeKeyedAggregate(*scan_, index_->keys(), node_, pruning_, general_);
    return delegate_->Open();
  }

  /// Merging the sets or values of even a few groups is work for all workers.
  [[nodiscard]] std::size_t LeastParts() const {
    constexpr double kLeastSharedRows = 200'000;
    constexpr std::size_t kPartsPerWorker = 8;
    const bool has_large_states =
        std::ranges::any_of(node_.aggregates, [](const NamedAggregate& named) {
          return named.aggregate.collects_rows() || named.aggregate.Is(AggregateKind::kStringAgg);
        });
    return has_large_states && scan_->extent().estimated_rows() >= kLeastSharedRows
               ? kPartsPerWorker * context_.worker_count()
               : 1;
  }

  void Collect(AggregateSet& aggregates) {
    const GroupPruner pruner(pruning_,
                             Layout(layout_.begin() + std::ssize(groups_), layout_.end()));
    Mutex mutex;
    std::map<std::size_t, Batch> parts;
    const auto finish = [&](std::size_t number, const GroupPart& part, std::size_t worker) {
      Batch batch{part.size(), aggregates.Finish(part, worker)};
      Column& keys = batch.columns.emplace_back(Column::Uninitialized(kBigIntType, part.size()));
      std::ranges::copy(part.keys, keys.mutable_values<std::int64_t>().begin());
      batch = pruner.Prune(std::move(batch));
      const MutexLock lock(mutex);
      reservation_.Grow(batch.ByteSize());
      parts[number] = std::move(batch);
    };
    index_->ForEachPart(LeastParts(),
                        std::bind_front(&RowCounter::FlagUsedSlots, &aggregates.row_counts()),
                        finish);
    if (groups_.empty() && parts.empty()) {
      finish(0, GroupPart{.keys = {0}}, 0);
    }
    for (auto& [number, batch] : parts) {
      if (results_.empty() || results_.back().row_count + batch.row_count > kMaxBlockRows / 2) {
        results_.push_back(std::move(batch));
      } else {
        results_.back().Append(batch);
      }
    }
  }

  /// The general operator takes any groups, and can spill.
  std::size_t AggregateByValues() {
    StarQuery query = scan_->star().query();
    delegate_.reset();
    results_.clear();
    reservation_.Resize(0);
    index_.reset();
    scan_.reset();
    delegate_ = general_(MakeStarListing(std::move(query), ColumnsReadBy(node_), context_), node_,
                         context_);
    return delegate_->Open();
  }

  const TaskContext context_;
  std::unique_ptr<StarScan> scan_;
  const AggregateNode node_;
  const GroupPruning pruning_;
  const GeneralAggregate general_;
  ExpressionList groups_;
  Layout layout_;

  std::unique_ptr<GroupIndex> index_;
  /// The aggregates, and then the groups' keys.
  std::vector<Batch> results_;
  MemoryReservation reservation_;
  /// Gives the rows instead, if the scan does not aggregate them itself.
  OperatorPtr delegate_;
};

}  // namespace
}  // namespace orrery::scan

namespace orrery {

OperatorPtr MakeStarAggregate(StarQuery query, AggregateNode node, GroupPruning pruning,
                              GeneralAggregate general, const TaskContext& context) {
  return std::make_unique<scan::StarAggregate>(std::move(query), std::move(node),
                                               std::move(pruning), general, context);
}

}  // namespace orrery
