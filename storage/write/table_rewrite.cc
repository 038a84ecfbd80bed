#include "storage/write/table_rewrite.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <functional>
#include <map>
#include <numeric>
#include <span>
#include <utility>

#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "storage/catalog/invariants.h"
#include "storage/catalog/new_layout.h"
#include "storage/rows/row_encoder.h"
#include "storage/segment/segment_scan.h"
#include "storage/write/table_changes.h"

namespace orrery {
namespace {

using Conversions = std::span<const ColumnConversion>;

/// Gives one column of the live rows of a block, as values.
using ColumnSource = std::function<Column(std::size_t column)>;
using RowMaker = std::function<Batch(std::size_t row_count, const ColumnSource& read)>;

/// Has the workers call `make` for each block, and hands the results to `sink` in order.
void ScanLiveValues(const StoredTable& table, const WriteContext& context, const RowMaker& make,
                    const RowSink& sink) {
  table.RefreshFiles();
  if (table.definition().is_resident()) {
    const std::vector<std::uint32_t> present = table.dimension().PresentRows();
    for (auto rest = std::span(present); !rest.empty();) {
      const auto rows = rest.first(std::min(rest.size(), kMaxBlockRows));
      Batch made;
      context.task.ParallelFor(1, [&](std::size_t, std::size_t) {
        made = make(rows.size(),
                    [&](std::size_t column) { return table.dimension().Read(column, rows); });
      });
      sink(std::move(made));
      rest = rest.subspan(rows.size());
    }
  }
  for (const SegmentPtr& segment : table.stored_segments()) {
    const auto read_block = [&](std::size_t block) {
      const std::size_t stored = segment->row_count(block);
      const std::size_t live = segment->WithoutDeleted(block, {stored}).row_count;
      return live == 0 ? Batch() : make(live, [&](std::size_t column) {
        return segment->WithoutDeleted(block, {stored, {segment->ReadValues(block, column)}})
            .columns.front();
      });
    };
    segment->Reverify();
    ScanBlocks(*segment, context, read_block, sink);
    segment->CheckIntact();
  }
}

Column Converted(const ColumnConversion& conversion, std::size_t row_count,
                 const ColumnSource& read) {
  Batch inputs{row_count};
  for (const std::size_t input : conversion.inputs) {
    inputs.columns.push_back(read(input));
  }
  return conversion.compute(inputs);
}

/// So that a NaN equals itself, and the two zeros differ.
std::uint64_t BitsOf(double value) { return std::bit_cast<std::uint64_t>(value); }
auto BitsOf(auto value) { return value; }

bool HaveSameBits(const Column& left, const Column& right) {
  return VisitPhysical(left.type(), [&]<typename T>() {
    for (std::size_t row = 0; row < left.size(); ++row) {
      if (left.IsNull(row) != right.IsNull(row) ||
          (!left.IsNull(row) && BitsOf(left.values<T>()[row]) != BitsOf(right.values<T>()[row]))) {
        return false;
      }
    }
    return true;
  });
}

/// Whether files written under `old` are laid out as `layout` expects.
bool KeepsFiles(const TableLayout& old, const TableLayout& layout) {
  const TableDefinition& was = old.definition;
  const TableDefinition& now = layout.definition;
  const auto time_id = [](const TableDefinition& table) {
    return table.time_key ? table.columns[*table.time_key].id : 0;
  };
  const std::vector<std::uint32_t> order = ColumnIds(layout, layout.StoredOrder());
  const std::vector<std::uint32_t> old_order = ColumnIds(old, old.StoredOrder());
  if (was.kind != now.kind || old.keys != layout.keys || time_id(was) != time_id(now) ||
      old.parent_id() != layout.parent_id() ||
      ColumnIds(old, old.parent_key()) != ColumnIds(layout, layout.parent_key()) ||
      std::ranges::mismatch(order, old_order).in1 != order.end() ||
      (!now.primary_key.empty() &&
       ColumnIds(old, was.primary_key) != ColumnIds(layout, now.primary_key))) {
    return false;
  }
  for (std::size_t column = 0; column < layout.column_count(); ++column) {
    const std::optional<std::size_t> earlier = old.FindColumnById(now.columns[column].id);
    if (earlier ? old.key_stores[*earlier] != layout.key_stores[column] ||
                      !AreStoredAlike(old.type(*earlier), layout.type(column))
                : layout.OrdinalsIn(column) != nullptr) {
      return false;
    }
  }
  return true;
}

/// One table on its way to a new layout.
class TableRewrite {
 public:
  TableRewrite(TablePtr old, LayoutPtr layout, Conversions conversions, const WriteContext& context)
      : old_(std::move(old)),
        layout_(std::move(layout)),
        conversions_(conversions),
        context_(context) {}

