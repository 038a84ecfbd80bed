#include "engine/scan/sequences/sequence_scan.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <limits>
#include <numeric>
#include <utility>

#include "engine/execution/row_changes.h"
#include "engine/scan/groups/group_keys.h"
#include "engine/scan/sequences/key_slices.h"
#include "engine/scan/sequences/sequence_columns.h"
#include "engine/scan/sequences/slice_order.h"
#include "engine/scan/star_scan.h"
#include "proto/types/batch_sizes.h"
#include "storage/table/column_properties.h"

namespace orrery::scan {
namespace {

/// A smaller share of a block would not be worth a lane's turn.
constexpr std::size_t kLanesPerBlock = 8;
/// A larger slice would keep its worker for too long.
constexpr std::size_t kMaxSliceRows = std::size_t{1} << 22;
/// The text of so few rows needs no more care than a block's.
constexpr std::size_t kShortSliceRows = 4 * kMaxBlockRows;
/// With more slots than these, sorting the rows is cheaper than clearing the states.
constexpr double kSlotsPerRow = 16;
constexpr double kFewSlots = 1 << 18;
/// For a value, and its copies while the rows are put in order.
constexpr std::size_t kBytesPerValue = 32;

class SequenceScan final : public SequenceSource {
 public:
  SequenceScan(SequenceQuery query, const TaskContext& context)
      : scan_(std::move(query.star), context),
        partition_(std::move(query.partition)),
        columns_(std::move(query.columns)),
        given_count_(columns_.size()),
        gives_ties_(query.ties.has_value()),
        reservation_(context.memory, "A window function") {
    for (const SequenceColumn& column : columns_) {
      layout_.push_back(column.id);
    }
    if (query.ties) {
      layout_.push_back(*query.ties);
    }
    for (const SequenceKey& key : query.order) {
      order_keys_.push_back({PositionFor(key.value), key.order});
    }
    has_whole_partitions_ = std::ranges::any_of(
        partition_, [&](const ExpressionPtr& key) { return PlaceInSortKey(*key) == 0; });
    has_whole_partitions_ ? OrderByPartition() : OrderByKey();
  }

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  [[nodiscard]] std::optional<SequenceShape> Open(const SequenceNeeds& needs) override {
    scan_.Open();
    const Extent& extent = scan_.extent();
    const TaskContext& context = scan_.star().context();
    if (!has_whole_partitions_) {
      codes_ = GroupKeys::Of(extent, partition_);
      if (!codes_ || codes_->radix() > std::numeric_limits<std::uint32_t>::max() ||
          static_cast<double>(codes_->radix()) >
              kFewSlots + kSlotsPerRow * extent.estimated_rows()) {
        return std::nullopt;
      }
      lane_count_ = needs.lane_count;
    }
    for (const SequenceColumn& column : columns_) {
      readers_.emplace_back(extent, column);
    }
    slices_.emplace(extent, PieceCount(lane_count_, kLanesPerBlock));
    const std::size_t slice_rows = slices_->MostRows();
    const std::size_t rows_at_once = slice_rows * std::min(context.worker_count(), slices_->size());
    const std::size_t text_bytes = TextBytesPerRow();
    const std::size_t row_bytes =
        (columns_.size() + needs.column_count + 1) * kBytesPerValue +
        (needs.texts_per_slot + 2) * text_bytes +
        (order_.keys.size() > 1 ? SortBytesPerRow(order_.keys.size()) : 0);
    const std::size_t state_bytes = (codes_ ? codes_->radix() : rows_at_once) *
                                    (needs.bytes_per_slot + 2 * needs.texts_per_slot * text_bytes);
    if (slice_rows > kMaxSliceRows ||
        rows_at_once * row_bytes + state_bytes > context.memory.free_bytes() / 3 ||
        !reservation_.TryResize(rows_at_once * row_bytes)) {
      return std::nullopt;
    }
    return SequenceShape{slices_->size(), has_whole_partitions_, lane_count_,
                         codes_ ? PieceCount(codes_->radix(), lane_count_) : 0,
                         slice_rows > kShortSliceRows && ReadsText()};
  }

