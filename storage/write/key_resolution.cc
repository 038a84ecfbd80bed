#include "storage/write/key_resolution.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "storage/rows/row_comparison.h"
#include "storage/rows/row_encoder.h"
#include "storage/rows/stored_rows.h"
#include "storage/segment/segment_scan.h"
#include "storage/table/row_id.h"
#include "storage/write/key_locator.h"

namespace orrery {
namespace {

/// One column of the given rows, whose ids ascend.
Column GatherByRowId(const StoredTable& table, std::size_t column,
                     std::span<const std::int64_t> ids) {
  Column gathered(table.layout()->type(column));
  for (std::size_t index = 0; index < ids.size();) {
    const RowPlace place = RowPlace::Of(ids[index]);
    const std::int64_t end = RowPlace{place.segment, place.block + 1}.id();
    std::vector<std::uint32_t> rows;
    for (; index < ids.size() && ids[index] < end; ++index) {
      rows.push_back(RowPlace::Of(ids[index]).row);
    }
    gathered.AppendRows(table.stored_segments()[place.segment]->ReadValues(place.block, column),
                        rows);
  }
  return gathered;
}

class KeyResolver {
 public:
  KeyResolver(const StoredTable& table, const LoadRules& rules,
              const std::vector<std::uint64_t>& earlier_loads, RowCounts& counts,
              const WriteContext& context)
      : table_(table),
        layout_(*table.layout()),
        rules_(rules),
        earlier_loads_(earlier_loads),
        counts_(counts),
        context_(context),
        columns_(layout_.KeyOrder()),
        replaced_(table.segments().size()) {}

  [[nodiscard]] const std::vector<std::size_t>& columns() const { return columns_; }
  [[nodiscard]] std::vector<RowSet> TakeReplaced() { return std::move(replaced_); }

  /// Takes the next keys of the load, and gives the rows to keep.
  std::vector<std::uint32_t> Resolve(std::span<const Column> key) {
    found_ = LocateKeys(table_.stored_segments(), key, context_.task);
    const RowComparison compare(key, key);
    std::vector<std::uint32_t> kept;
    kept.reserve(found_.size());
    for (std::size_t row = 0; row < found_.size(); ++row) {
      const bool is_repeat = row > 0
                                 ? compare(row - 1, row) == 0
                                 : !last_key_.empty() && RowComparison(last_key_, key)(0, 0) == 0;
      if (!is_repeat && found_[row] == kNoSuchRow) {
        ++counts_.inserted;
      } else if (rules_.mode == WriteMode::kDoNothing) {
        ++counts_.unchanged;
        counts_.kept -= !is_repeat && !IsFromThisCommit(found_[row]) ? 1 : 0;
        continue;
      } else if (is_repeat || IsFromThisCommit(found_[row])) {
        FailKeyRepeats(layout_, columns_, key, row);
      } else if (rules_.mode == WriteMode::kInsert) {
        FailKeyExists(layout_, columns_, key, row);
      } else {
        const RowPlace place = RowPlace::Of(found_[row]);
        replaced_[place.segment].Insert(place.block, place.row);
        ++counts_.updated;
        --counts_.kept;
      }
      kept.push_back(row);
    }
    last_key_ = CopyKey(key, found_.size() - 1);
    return kept;
  }

  /// Fills in the columns that the rows last resolved do not bring.
  [[nodiscard]] Batch Complete(const Batch& rows) const {
    std::vector<std::int64_t> ids = found_;
    std::erase(ids, kNoSuchRow);
    std::ranges::sort(ids);
    std::vector<std::uint32_t> sources(found_.size());
    std::ranges::transform(found_, sources.begin(), [&](std::int64_t id) -> std::uint32_t {
      return id == kNoSuchRow ? Column::kNoRow : std::ranges::lower_bound(ids, id) - ids.begin();
    });
    return KeepOldValues(
        layout_, rows, rules_.kept_columns, sources,
        [&](std::size_t column) { return GatherByRowId(table_, column, ids); }, context_.task);
  }

 private:
  [[nodiscard]] bool IsFromThisCommit(std::int64_t id) const {
    return std::ranges::count(earlier_loads_,
                              table_.stored_segments()[RowPlace::Of(id).segment]->id()) > 0;
  }

  const StoredTable& table_;
  const TableLayout& layout_;
  const LoadRules& rules_;
  const std::vector<std::uint64_t>& earlier_loads_;
  RowCounts& counts_;
  const WriteContext& context_;
  std::vector<std::size_t> columns_;
  std::vector<RowSet> replaced_;
  std::vector<std::int64_t> found_;
  std::vector<Column> last_key_;
};

}  // namespace

ResolvedLoad ResolveKeys(const StoredTable& table, const TableLoad& load,
                         const std::vector<std::uint64_t>& earlier_loads, RowCounts& counts,
                         const WriteContext& context) {
  const StoredSegment& run = *load.run();
  const LayoutPtr& layout = table.layout();
  KeyResolver resolver(table, load.rules(), earlier_loads, counts, context);
  if (!load.needs_rewrite()) {
    ScanBlocks(
        run, context,
        [&](std::size_t block) {
          return Batch{run.row_count(block), run.ReadKey(block, resolver.columns())};
        },
        [&](const Batch& key) { resolver.Resolve(key.columns); });
    return {load.run(), resolver.TakeReplaced()};
  }
  ExternalSorter sorter(layout, layout->StoredOrder(),
                        layout->definition.parent_key ? SegmentUse::kScratch : SegmentUse::kTable,
                        context);
  ScanRows(run, context, [&](const Batch& rows) {
    const std::vector<std::uint32_t> kept =
        resolver.Resolve(ValuesOf(*layout, resolver.columns(), rows));
    sorter.Add(load.rules().kept_columns.empty() ? rows.Take(kept) : resolver.Complete(rows));
  });
  return {sorter.Finish(), resolver.TakeReplaced()};
}

}  // namespace orrery
