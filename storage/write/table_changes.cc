#include "storage/write/table_changes.h"

#include <algorithm>
#include <map>
#include <utility>

#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "storage/segment/segment_scan.h"
#include "storage/write/attacher.h"
#include "storage/write/dimension_delete.h"
#include "storage/write/dimension_update.h"
#include "storage/write/key_resolution.h"
#include "storage/write/unknown_keys.h"

namespace orrery {
namespace {

class ChangeApplier {
 public:
  ChangeApplier(DatabaseState& draft, std::int64_t now, const WriteContext& context)
      : draft_(draft), now_(now), context_(context) {}

  std::vector<TableReport> Apply(std::vector<TableChanges>& changes) {
    for (TableChanges& change : changes) {
      by_age_[change.table] = &change;
      Prepare(change);
    }
    // Attached rows first, so that a cascade does not count them again.
    for (auto entry = by_age_.rbegin(); entry != by_age_.rend(); ++entry) {
      Delete(*entry->second);
    }
    for (const auto& [id, change] : by_age_) {
      if (draft_.table(id).definition().is_resident()) {
        LoadDimension(*change);
      } else {
        LoadSegments(*change);
        MoveAttachedRows(id, replaced_, Orphans::kRefuse);
        MoveAttachedRows(id, may_return_, Orphans::kDrop);
      }
    }
    std::ranges::for_each(read_, &StoredTable::CheckFiles);
    std::vector<TableReport> reports;
    for (const TableChanges& change : changes) {
      TableReport& report = reports.emplace_back();
      report.table_name = draft_.table(change.table).definition().qualified_name();
      report.rows = counts_[change.table];
      for (const auto& load : change.loads) {
        ReportUnknownKeys(*load, report.unknown_keys);
      }
    }
    for (const auto& [id, counts] : counts_) {
      if (!by_age_.contains(id) && counts.deleted > 0) {
        reports.push_back({.table_name = draft_.table(id).definition().qualified_name(),
                           .rows = counts,
                           .follows_parent = true});
      }
    }
    return reports;
  }

 private:
  void Prepare(const TableChanges& change) {
    const StoredTable& table = draft_.table(change.table);
    for (const auto& load : change.loads) {
      load->FollowRenumbering(table.layout());
    }
    if (!change.truncates &&
        (!table.definition().primary_key.empty() || table.definition().parent_key)) {
      for (TablePtr& member : draft_.FamilyOf(change.table)) {
        member->RefreshFiles();
        member->DistrustBlocks();
        read_.push_back(std::move(member));
      }
    }
  }

  void Delete(const TableChanges& change) {
    const TablePtr table = draft_.Find(change.table);
    RowCounts& counts = counts_[change.table];
    if (change.truncates) {
      for (const TablePtr& attached : draft_.AttachedTo(change.table)) {
        Truncate(*attached);
      }
      Truncate(*table);
      return;
    }
    for (const auto& [cause, deletes] : change.deletes) {
      TableState state = draft_.table(change.table).state();
      if (state.rows) {
        auto rows = std::make_shared<DimensionRows>(state.layout, *state.rows);
        counts.deleted += DeleteFromDimension(*rows, deletes.resident(), cause);
        state.rows = std::move(rows);
        draft_.Put(std::move(state));
        continue;
      }
      const RowsBySegment& rows = deletes.on_disk();
      for (const auto& [file, some] : rows) {
        state.FindSegment(file->id())->Delete(some);
        counts.deleted += some.size();
        if (cause == DeleteCause::kUpdate) {
          replaced_[file].InsertAll(some);
        } else if (cause == DeleteCause::kReplace) {
          may_return_[file].InsertAll(some);
        }
      }
      draft_.Put(std::move(state));
      for (const TablePtr& attached : draft_.AttachedTo(change.table)) {
        const auto own = by_age_.find(attached->definition().id);
        const bool is_loaded = own != by_age_.end() && !own->second->loads.empty();
        if (cause == DeleteCause::kDelete || (cause == DeleteCause::kReplace && is_loaded)) {
          for (const auto& [file, some] : DeleteAttachedRows(*attached, rows)) {
            counts_[attached->definition().id].deleted += some.size();
          }
        }
      }
    }
  }

