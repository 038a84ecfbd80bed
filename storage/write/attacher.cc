#include "storage/write/attacher.h"

#include <algorithm>
#include <utility>

#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "storage/rows/stored_rows.h"
#include "storage/table/row_id.h"
#include "storage/write/key_locator.h"

namespace orrery {

Attacher::Attacher(LayoutPtr layout, std::string parent_name,
                   std::vector<SegmentPtr> parent_segments, const WriteContext& context,
                   Orphans orphans)
    : layout_(std::move(layout)),
      parent_name_(std::move(parent_name)),
      parent_segments_(std::move(parent_segments)),
      context_(context),
      orphans_(orphans) {}

SegmentWriter& Attacher::WriterFor(std::size_t parent_segment) {
  return writers_
      .try_emplace(parent_segment, layout_, SegmentUse::kTable, context_,
                   parent_segments_[parent_segment]->id())
      .first->second;
}

void Attacher::Append(Batch rows) {
  const std::vector<Column> key = ValuesOf(*layout_, layout_->parent_key(), rows);
  std::vector<std::int64_t> parents = LocateKeys(parent_segments_, key, context_.task);
  if (const auto orphan = std::ranges::find(parents, kNoSuchRow); orphan != parents.end()) {
    if (orphans_ == Orphans::kRefuse) {
      Fail(sqlstate::kForeignKeyViolation,
           "A row of table \"{}\" has no parent: key ({})=({}) is not present in table \"{}\".",
           layout_->definition.name, layout_->ColumnNames(layout_->parent_key()),
           KeyText(key, orphan - parents.begin()), parent_name_);
    }
    std::vector<std::uint32_t> kept;
    for (std::size_t row = 0; row < parents.size(); ++row) {
      if (parents[row] != kNoSuchRow) {
        kept.push_back(row);
      }
    }
    if (kept.empty()) {
      return;
    }
    rows = rows.Take(kept);
    std::erase(parents, kNoSuchRow);
  }
  Column places = Column::Uninitialized(kBigIntType, parents.size());
  std::int64_t* const own_places = places.mutable_values<std::int64_t>().data();
  std::int64_t differences = 0;
  for (std::size_t row = 0; row < parents.size(); ++row) {
    const RowPlace place = RowPlace::Of(parents[row]);
    own_places[row] = RowPlace{0, place.block, place.row}.id();
    differences |= parents[row] ^ parents.front();
  }
  rows.columns.push_back(std::move(places));

  if (RowPlace::Of(differences).segment == 0) {
    WriterFor(RowPlace::Of(parents.front()).segment).Append(std::move(rows));
    return;
  }
  std::vector<std::vector<std::uint32_t>> shares(parent_segments_.size());
  for (std::size_t row = 0; row < parents.size(); ++row) {
    shares[RowPlace::Of(parents[row]).segment].push_back(row);
  }
  for (std::size_t segment = 0; segment < shares.size(); ++segment) {
    if (!shares[segment].empty()) {
      WriterFor(segment).Append(OwnedCopy(rows.Take(shares[segment])));
    }
  }
}

std::vector<SegmentFilePtr> Attacher::Finish() {
  std::vector<SegmentFilePtr> files;
  files.reserve(writers_.size());
  for (auto& [segment, writer] : writers_) {
    files.push_back(writer.Finish());
  }
  return files;
}

}  // namespace orrery
