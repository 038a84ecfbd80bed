#include "engine/plan/rollups/shape_trials.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/plan/planner.h"
#include "engine/plan/rollups/bound_shape.h"
#include "engine/plan/rollups/fact_blocks.h"
#include "proto/types/calendar.h"
#include "proto/types/error.h"

namespace orrery::planning {
namespace {

constexpr std::uint64_t kFirstSampleRows = 1 << 20;
constexpr std::uint64_t kLastSampleRows = 16 << 20;
/// A rollup must divide the rows that are read by so much.
constexpr double kLeastSaving = 4;
/// A rollup with so few rows is read in no time, so it may as well serve more shapes.
constexpr double kSmallRollupRows = 65'536;
constexpr double kMaxMergedGrowth = 2;
constexpr std::size_t kMaxMergeTrials = 3;

/// As packed values, in the small pieces and again in the merged ones.
constexpr double kBytesPerGroup = 1;
constexpr double kBytesPerMeasure = 4;
/// Merging so much of a set takes as long as scanning one fact.
constexpr double kStateBytesPerRow = 2;

const Table& FactsWithId(TableId id, const Snapshot& snapshot) {
  const Table* table = snapshot.TableWithId(id);
  if (table == nullptr || table->definition().is_resident() || table->row_count() == 0) {
    Fail(ErrorCode::kNotFound, "The facts of a wanted rollup are gone.");
  }
  return *table;
}

}  // namespace

ShapeTrials::ShapeTrials(TableId facts, const Snapshot& snapshot, const TaskContext& context)
    : facts_(FactsWithId(facts, snapshot)), snapshot_(snapshot), context_(context) {}

TriedShape ShapeTrials::TryOn(const Shape& shape, std::uint64_t sample_rows) const {
  const std::shared_ptr<const Table> sample = SampleOfBlocks(facts_, sample_rows);
  RunningQuery query(BoundShape(shape, snapshot_).RowsOf(*sample, absl::ToUnixMicros(absl::Now())),
                     context_);
  double rows = 0;
  double state_bytes = 0;
  while (const std::optional<Batch> batch = query.Next()) {
    rows += static_cast<double>(batch->row_count);
    for (const Column& column : std::span(batch->columns).subspan(shape.groups.size())) {
      for (std::size_t row = 0; column.type().holds_views() && row < column.size(); ++row) {
        state_bytes += static_cast<double>(column.values<std::string_view>()[row].size());
      }
    }
  }
  const double scale = static_cast<double>(facts_.row_count()) /
                       static_cast<double>(std::max<std::uint64_t>(sample->row_count(), 1));
  const auto telling_groups = std::ranges::count_if(
      shape.groups, [](const ShapeGroup& one) { return one.kind != ExpressionKind::kIsNull; });
  const double row_bytes = kBytesPerGroup * static_cast<double>(telling_groups) +
                           kBytesPerMeasure * static_cast<double>(shape.measures.size());
  return {shape, scale * (rows + state_bytes / kStateBytesPerRow),
          scale * (rows * row_bytes + state_bytes)};
}

TriedShape ShapeTrials::Try(const Shape& shape, double enough_rows) const {
  constexpr double kLeastProgress = 1.25;
  TriedShape tried = TryOn(shape, kFirstSampleRows);
  for (std::uint64_t rows = kFirstSampleRows;
       tried.rows > enough_rows && rows < std::min(kLastSampleRows, facts_.row_count()) &&
       tried.rows * kLeastProgress < static_cast<double>(facts_.row_count());) {
    const double before = std::exchange(tried, TryOn(shape, rows *= 4)).rows;
    if (tried.rows * kLeastProgress > before) {
      break;
    }
  }
  return tried;
}

double ShapeTrials::EndRows(const RangedTime& time, Grain grain) const {
  const Table* table = snapshot_.TableWithId(time.table);
  const std::optional<std::size_t> column =
      table != nullptr ? table->definition().FindColumnById(time.column_id) : std::nullopt;
  const auto all_rows = static_cast<double>(facts_.row_count());
  if (!column || table->segments().empty() || table->row_count() == 0) {
    return all_rows;
  }
  // Each end takes half a bucket, on average. One in the middle stands for all.
  const std::shared_ptr<const Table> middle = SampleOfBlocks(*table, 1);
  const BlockStatistics& block = middle->segments()[0]->statistics(0, *column);
  const Type type = table->definition().columns[*column].type;
  if (block.all_null() || !type.is_time() || !IsFiniteTime(block.max_integer())) {
    return all_rows;
  }
  const IntegerRange bucket{BucketStart(block.max_integer(), grain, type),
                            BucketEnd(block.max_integer(), grain, type) - 1};
  return all_rows / static_cast<double>(table->row_count()) *
         static_cast<double>(
             SelectBlocks(*table, BlocksWithin(*table, *column, {&bucket, 1}))->row_count());
}

std::optional<TriedShape> ShapeTrials::CheapestFor(const WantedShape& wanted, double rows,
                                                   double share) const {
  std::optional<TriedShape> cheapest;
  double least_cost = rows / kLeastSaving;
  for (Grain grain = wanted.time ? wanted.coarsest_grain() : Grain::kExact;;
       grain = static_cast<Grain>(static_cast<int>(grain) - 1)) {
    const bool is_aligned = !wanted.time || grain <= wanted.time->alignment;
    const double end_rows = is_aligned ? 0 : EndRows(*wanted.time, grain);
    if (end_rows < least_cost) {
      const double enough_rows = (least_cost - end_rows) / share;
      TriedShape tried =
          Try(wanted.WithGrain(grain), cheapest ? std::numeric_limits<double>::max() : enough_rows);
      const double cost = tried.rows * share + end_rows;
      if (cost < least_cost) {
        least_cost = cost;
        cheapest = std::move(tried);
      }
      // A finer grain only has more rows.
      if (cost - end_rows >= least_cost || end_rows <= cost / 2) {
        return cheapest;
      }
    }
    if (is_aligned) {
      return cheapest;
    }
  }
}

std::optional<MergedShape> ShapeTrials::MergeWithOneOf(std::span<const RollupPtr> rollups,
                                                       const TriedShape& tried) const {
  struct Partner {
    RollupPtr rollup;
    Shape shape;
    Shape both;
    /// The groups that only one of the two has.
    std::size_t difference = 0;
  };
  std::vector<Partner> partners;
  for (const RollupPtr& rollup : rollups) {
    const std::optional<Shape> shape = Shape::Parse(rollup->definition().shape);
    if (shape && shape->facts == tried.shape.facts && shape->filters.empty()) {
      Partner& partner = partners.emplace_back(Partner{rollup, *shape, *shape});
      partner.both.Add(tried.shape);
      partner.difference =
          2 * partner.both.groups.size() - shape->groups.size() - tried.shape.groups.size();
    }
  }
  std::ranges::sort(partners, {}, &Partner::difference);
  partners.resize(std::min(partners.size(), kMaxMergeTrials));
  for (const Partner& partner : partners) {
    try {
      TriedShape both = TryOn(partner.both, kFirstSampleRows);
      if (both.rows <= kSmallRollupRows ||
          (both.rows <= kMaxMergedGrowth * tried.rows &&
           both.rows <= kMaxMergedGrowth * TryOn(partner.shape, kFirstSampleRows).rows)) {
        return MergedShape{std::move(both), partner.rollup};
      }
    } catch (const Error&) {
      // The partner's columns may be gone.
      context_.cancellation.Check();
    }
  }
  return std::nullopt;
}

}  // namespace orrery::planning