  void Truncate(const StoredTable& table) {
    counts_[table.definition().id].deleted += table.row_count();
    TableState empty = TableState::Empty(table.layout());
    empty.batch_list = context_.folder.NewId();
    draft_.Put(std::move(empty));
  }

  /// Gives the rows that it deleted.
  RowsBySegment DeleteAttachedRows(const StoredTable& attached, const RowsBySegment& parent_rows) {
    RowsBySegment deleted;
    TableState state = attached.state();
    for (const SegmentPtr& segment : attached.stored_segments()) {
      if (const auto parents = parent_rows.find(segment->parent()->state().file);
          parents != parent_rows.end()) {
        const RowSet& rows = deleted[segment->state().file] =
            RowsAttachedTo(*segment, parents->second);
        state.FindSegment(segment->id())->Delete(rows);
      }
    }
    if (!deleted.empty()) {
      draft_.Put(std::move(state));
    }
    return deleted;
  }

  /// Takes the attached rows of `old_parents` over to the rows that have those keys now.
  void MoveAttachedRows(TableId parent, const RowsBySegment& old_parents, Orphans orphans) {
    for (const TablePtr& attached : draft_.AttachedTo(parent)) {
      const LayoutPtr& layout = attached->layout();
      const TableId id = layout->definition.id;
      ExternalSorter sorter(layout, layout->StoredOrder(), SegmentUse::kScratch, context_);
      const RowsBySegment moving = DeleteAttachedRows(*attached, old_parents);
      for (const SegmentPtr& segment : attached->stored_segments()) {
        if (const auto rows = moving.find(segment->state().file); rows != moving.end()) {
          ScanBlocks(
              *segment, context_,
              [&](std::size_t block) { return ReadSome(*segment, block, rows->second); },
              [&](Batch some) { sorter.Add(std::move(some)); });
        }
      }
      if (const SegmentPtr run = sorter.Finish()) {
        AddRun(id, run, orphans);
        counts_[id].deleted += attached->row_count() - draft_.table(id).row_count();
      }
    }
  }

  static Batch ReadSome(const StoredSegment& segment, std::size_t block, const RowSet& wanted) {
    if (wanted.bits(block) == nullptr) {
      return {};
    }
    std::vector<std::uint32_t> rows;
    for (std::uint32_t row = 0; row < segment.row_count(block); ++row) {
      if (wanted.Contains(block, row)) {
        rows.push_back(row);
      }
    }
    return segment.ReadRows(block).Take(rows);
  }

  /// Gives the ids of the segments that the run became.
  std::vector<std::uint64_t> AddRun(TableId id, const SegmentPtr& run,
                                    Orphans orphans = Orphans::kRefuse) {
    TableState state = draft_.table(id).state();
    std::vector<SegmentFilePtr> files = {run->state().file};
    if (state.layout->definition.parent_key) {
      const StoredTable& parent = draft_.table(state.layout->parent_id());
      Attacher attacher(state.layout, parent.definition().name, parent.stored_segments(), context_,
                        orphans);
      ScanRows(*run, context_, [&](Batch rows) { attacher.Append(std::move(rows)); });
      files = attacher.Finish();
    }
    std::vector<std::uint64_t> ids;
    for (const SegmentFilePtr& file : files) {
      ids.push_back(file->id());
      state.segments.push_back({file});
    }
    draft_.Put(std::move(state));
    return ids;
  }

