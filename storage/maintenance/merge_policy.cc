#include "storage/maintenance/merge_policy.h"

#include <cstdint>
#include <map>
#include <utility>

namespace orrery {
namespace {

constexpr std::size_t kMinTierSegments = 6;

}  // namespace

std::vector<std::vector<SegmentPtr>> MergeableGroups(const StoredTable& table) {
  std::map<std::uint64_t, std::vector<SegmentPtr>> by_parent;
  for (const SegmentPtr& segment : table.stored_segments()) {
    by_parent[segment->state().file->summary().parent_id].push_back(segment);
  }
  std::vector<std::vector<SegmentPtr>> groups;
  groups.reserve(by_parent.size());
  for (auto& [parent, group] : by_parent) {
    groups.push_back(std::move(group));
  }
  return groups;
}

std::vector<SegmentPtr> ChooseTier(const std::vector<SegmentPtr>& group) {
  std::size_t oldest = group.size();
  std::uint64_t newer_rows = 0;
  for (std::size_t number = group.size(); number-- > 0;) {
    const std::uint64_t rows = group[number]->state().live_row_count();
    oldest = rows <= newer_rows ? number : oldest;
    newer_rows += rows;
  }
  if (group.size() - oldest >= kMinTierSegments) {
    return {group.begin() + oldest, group.end()};
  }
  for (const SegmentPtr& segment : group) {
    if (segment->state().live_row_count() * 2 < segment->state().file->summary().row_count) {
      return {segment};
    }
  }
  return {};
}

}  // namespace orrery