  [[nodiscard]] std::vector<Sequence> Read(std::size_t slice, std::size_t worker) override {
    Batch rows;
    std::vector<std::size_t> segment_ends;
    const Segment* segment = nullptr;
    for (const auto& [piece, first, end] : (*slices_)[StoredSlice(slice)]) {
      scan_.ScanPart(*piece, first, end, worker, [&](Frame& frame) {
        if (rows.row_count == 0) {
          rows = ReadFrame(frame);
        } else {
          rows.Append(ReadFrame(frame));
        }
        if (std::exchange(segment, frame.piece().segment) != frame.piece().segment) {
          segment_ends.emplace_back();
        }
        segment_ends.back() = rows.row_count;
      });
    }
    if (rows.row_count == 0) {
      return std::vector<Sequence>(lane_count_);
    }
    order_.Sort(rows, segment_ends, scan_.star().context());
    Sequence all = has_whole_partitions_ ? NumberPartitions(rows) : TakeCodes(rows);
    all.rows = {rows.row_count, {rows.columns.data(), rows.columns.data() + given_count_}};
    if (gives_ties_) {
      all.rows.columns.push_back(CountTies(rows, all.slots));
    }
    return DealToLanes(std::move(all));
  }

  [[nodiscard]] std::vector<Column> Label(std::size_t lane, Rows slots) const override {
    std::vector<std::uint64_t> codes(slots.size());
    std::ranges::transform(slots, codes.begin(),
                           [&](std::uint32_t slot) { return slot * lane_count_ + lane; });
    return codes_->Label(codes);
  }

  [[nodiscard]] ExplainNode Explain(const ColumnNamer& name) const override {
    return scan_.Explain(name);
  }

 private:
  /// Past every place, if the value is none of its columns.
  [[nodiscard]] std::size_t PlaceInSortKey(const Expression& value) const {
    const std::vector<std::size_t>& key = scan_.star().rows(0).table().definition().sort_key;
    if (value.kind != ExpressionKind::kColumn || value.type.has_synonyms() ||
        scan_.star().place(value.column).table != 0) {
      return std::numeric_limits<std::size_t>::max();
    }
    const auto found = std::ranges::find(key, scan_.star().place(value.column).column);
    return found == key.end() ? std::numeric_limits<std::size_t>::max() : found - key.begin();
  }

  /// Among the columns that are read, which get it if they lack it.
  std::size_t PositionFor(const ExpressionPtr& value) {
    const auto found = std::ranges::find_if(columns_, [&](const SequenceColumn& column) {
      return !column.is_code && SameExpression(*column.value, *value);
    });
    const std::size_t position = found - columns_.begin();
    if (position == columns_.size()) {
      columns_.push_back({.value = value});
    }
    return position;
  }

  /// Ties are sorted by the partition's code, which is read last, and then by the other keys.
  void OrderByKey() {
    order_.keys = order_keys_;
    if (gives_ties_ || order_keys_.size() > 1) {
      order_.keys.insert(order_.keys.begin() + 1, {columns_.size()});
    }
  }

  void OrderByPartition() {
    // Partitions may come in any order, so they take the direction of the rows in them.
    const bool falls = order_keys_.front().order.descending;
    for (const ExpressionPtr& key : partition_) {
      partition_keys_.push_back({PositionFor(key), {falls, falls}});
    }
    const auto place_of = [&](const SortColumn& key) {
      return PlaceInSortKey(*columns_[key.position].value);
    };
    order_.keys = partition_keys_;
    std::ranges::sort(order_.keys, {}, place_of);
    order_.keys.insert(order_.keys.end(), order_keys_.begin(), order_keys_.end());
    for (const SortColumn& key : std::span(order_.keys).subspan(1)) {
      if (place_of(key) != order_.stored_count || key.order.descending != falls ||
          key.order.nulls_first != falls) {
        break;
      }
      ++order_.stored_count;
    }
  }

  /// The one that comes at this place in the order.
  [[nodiscard]] std::size_t StoredSlice(std::size_t place) const {
    if (has_whole_partitions_) {
      return place;
    }
    const SortOrder order = order_keys_.front().order;
    const std::size_t value_count = slices_->size() - (slices_->has_nulls() ? 1 : 0);
    if (slices_->has_nulls() && place == (order.nulls_first ? 0 : value_count)) {
      return value_count;
    }
    place -= slices_->has_nulls() && order.nulls_first ? 1 : 0;
    return order.descending ? value_count - 1 - place : place;
  }

  [[nodiscard]] bool ReadsText() const {
    return std::ranges::any_of(columns_, [](const SequenceColumn& column) {
      return !column.is_code && column.value->type.holds_views();
    });
  }

  /// The most that a few blocks have.
  [[nodiscard]] std::size_t TextBytesPerRow() {
    constexpr std::size_t kSampledBlocks = 4;
    const std::vector<Piece>& pieces = scan_.extent().pieces();
    if (!ReadsText()) {
      return 0;
    }
    std::size_t most = 0;
    for (std::size_t at = 0; at < pieces.size(); at += PieceCount(pieces.size(), kSampledBlocks)) {
      scan_.Scan(pieces[at], 0, [&](Frame& frame) {
        most = std::max(most, PieceCount(TextBytes(ReadFrame(frame)), frame.size()));
      });
    }
    return most;
  }