  void LoadSegments(const TableChanges& change) {
    RowCounts& counts = counts_[change.table];
    const bool has_key = !draft_.table(change.table).definition().primary_key.empty();
    counts.kept = has_key && !change.loads.empty() ? draft_.table(change.table).row_count() : 0;
    std::vector<std::uint64_t> earlier_loads;
    for (const auto& load : change.loads) {
      SegmentPtr run = load->run();
      if (run && has_key) {
        run =
            Replace(ResolveKeys(draft_.table(change.table), *load, earlier_loads, counts, context_),
                    change.table);
      } else if (run) {
        counts.inserted += run->state().live_row_count();
      }
      for (const std::uint64_t id :
           run ? AddRun(change.table, run) : std::vector<std::uint64_t>()) {
        earlier_loads.push_back(id);
        loaded_[load.get()].push_back(draft_.table(change.table).FindSegment(id));
      }
    }
  }

  SegmentPtr Replace(const ResolvedLoad& resolved, TableId id) {
    TableState state = draft_.table(id).state();
    for (std::size_t number = 0; number < resolved.replaced.size(); ++number) {
      if (resolved.replaced[number].size() > 0) {
        state.segments[number].Delete(resolved.replaced[number]);
        replaced_[state.segments[number].file].InsertAll(resolved.replaced[number]);
      }
    }
    draft_.Put(std::move(state));
    return resolved.run;
  }

  void LoadDimension(const TableChanges& change) {
    if (change.loads.empty()) {
      return;
    }
    TableState state = draft_.table(change.table).state();
    auto rows = std::make_shared<DimensionRows>(state.layout, *state.rows);
    DimensionUpdate update(*rows, now_, counts_[change.table], context_.task);
    for (const auto& load : change.loads) {
      update.Apply(*load);
    }
    state.rows = std::move(rows);
    draft_.Put(std::move(state));
  }

  void ReportUnknownKeys(TableLoad& load, std::vector<UnknownKeys>& reported) {
    const TableDefinition& definition = load.layout()->definition;
    const LoadedRows rows{*load.layout(), loaded_[&load], load.pieces()};
    for (std::size_t index = 0; index < definition.foreign_keys.size(); ++index) {
      if (index == definition.parent_key) {
        continue;
      }
      UnknownKeys unknown =
          CountUnknownKeys(rows, definition.foreign_keys[index], draft_, context_);
      if (unknown.row_count == 0) {
        continue;
      }
      if (load.rules().strict) {
        Fail(sqlstate::kForeignKeyViolation,
             "Key ({})=({}) of table \"{}\" is not present in table \"{}\". Rows with such a key: "
             "{}. Load that table first, or load without --strict.",
             unknown.columns, unknown.example, definition.name, unknown.target_name,
             unknown.row_count);
      }
      const auto same = std::ranges::find_if(reported, [&](const UnknownKeys& other) {
        return other.columns == unknown.columns && other.target_name == unknown.target_name;
      });
      if (same != reported.end()) {
        same->row_count += unknown.row_count;
      } else {
        reported.push_back(std::move(unknown));
      }
    }
  }

  DatabaseState& draft_;
  std::int64_t now_;
  const WriteContext& context_;
  /// A parent is older than its attached tables.
  std::map<TableId, TableChanges*> by_age_;
  std::map<TableId, RowCounts> counts_;
  /// The tables whose stored rows may decide, or become part of, what is written.
  std::vector<TablePtr> read_;
  /// Rows that updates and upserts have deleted, and whose attached rows must move.
  RowsBySegment replaced_;
  /// Deleted rows whose attached rows stay if their keys come back.
  RowsBySegment may_return_;
  std::map<const TableLoad*, std::vector<SegmentPtr>> loaded_;
};

}  // namespace

std::vector<TableReport> ApplyChanges(std::vector<TableChanges>& changes, DatabaseState& draft,
                                      std::int64_t now, const WriteContext& context) {
  return ChangeApplier(draft, now, context).Apply(changes);
}

}  // namespace orrery
