#include "storage/order/hierarchy.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "storage/order/sampled_attribute.h"
#include "storage/rows/stored_rows.h"

namespace orrery {
namespace {

constexpr std::size_t kMaxCandidates = 64;
constexpr std::size_t kMaxPathLength = 5;
constexpr std::ptrdiff_t kMostAttributesForALevel = 8;

/// Whether the rows are days, or things in the order in which they came about. Facts of one time
/// then tend to use neighbouring rows.
bool FollowsTime(const RowsToOrder& rows) {
  constexpr std::size_t kPairs = 128;
  const TableLayout& layout = rows.layout;
  const std::size_t pairs = std::min(kPairs, rows.row_count / 2);
  std::vector<std::uint32_t> sample(2 * pairs);
  for (std::size_t index = 0; index < sample.size(); ++index) {
    sample[index] = index * rows.row_count / sample.size();
  }
  for (std::size_t column = 0; column < layout.definition.visible_column_count(); ++column) {
    if (!layout.type(column).is_time() || pairs == 0) {
      continue;
    }
    if (layout.definition.primary_key.front() == column) {
      return true;
    }
    const Column times = ValuesOf(layout, column, rows.read(column, sample));
    std::size_t later = 0;
    std::size_t earlier = 0;
    for (std::size_t index = 0; index < pairs; ++index) {
      if (!times.IsNull(index) && !times.IsNull(index + pairs)) {
        const int order = CompareValues(times, index, times, index + pairs, {});
        later += order < 0 ? 1 : 0;
        earlier += order > 0 ? 1 : 0;
      }
    }
    if (std::max(later, earlier) > pairs / 8 * 7) {
      return true;
    }
  }
  return false;
}

/// The order of its rows would tell a caller something about columns that it may not read.
bool HasColumnGrants(const TableDefinition& table) {
  return std::ranges::any_of(table.columns,
                             [](const ColumnDefinition& column) { return !column.grants.empty(); });
}

/// Whether someone who may read `dimension` may not read all of `other`.
bool IsHiddenFromReadersOf(const TableDefinition& dimension, const TableDefinition& other) {
  const auto is_refused = [&](const Grant& grant) {
    return grant.privilege == Privilege::kSelect && !other.grants.contains(grant) &&
           !other.grants.contains({std::string(kEveryone), Privilege::kSelect});
  };
  return HasColumnGrants(other) || other.has_row_security() ||
         std::ranges::any_of(dimension.grants, is_refused);
}

/// Whether the columns of a table that `dimension` reaches may be its levels.
bool MayGiveLevels(const StoredTable& target, const TableDefinition& dimension) {
  if (target.definition().kind != TableKind::kDimension ||
      IsHiddenFromReadersOf(dimension, target.definition())) {
    return false;
  }
  // The date of a row is no place in a hierarchy, however many levels a calendar has.
  const std::vector<std::uint32_t> present = target.dimension().PresentRows();
  return !FollowsTime(RowsToOrder::Of(target.dimension(), present));
}

}  // namespace

RowsToOrder RowsToOrder::Of(const DimensionRows& rows, std::span<const std::uint32_t> present) {
  return {*rows.layout(), present.size(),
          [&rows, present](std::size_t column, std::span<const std::uint32_t> places) {
            std::vector<std::uint32_t> some(places.size());
            std::ranges::transform(places, some.begin(),
                                   [&](std::uint32_t place) { return present[place]; });
            return rows.ReadStored(column, some);
          }};
}

struct Hierarchy::Candidates {
  std::vector<std::uint32_t> sample;
  std::vector<Path> paths;
  std::vector<SampledAttribute> attributes;
};

std::optional<Hierarchy> Hierarchy::Find(const RowsToOrder& rows, const DatabaseState& state,
                                         const TaskContext& context) {
  if (rows.row_count < kFewestOrderedRows || HasColumnGrants(rows.layout.definition) ||
      FollowsTime(rows)) {
    return std::nullopt;
  }
  Hierarchy hierarchy(rows, state, context);
  Candidates candidates{SampleRows(rows.row_count)};
  hierarchy.AddCandidates(rows.layout, {}, candidates);
  const std::vector<std::size_t> chain = LongestChain(candidates.attributes);
  for (const std::size_t level : chain) {
    hierarchy.levels_.push_back(candidates.paths[level]);
  }
  // Among many other attributes, few filters would be on the levels, and the order has a price.
  const auto count_own = [](const std::vector<Path>& paths) {
    return std::ranges::count(paths, 1, &Path::size);
  };
  if (chain.size() < 2 ||
      count_own(candidates.paths) >
          kMostAttributesForALevel * std::max(count_own(hierarchy.levels_), 1L)) {
    return std::nullopt;
  }
  const std::vector<std::uint32_t> order = hierarchy.Sort(candidates.sample);
  for (const SampledAttribute& attribute : candidates.attributes) {
    if (attribute.IsClustered() && attribute.CountRuns(order) > 2 * attribute.CountRuns()) {
      return std::nullopt;
    }
  }
  hierarchy.is_scattered_ = std::ranges::any_of(chain, [&](std::size_t level) {
    const SampledAttribute& attribute = candidates.attributes[level];
    return attribute.CountRuns() > 2 * attribute.CountRuns(order);
  });
  return hierarchy;
}

void Hierarchy::AddCandidates(const TableLayout& layout, Path path, Candidates& candidates) const {
  std::vector<std::size_t> foreign_keys;
  path.push_back(0);
  for (std::size_t column = 0; column < layout.column_count(); ++column) {
    const bool is_integer =
        layout.key_stores[column] || layout.type(column).physical() == Physical::kInt64;
    if (!is_integer || layout.key_stores[column] == layout.keys ||
        candidates.paths.size() == kMaxCandidates) {
      continue;
    }
    context_->cancellation.Check();
    path.back() = column;
    SampledAttribute attribute(Read(path, candidates.sample).column);
    if (attribute.MakesGroups(rows_->row_count)) {
      candidates.paths.push_back(path);
      candidates.attributes.push_back(std::move(attribute));
      if (layout.OrdinalsIn(column) != nullptr && path.size() < kMaxPathLength) {
        foreign_keys.push_back(column);
      }
    }
  }
  for (const std::size_t column : foreign_keys) {
    const StoredTable& target = state_->table(layout.OrdinalsIn(column)->target);
    if (target.layout()->keys == layout.key_stores[column] &&
        MayGiveLevels(target, rows_->layout.definition)) {
      path.back() = column;
      AddCandidates(*target.layout(), path, candidates);
    }
  }
}

SortKeyColumn Hierarchy::Read(const Path& path, std::span<const std::uint32_t> rows) const {
  const TableLayout* layout = &rows_->layout;
  Column stored = rows_->read(path.front(), rows);
  for (std::size_t step = 1; step < path.size(); ++step) {
    const StoredTable& target = state_->table(layout->OrdinalsIn(path[step - 1])->target);
    stored = target.dimension().ReadStored(path[step], CodesOf(stored));
    layout = target.layout().get();
  }
  // Texts sort by value, so that BETWEEN is a range too. Ordinals have an order of their own.
  return {std::move(stored), layout->OrdinalsIn(path.back()) != nullptr
                                 ? nullptr
                                 : layout->key_stores[path.back()].get()};
}

std::vector<std::uint32_t> Hierarchy::Sort(std::span<const std::uint32_t> rows) const {
  std::vector<SortKeyColumn> key(levels_.size());
  context_->ParallelFor(
      key.size(), [&](std::size_t level, std::size_t) { key[level] = Read(levels_[level], rows); });
  return SortedOrder(key, *context_);
}

std::vector<std::uint32_t> Hierarchy::SortRows() const {
  constexpr std::size_t kBytesOfALevel = 24;
  MemoryReservation reservation(context_->memory, kOrderingPurpose);
  reservation.Resize(rows_->row_count *
                     (SortBytesPerRow(levels_.size()) + kBytesOfALevel * levels_.size()));
  std::vector<std::uint32_t> all(rows_->row_count);
  std::iota(all.begin(), all.end(), 0);
  return Sort(all);
}

}  // namespace orrery