  [[nodiscard]] Batch ReadFrame(Frame& frame) {
    Batch rows{frame.size()};
    for (SequenceColumnReader& reader : readers_) {
      rows.columns.push_back(reader.Read(frame));
    }
    if (codes_) {
      const Scratch<std::uint32_t> codes;
      codes_->ComputeEach(frame, codes.data());
      rows.columns.push_back(CodeColumn(codes.first(frame.size())));
    }
    return rows;
  }

  [[nodiscard]] static Sequence TakeCodes(const Batch& rows) {
    const auto codes = rows.columns.back().values<std::int64_t>();
    return {.slots = RowList(codes.begin(), codes.end())};
  }

  [[nodiscard]] Sequence NumberPartitions(const Batch& rows) const {
    Sequence all{.slots = FlagRuns(rows, partition_keys_)};
    RowList starts;
    for (std::uint32_t row = 0; row < rows.row_count; ++row) {
      if (all.slots[row] != 0) {
        starts.push_back(row);
      }
      all.slots[row] = starts.size() - 1;
    }
    all.partitions.row_count = starts.size();
    for (const SortColumn& key : partition_keys_) {
      all.partitions.columns.push_back(rows.columns[key.position].Take(starts));
    }
    return all;
  }

  [[nodiscard]] Column CountTies(const Batch& rows, Rows slots) const {
    Column column = Column::Repeat(Value::BigInt(0), rows.row_count);
    const auto ties = column.mutable_values<std::int64_t>().subspan(1);
    RowList differs(ties.size());
    for (std::size_t at = 0; at < differs.size(); ++at) {
      differs[at] = slots[at] != slots[at + 1] ? 1 : 0;
    }
    for (const SortColumn& key : order_keys_) {
      FlagChanges(rows.columns[key.position], 1, differs);
      for (std::size_t at = 0; at < differs.size(); ++at) {
        ties[at] += 1 - differs[at];
      }
    }
    return column;
  }

  /// By the low bits of the codes, so that the early codes, which are the busy ones, are spread.
  [[nodiscard]] std::vector<Sequence> DealToLanes(Sequence all) const {
    std::vector<Sequence> lanes(lane_count_);
    if (lane_count_ == 1) {
      lanes[0] = std::move(all);
      return lanes;
    }
    const std::size_t count = all.slots.size();
    const int lane_bits = std::countr_zero(lane_count_);
    RowList ends(lane_count_);
    for (const std::uint32_t code : all.slots) {
      ++ends[code & (lane_count_ - 1)];
    }
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0U);
    RowList dealt(count);
    for (std::uint32_t row = 0; row < count; ++row) {
      dealt[ends[all.slots[row] & (lane_count_ - 1)]++] = row;
    }
    for (std::size_t lane = 0, first = 0; lane < lane_count_; first = ends[lane++]) {
      const Rows rows = std::span(dealt).subspan(first, ends[lane] - first);
      lanes[lane] = {all.rows.Take(rows), RowList(rows.size())};
      std::ranges::transform(rows, lanes[lane].slots.begin(),
                             [&](std::uint32_t row) { return all.slots[row] >> lane_bits; });
    }
    return lanes;
  }

  StarScan scan_;
  const ExpressionList partition_;
  /// Those that it gives, and then those that it only sorts by.
  std::vector<SequenceColumn> columns_;
  const std::size_t given_count_;
  const bool gives_ties_;
  Layout layout_;
  bool has_whole_partitions_ = false;
  /// Only for whole partitions.
  std::vector<SortColumn> partition_keys_;
  std::vector<SortColumn> order_keys_;
  SliceOrder order_;

  MemoryReservation reservation_;
  std::size_t lane_count_ = 1;
  std::optional<GroupKeys> codes_;
  std::deque<SequenceColumnReader> readers_;
  std::optional<KeySlices> slices_;
};

}  // namespace
}  // namespace orrery::scan

namespace orrery {

bool CanSliceBy(const ScanNode& scan, ColumnId column) {
  const TableDefinition& table = scan.table->definition();
  const auto found = std::ranges::find(scan.columns, column, &ScanColumn::id);
  return found != scan.columns.end() && LeadsSortKey(*scan.table, found->column) &&
         !table.columns[found->column].type.has_synonyms();
}

std::unique_ptr<SequenceSource> MakeSequenceScan(SequenceQuery query, const TaskContext& context) {
  return std::make_unique<scan::SequenceScan>(std::move(query), context);
}

}  // namespace orrery