  [[nodiscard]] TableId id() const { return layout_->definition.id; }

  /// If it is not, this has checked the rows against the new layout.
  [[nodiscard]] bool IsNeeded() const {
    CheckAddedColumns();
    if (!KeepsFiles(*old_->layout(), *layout_) ||
        !std::ranges::all_of(conversions_, std::bind_front(&TableRewrite::KeepsValues, this))) {
      return true;
    }
    CheckNulls();
    return false;
  }

  [[nodiscard]] TableState EmptyState() const {
    TableState state = TableState::Empty(layout_);
    state.batch_list = old_->state().batch_list;
    return state;
  }

  /// Requires: `draft` has the empty table, and any parent with its rows.
  void Load(DatabaseState& draft) const {
    std::vector<std::size_t> columns(layout_->definition.visible_column_count());
    std::iota(columns.begin(), columns.end(), 0);
    std::vector<TableChanges> changes(1);
    changes[0].table = id();
    TableLoad& load = *changes[0].loads.emplace_back(
        std::make_unique<TableLoad>(layout_, LoadRules{.mode = WriteMode::kInsert}, context_));
    ScanLiveValues(*old_, context_, std::bind_front(&TableRewrite::NewRows, this),
                   [&](const Batch& rows) { load.Write(columns, rows); });
    load.Seal();
    static_cast<void>(ApplyChanges(changes, draft, 0, context_));
    load.PublishKeys();
    if (layout_->definition.time_key) {
      CarrySightings(draft);
    }
  }

 private:
  [[nodiscard]] std::optional<std::size_t> OldPosition(std::size_t column) const {
    return old_->layout()->FindColumnById(layout_->definition.columns[column].id);
  }

  [[nodiscard]] const ColumnConversion* ConversionOf(std::size_t column) const {
    const auto found = std::ranges::find(conversions_, column, &ColumnConversion::column);
    return found == conversions_.end() ? nullptr : &*found;
  }

  [[nodiscard]] Batch NewRows(std::size_t row_count, const ColumnSource& read) const {
    Batch rows{row_count};
    const std::size_t column_count = layout_->definition.visible_column_count();
    for (std::size_t column = 0; column < column_count; ++column) {
      if (const ColumnConversion* conversion = ConversionOf(column)) {
        rows.columns.push_back(Converted(*conversion, row_count, read));
      } else if (const std::optional<std::size_t> earlier = OldPosition(column)) {
        rows.columns.push_back(read(*earlier));
      } else {
        rows.columns.push_back(layout_->AbsentValues(column, row_count));
      }
    }
    return rows;
  }

  [[nodiscard]] bool KeepsValues(const ColumnConversion& conversion) const {
    const std::optional<std::size_t> earlier = OldPosition(conversion.column);
    if (!earlier ||
        !AreStoredAlike(old_->layout()->type(*earlier), layout_->type(conversion.column))) {
      return false;
    }
    std::atomic<bool> differs = false;
    const auto compare = [&](std::size_t row_count, const ColumnSource& read) {
      if (!differs && !HaveSameBits(read(*earlier), Converted(conversion, row_count, read))) {
        differs = true;
      }
      return Batch{row_count};
    };
    ScanLiveValues(*old_, context_, compare, [](const Batch&) {});
    return !differs;
  }

  void CheckAddedColumns() const {
    const TableDefinition& table = layout_->definition;
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
      const ColumnDefinition& added = table.columns[column];
      if (added.not_null && !added.absent_value && !OldPosition(column) &&
          ConversionOf(column) == nullptr && old_->row_count() > 0) {
        Fail(sqlstate::kNotNullViolation,
             "Column \"{}\" is NOT NULL, so it needs a default for the rows that table \"{}\" has.",
             added.name, table.name);
      }
    }
  }

