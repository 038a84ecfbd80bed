#include "storage/write/table_load.h"

#include <algorithm>
#include <utility>

#include <numeric>
#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "storage/rows/row_encoder.h"
#include "storage/rows/stored_rows.h"
#include "storage/segment/segment_scan.h"

namespace orrery {
namespace {

constexpr std::size_t kSmallBatchRows = 2048;
constexpr std::size_t kSmallBatchBytes = std::size_t{256} << 10;
constexpr std::size_t kMaxEncodedRows = 65536;

}  // namespace

LoadRules LoadRules::Of(const TableLayout& layout, const WriteOptions& options) {
  const TableDefinition& definition = layout.definition;
  const auto is_missing = [&](std::size_t column) {
    return std::ranges::count(options.columns, column) == 0;
  };
  LoadRules rules{.mode = definition.primary_key.empty() ? WriteMode::kInsert : options.mode,
                  .strict = options.strict,
                  .is_snapshot = definition.time_key && is_missing(*definition.time_key),
                  .as_of = options.as_of,
                  .zone = options.zone,
                  .corrects_versions = options.corrects_versions};
  for (std::size_t column = 0; column < definition.visible_column_count(); ++column) {
    if (rules.mode == WriteMode::kUpsert && is_missing(column) && column != definition.time_key &&
        std::ranges::count(definition.primary_key, column) == 0) {
      rules.kept_columns.push_back(column);
    }
  }
  return rules;
}

TableLoad::TableLoad(LayoutPtr layout, LoadRules rules, const WriteContext& context)
    : rules_(std::move(rules)),
      context_(context),
      reservation_(context.task.memory, "Loading a dimension") {
  Start(std::move(layout));
}

void TableLoad::Start(LayoutPtr layout) {
  layout_ = std::move(layout);
  std::vector<std::shared_ptr<KeyStore>> stores = layout_->key_stores;
  stores.push_back(layout_->keys);
  lease_ = std::make_unique<KeyLease>(std::move(stores));
  const TableDefinition& definition = layout_->definition;
  if (!definition.is_resident()) {
    const bool by_key = !definition.primary_key.empty() && !layout_->IsStoredInKeyOrder();
    sorter_.emplace(
        layout_, by_key ? layout_->KeyOrder() : layout_->StoredOrder(),
        needs_rewrite() || definition.parent_key ? SegmentUse::kScratch : SegmentUse::kTable,
        context_);
  }
}

bool TableLoad::needs_rewrite() const {
  return !layout_->IsStoredInKeyOrder() || !rules_.kept_columns.empty() ||
         rules_.mode == WriteMode::kDoNothing;
}

void TableLoad::Write(std::span<const std::size_t> columns, const Batch& batch) {
  Require(batch.row_count == 0 || batch.columns.size() == columns.size(),
          "a batch has its writer's columns");
  context_.task.cancellation.Check();
  if (batch.row_count == 0) {
    return;
  }
  const TableDefinition& definition = layout_->definition;
  Batch values{batch.row_count};
  for (std::size_t column = 0; column < definition.visible_column_count(); ++column) {
    const std::size_t source = std::ranges::find(columns, column) - columns.begin();
    const bool is_brought = source < columns.size();
    const Type type = layout_->type(column);
    Require(!is_brought || batch.columns[source].type().physical() == type.physical(),
            "a batch has its table's types");
    const Column& added =
        values.columns.emplace_back(is_brought ? batch.columns[source].WithType(type)
                                               : layout_->Defaults(column, batch.row_count));
    if (column == definition.time_key) {
      if (is_brought && std::ranges::count(added.nulls(), 1) > 0) {
        Fail(sqlstate::kNotNullViolation,
             "A version of table \"{}\" has a NULL in its time key \"{}\".", definition.name,
             definition.columns[column].name);
      }
    } else if (std::ranges::count(rules_.kept_columns, column) == 0) {
      CheckNotNull(*layout_, column, added);
    }
  }
  if (values.row_count < kSmallBatchRows) {
    gathered_.Append(values);
    if (gathered_.row_count >= kSmallBatchRows || gathered_.ByteSize() >= kSmallBatchBytes) {
      EncodeGathered();
    }
    return;
  }
  EncodeGathered();
  // A small budget gets small slices.
  const std::size_t row_bytes = MeasureRows(values) / values.row_count + 64;
  const std::size_t step = std::clamp<std::size_t>(
      context_.task.memory.limit_bytes() / 16 / row_bytes, 1, kMaxEncodedRows);
  for (std::size_t first = 0; first < values.row_count; first += step) {
    Encode(values.Slice(first, std::min(step, values.row_count - first)));
  }
}

void TableLoad::EncodeGathered() {
  if (gathered_.row_count > 0) {
    Encode(std::exchange(gathered_, {}));
  }
}

void TableLoad::Encode(const Batch& values) {
  Batch stored = EncodeRows(*layout_, values, context_.task);
  if (sorter_) {
    sorter_->Add(std::move(stored));
  } else {
    reservation_.Grow(MeasureRows(stored));
    pieces_.push_back(std::move(stored));
  }
}

void TableLoad::Seal() {
  EncodeGathered();
  if (sorter_) {
    run_ = sorter_->Finish();
    sorter_.reset();
  }
  if (run_ && !needs_rewrite() && !layout_->definition.parent_key) {
    // Here, so that other commits do not wait for it.
    run_->state().file->MakeDurable();
  }
}

void TableLoad::FollowRenumbering(const LayoutPtr& layout) {
  if (layout == layout_) {
    return;
  }
  const LayoutPtr old = layout_;
  const std::unique_ptr<KeyLease> old_lease = std::move(lease_);
  std::vector<std::size_t> visible(old->definition.visible_column_count());
  std::iota(visible.begin(), visible.end(), 0);
  const auto encode_again = [&](const Batch& stored) {
    Encode({stored.row_count, ValuesOf(*old, visible, stored)});
  };
  Start(layout);
  for (Batch& piece : std::exchange(pieces_, {})) {
    reservation_.Resize(reservation_.bytes() - MeasureRows(piece));
    encode_again(std::exchange(piece, {}));
  }
  if (const SegmentPtr run = std::exchange(run_, nullptr)) {
    ScanRows(*run, context_, encode_again);
  }
  Seal();
}

void TableLoad::PublishKeys() const { lease_->Publish(); }

void FailKeyExists(const TableLayout& layout, std::span<const std::size_t> columns,
                   std::span<const Column> key, std::size_t row) {
  Fail(sqlstate::kUniqueViolation, "Duplicate key: ({})=({}) already exists in table \"{}\".",
       layout.ColumnNames(columns), KeyText(key, row), layout.definition.name);
}

void FailKeyRepeats(const TableLayout& layout, std::span<const std::size_t> columns,
                    std::span<const Column> key, std::size_t row) {
  Fail(sqlstate::kUniqueViolation,
       "Duplicate key: ({})=({}) appears twice in the rows for table \"{}\".",
       layout.ColumnNames(columns), KeyText(key, row), layout.definition.name);
}

}  // namespace orrery