  [[nodiscard]] bool MayHaveNulls(std::size_t old_column) const {
    for (const SegmentPtr& segment : old_->stored_segments()) {
      for (std::size_t block = 0; block < segment->block_count(); ++block) {
        if (segment->statistics(block, old_column).null_count > 0) {
          return true;
        }
      }
    }
    return old_->definition().is_resident();
  }

  void CheckNulls() const {
    for (std::size_t column = 0; column < layout_->column_count(); ++column) {
      const std::optional<std::size_t> earlier = OldPosition(column);
      if (earlier && layout_->definition.columns[column].not_null &&
          !old_->definition().columns[*earlier].not_null && MayHaveNulls(*earlier)) {
        const auto check = [&](std::size_t row_count, const ColumnSource& read) {
          CheckNotNull(*layout_, column, read(*earlier));
          return Batch{row_count};
        };
        ScanLiveValues(*old_, context_, check, [](const Batch&) {});
      }
    }
  }

  /// They name ordinals and times, so they hold as long as those mean what they did.
  void CarrySightings(DatabaseState& draft) const {
    const TableDefinition& table = layout_->definition;
    const std::optional<std::size_t> old_time = old_->definition().time_key;
    const ColumnConversion* retiming = ConversionOf(*table.time_key);
    const auto is_changed = [&](std::size_t column) {
      return ConversionOf(column) != nullptr && !KeepsValues(*ConversionOf(column));
    };
    if (layout_->keys != old_->layout()->keys || !old_time ||
        OldPosition(*table.time_key) != old_time ||
        (retiming != nullptr && retiming->inputs != std::vector{*old_time}) ||
        std::ranges::any_of(table.primary_key, is_changed)) {
      return;
    }
    TableState state = draft.table(id()).state();
    auto rows = std::make_shared<DimensionRows>(layout_, *state.rows);
    for (const Sighting* old : old_->dimension().sightings().InOrderOfTime()) {
      Sighting sighting = *old;
      if (retiming != nullptr) {
        const Value time = Value::Of(old_->layout()->type(*old_time), old->time);
        const Column converted = retiming->compute({1, {Column::Repeat(time, 1)}});
        if (converted.IsNull(0)) {
          continue;
        }
        sighting.time = converted.values<std::int64_t>().front();
      }
      OrdinalBitmap keys(context_.task.memory);
      old->keys->ForEachWord(
          [&](std::uint32_t word, std::uint64_t bits) { keys.InsertWord(word, bits); });
      rows->sightings().Add(std::move(sighting), std::move(keys));
    }
    state.rows = std::move(rows);
    draft.Put(std::move(state));
  }

  TablePtr old_;
  LayoutPtr layout_;
  Conversions conversions_;
  const WriteContext& context_;
};

}  // namespace

DatabaseState AlterRows(const DatabaseState& state, const Catalog& catalog, TableId table,
                        const std::vector<ColumnConversion>& conversions,
                        const WriteContext& context) {
  // In order of age, which has parents before their attached tables.
  std::map<TableId, TableRewrite> rewrites;
  for (const TableId id : catalog.tables().KeysChangedSince(state.catalog().tables())) {
    TableRewrite rewrite(state.Find(id), catalog.layout(id),
                         id == table ? conversions : Conversions(), context);
    if (!rewrites.contains(id) && !rewrite.IsNeeded()) {
      continue;
    }
    rewrites.erase(id);
    rewrites.emplace(id, std::move(rewrite));
    for (const TablePtr& attached : state.AttachedTo(id)) {
      const TableId follower = attached->definition().id;
      rewrites.try_emplace(follower, attached, catalog.layout(follower), Conversions(), context);
    }
  }
  DatabaseState draft = state;
  for (const auto& [id, rewrite] : rewrites) {
    draft.Put(rewrite.EmptyState());
  }
  draft.SetCatalog(catalog);
  for (const auto& [id, rewrite] : rewrites) {
    rewrite.Load(draft);
  }
  return draft;
}

}  // namespace orrery
