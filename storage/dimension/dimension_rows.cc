#include "storage/dimension/dimension_rows.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <string_view>
#include <type_traits>
#include <utility>

#include "proto/types/error.h"
#include "runtime/budgeted_array.h"
#include "storage/rows/stored_rows.h"

namespace orrery {
namespace {

constexpr Int128 kZeroCell = 0;
constexpr std::string_view kIndexPurpose = "Indexing versions";

/// A code's cell is the low half of its integer. A NULL's cell is zero.
const void* CellOf(const Column& stored, std::size_t index) {
  if (stored.IsNull(index)) {
    return &kZeroCell;
  }
  const std::size_t width = stored.type().physical() == Physical::kInt128 ? 16 : 8;
  return stored.values<std::byte>().data() + index * width;
}

}  // namespace

struct DimensionRows::VersionArrays {
  BudgetedArray<std::uint32_t> starts;
  BudgetedArray<std::int64_t> times;
  BudgetedArray<std::uint32_t> rows;
  BudgetedArray<std::int64_t> change_times;
  BudgetedArray<Code> change_ordinals;
  BudgetedArray<std::uint32_t> change_rows;
  VersionIndex index;

  VersionArrays(MemoryBudget& memory, std::size_t ordinals, std::size_t versions)
      : starts(memory, kIndexPurpose, ordinals + 1),
        times(memory, kIndexPurpose, versions),
        rows(memory, kIndexPurpose, versions),
        change_times(memory, kIndexPurpose, versions),
        change_ordinals(memory, kIndexPurpose, versions),
        change_rows(memory, kIndexPurpose, versions),
        index{starts.span(),       times.span(),           rows.span(),
              change_times.span(), change_ordinals.span(), change_rows.span()} {}
};

DimensionRows::DimensionRows(LayoutPtr layout)
    : layout_(std::move(layout)),
      ordinals_(sizeof(Code), layout_->keys->memory()),
      latest_(ordinals_),
      next_(ordinals_),
      previous_(ordinals_),
      sightings_(layout_->keys->memory()) {
  for (std::size_t column = 0; column < layout_->column_count(); ++column) {
    columns_.push_back(BlankCells(column));
  }
}

DimensionRows::DimensionRows(LayoutPtr layout, const DimensionRows& earlier)
    : layout_(std::move(layout)),
      ordinals_(earlier.ordinals_),
      row_limit_(earlier.row_limit_),
      row_count_(earlier.row_count_),
      highest_ordinal_(earlier.highest_ordinal_),
      latest_(earlier.latest_),
      next_(earlier.next_),
      previous_(earlier.previous_),
      key_count_(earlier.key_count_),
      free_rows_from_(earlier.free_rows_from_),
      sightings_(earlier.sightings_) {
  for (std::size_t column = 0; column < layout_->column_count(); ++column) {
    if (const auto old = earlier.layout_->FindColumnById(layout_->definition.columns[column].id)) {
      columns_.push_back(earlier.columns_[*old]);
    } else {
      columns_.push_back(BlankCells(column));
      FillWithDefault(column);
    }
  }
}

DimensionRows::~DimensionRows() = default;

DimensionRows::Cells DimensionRows::BlankCells(std::size_t column) const {
  const std::size_t width =
      layout_->key_stores[column]
          ? sizeof(Code)
          : VisitPhysical(layout_->type(column), []<typename T>() { return sizeof(T); });
  return {{width, layout_->keys->memory()}, {1, layout_->keys->memory()}};
}

void DimensionRows::FillWithDefault(std::size_t column) {
  const Column stored = StoredAbsentValues(*layout_, column, 1);
  if (const auto& keys = layout_->key_stores[column]) {
    keys->Publish(keys->draft_size());
  }
  if (layout_->definition.columns[column].absent_value) {
    for (std::uint32_t row = 1; row < row_limit_; ++row) {
      if (OrdinalOf(row) != 0) {
        WriteCell(column, row, stored, 0);
      }
    }
  }
}

std::size_t DimensionRows::memory_bytes(std::size_t column) const {
  return columns_[column].values.memory_bytes() + columns_[column].has_value.memory_bytes();
}

std::size_t DimensionRows::memory_bytes() const {
  std::size_t bytes = ordinals_.memory_bytes() + latest_.memory_bytes() + next_.memory_bytes() +
                      previous_.memory_bytes();
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    bytes += memory_bytes(column);
  }
  return bytes;
}

void DimensionRows::ReadPresence(std::span<const std::uint32_t> rows,
                                 std::span<std::uint8_t> present) const {
  if (row_count_ + 1 == row_limit_) {
    std::ranges::transform(rows, present.begin(),
                           [count = row_limit_ - 1](std::uint32_t row) { return row - 1 < count; });
  } else {
    std::ranges::transform(rows, present.begin(),
                           [&](std::uint32_t row) { return OrdinalOf(row) != 0; });
  }
}

void DimensionRows::ReadCodes(std::size_t column, std::span<const std::uint32_t> rows,
                              std::span<Code> codes) const {
  columns_[column].values.Gather(rows, codes.data());
}

Column DimensionRows::Read(std::size_t column, std::span<const std::uint32_t> rows) const {
  const Type type = layout_->type(column);
  if (const auto& store = layout_->key_stores[column]) {
    std::vector<Code> codes(rows.size());
    ReadCodes(column, rows, codes);
    return store->Decode(codes, 0).WithType(type);
  }
  Column values = Column::Uninitialized(type, rows.size());
  VisitPhysical(type, [&]<typename T>() {
    if constexpr (!std::is_same_v<T, std::string_view>) {
      columns_[column].values.Gather(rows, values.mutable_values<T>().data());
    }
  });
  std::vector<std::uint8_t> has_value(rows.size());
  columns_[column].has_value.Gather(rows, has_value.data());
  if (std::ranges::count(has_value, 0) > 0) {
    std::ranges::transform(has_value, values.mutable_nulls().begin(),
                           [](std::uint8_t flag) { return flag ^ 1; });
  }
  return values;
}

Column DimensionRows::ReadStored(std::size_t column, std::span<const std::uint32_t> rows) const {
  if (!layout_->key_stores[column]) {
    return Read(column, rows);
  }
  std::vector<Code> codes(rows.size());
  ReadCodes(column, rows, codes);
  return CodeColumn(codes);
}

Batch DimensionRows::ReadRows(std::span<const std::uint32_t> rows) const {
  Batch stored{rows.size()};
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    stored.columns.push_back(ReadStored(column, rows));
  }
  std::vector<Code> ordinals(rows.size());
  ordinals_.Gather(rows, ordinals.data());
  stored.columns.push_back(CodeColumn(ordinals));
  return stored;
}

bool DimensionRows::Matches(std::uint32_t row, const Batch& stored, std::size_t index) const {
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const Cells& cells = columns_[column];
    const Column& brought = stored.columns[column];
    const bool has_value = !IsCoded(brought) && !brought.IsNull(index);
    if (column != layout_->definition.time_key &&
        (cells.has_value.Get<bool>(row) != has_value ||
         std::memcmp(cells.values.cell(row), CellOf(brought, index), cells.values.cell_bytes()) !=
             0)) {
      return false;
    }
  }
  return true;
}

bool DimensionRows::HasSameCell(std::size_t column, std::uint32_t row, const DimensionRows& other,
                                std::uint32_t other_row) const {
  const Cells& own = columns_[column];
  const Cells& others = other.columns_[column];
  return own.has_value.Get<bool>(row) == others.has_value.Get<bool>(other_row) &&
         std::memcmp(own.values.cell(row), others.values.cell(other_row),
                     own.values.cell_bytes()) == 0;
}

void DimensionRows::CopyCell(std::size_t column, std::uint32_t row, const DimensionRows& other,
                             std::uint32_t other_row) {
  const Cells& others = other.columns_[column];
  // The source may lie in the page that the write replaces.
  std::array<std::byte, sizeof(Int128)> cell{};
  std::memcpy(cell.data(), others.values.cell(other_row), others.values.cell_bytes());
  columns_[column].values.Write(row, cell.data());
  if (!layout_->key_stores[column]) {
    columns_[column].has_value.Set(row, others.has_value.Get<bool>(other_row));
  }
}

bool DimensionRows::HasSameRow(const DimensionRows& other, std::uint32_t row) const {
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    if (!HasSameCell(column, row, other, row)) {
      return false;
    }
  }
  return OrdinalOf(row) == other.OrdinalOf(row);
}

std::vector<std::uint32_t> DimensionRows::RowsChangedSince(const DimensionRows& earlier) const {
  std::vector<std::uint32_t> changed;
  if (earlier.row_count_ == 0 && row_count_ + 1 == row_limit_) {
    changed.resize(row_count_);
    std::iota(changed.begin(), changed.end(), 1);
    return changed;
  }
  const std::size_t limit = std::max(row_limit_, earlier.row_limit_);
  for (std::size_t first = 0; first < limit; first += PagedArray::kPageCells) {
    const std::size_t page = first / PagedArray::kPageCells;
    bool is_shared = ordinals_.SharesPage(earlier.ordinals_, page);
    for (std::size_t column = 0; is_shared && column < columns_.size(); ++column) {
      is_shared = columns_[column].values.SharesPage(earlier.columns_[column].values, page) &&
                  columns_[column].has_value.SharesPage(earlier.columns_[column].has_value, page);
    }
    const std::size_t end = is_shared ? first : std::min(limit, first + PagedArray::kPageCells);
    for (std::size_t row = first; row < end; ++row) {
      if (OrdinalOf(row) != earlier.OrdinalOf(row) || !HasSameRow(earlier, row)) {
        changed.push_back(row);
      }
    }
  }
  return changed;
}

void DimensionRows::WriteCell(std::size_t column, std::uint32_t row, const Column& stored,
                              std::size_t index) {
  columns_[column].values.Write(row, CellOf(stored, index));
  if (!IsCoded(stored)) {
    columns_[column].has_value.Set(row, !stored.IsNull(index));
  }
}

void DimensionRows::Write(std::uint32_t row, const Batch& stored, std::size_t index) {
  const auto ordinal = static_cast<Code>(stored.columns.back().values<std::int64_t>()[index]);
  WriteOrdinals({&row, 1}, {&ordinal, 1});
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    WriteCell(column, row, stored.columns[column], index);
  }
}

void DimensionRows::WriteRows(std::span<const std::uint32_t> rows, const Batch& stored) {
  WriteOrdinals(rows, CodesOf(stored.columns.back()));
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    WriteColumn(column, rows, stored.columns[column]);
  }
}

void DimensionRows::WriteOrdinals(std::span<const std::uint32_t> rows,
                                  std::span<const Code> ordinals) {
  std::uint32_t last_row = row_limit_ - 1;
  Code highest = highest_ordinal_;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    last_row = std::max(last_row, ordinals[index] != 0 ? rows[index] : 0);
    highest = std::max(highest, ordinals[index]);
  }
  if (last_row >= Column::kNoRow - 1) {
    Fail(ErrorCode::kResourceExhausted, "Table \"{}\" has too many versions.",
         layout_->definition.name);
  }
  PagedArray::Writer<Code> writer(ordinals_);
  std::uint64_t count = row_count_;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    count += (ordinals[index] != 0 ? 1 : 0) - (OrdinalOf(rows[index]) != 0 ? 1 : 0);
    writer.Set(rows[index], ordinals[index]);
  }
  row_count_ = count;
  row_limit_ = last_row + 1;
  highest_ordinal_ = highest;
}

void DimensionRows::WriteCodes(std::size_t column, std::span<const std::uint32_t> rows,
                               std::span<const Code> codes) {
  PagedArray::Writer<Code> writer(columns_[column].values);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    writer.Set(rows[index], codes[index]);
  }
}

void DimensionRows::WriteColumn(std::size_t column, std::span<const std::uint32_t> rows,
                                const Column& stored) {
  if (IsCoded(stored)) {
    WriteCodes(column, rows, CodesOf(stored));
    return;
  }
  VisitPhysical(stored.type(), [&]<typename T>() {
    if constexpr (!std::is_same_v<T, std::string_view>) {
      PagedArray::Writer<T> cells(columns_[column].values);
      PagedArray::Writer<bool> has_value(columns_[column].has_value);
      const auto values = stored.values<T>();
      const auto nulls = stored.nulls();
      for (std::size_t index = 0; index < rows.size(); ++index) {
        const bool is_null = !nulls.empty() && nulls[index] != 0;
        cells.Set(rows[index], is_null ? T{} : values[index]);
        has_value.Set(rows[index], !is_null);
      }
    }
  });
}

void DimensionRows::ClearRow(std::uint32_t row) {
  row_count_ -= OrdinalOf(row) != 0 ? 1 : 0;
  for (Cells& cells : columns_) {
    cells.values.Write(row, &kZeroCell);
    cells.has_value.Write(row, &kZeroCell);
  }
  for (PagedArray* array : {&ordinals_, &next_, &previous_}) {
    array->Write(row, &kZeroCell);
  }
}

std::uint32_t DimensionRows::AddVersion(Code ordinal, std::int64_t time, std::uint32_t previous) {
  if (row_count_ + 1 == row_limit_) {
    free_rows_from_ = row_limit_;
  }
  while (OrdinalOf(free_rows_from_) != 0) {
    ++free_rows_from_;
  }
  const std::uint32_t row = free_rows_from_;
  WriteOrdinals({&row, 1}, {&ordinal, 1});
  Cells& times = columns_[*layout_->definition.time_key];
  times.values.Set(row, time);
  times.has_value.Set(row, true);
  Link(row, previous);
  return row;
}

void DimensionRows::EraseVersion(std::uint32_t row) {
  const Code ordinal = OrdinalOf(row);
  const auto before = previous_.Get<std::uint32_t>(row);
  const auto after = next_.Get<std::uint32_t>(row);
  if (LatestRow(ordinal) == row) {
    latest_.Set(ordinal, before == row ? 0 : before);
  }
  key_count_ -= before == row ? 1 : 0;
  next_.Set(before, after);
  previous_.Set(after, before);
  ClearRow(row);
  free_rows_from_ = std::min(free_rows_from_, row);
}

std::uint32_t DimensionRows::PreviousVersion(std::uint32_t row) const {
  const auto previous = previous_.Get<std::uint32_t>(row);
  return previous == LatestRow(OrdinalOf(row)) ? 0 : previous;
}

KeyPeriod DimensionRows::PeriodOf(std::uint32_t row) const {
  KeyPeriod period{OrdinalOf(row), TimeOf(row)};
  if (LatestRow(period.ordinal) != row) {
    period.to = TimeOf(next_.Get<std::uint32_t>(row));
  }
  return period;
}

std::int64_t DimensionRows::TimeOf(std::uint32_t row) const {
  return columns_[*layout_->definition.time_key].values.Get<std::int64_t>(row);
}

std::uint32_t DimensionRows::FindVersion(Code ordinal, std::int64_t time,
                                         std::uint32_t hint) const {
  const std::uint32_t latest = LatestRow(ordinal);
  if (latest == 0 || TimeOf(latest) <= time) {
    return latest;
  }
  if (TimeOf(next_.Get<std::uint32_t>(latest)) > time) {
    return 0;
  }
  std::uint32_t row = OrdinalOf(hint) == ordinal ? hint : latest;
  while (TimeOf(row) > time) {
    row = previous_.Get<std::uint32_t>(row);
  }
  while (TimeOf(next_.Get<std::uint32_t>(row)) <= time) {
    row = next_.Get<std::uint32_t>(row);
  }
  return row;
}

void DimensionRows::Link(std::uint32_t row, std::uint32_t previous) {
  const Code ordinal = OrdinalOf(row);
  const std::uint32_t latest = LatestRow(ordinal);
  if (previous == latest) {
    latest_.Set(ordinal, row);
  }
  key_count_ += latest == 0 ? 1 : 0;
  const std::uint32_t before = latest == 0 ? row : (previous == 0 ? latest : previous);
  const std::uint32_t after = latest == 0 ? row : next_.Get<std::uint32_t>(before);
  next_.Set(before, row);
  previous_.Set(row, before);
  next_.Set(row, after);
  previous_.Set(after, row);
}

void DimensionRows::LinkAll() {
  std::vector<std::pair<std::int64_t, std::uint32_t>> by_time;
  by_time.reserve(row_count_);
  for (const std::uint32_t row : PresentRows()) {
    by_time.emplace_back(TimeOf(row), row);
  }
  std::ranges::sort(by_time);
  for (const auto& [time, row] : by_time) {
    Link(row, LatestRow(OrdinalOf(row)));
  }
}

void DimensionRows::LinkRows(std::vector<std::uint32_t> rows) {
  std::erase_if(rows, [&](std::uint32_t row) { return OrdinalOf(row) == 0; });
  std::ranges::sort(rows, {},
                    [&](std::uint32_t row) { return std::pair(OrdinalOf(row), TimeOf(row)); });
  std::uint32_t last = 0;
  for (const std::uint32_t row : rows) {
    Link(row, FindVersion(OrdinalOf(row), TimeOf(row), last));
    last = row;
  }
}

Column DimensionRows::ReadValidTo(std::span<const std::uint32_t> rows) const {
  Column ends = Column::Uninitialized(layout_->type(*layout_->definition.time_key), rows.size());
  const auto times = ends.mutable_values<std::int64_t>();
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Code ordinal = OrdinalOf(rows[index]);
    times[index] = LatestRow(ordinal) == rows[index]
                       ? kTimeInfinity
                       : TimeOf(next_.Get<std::uint32_t>(rows[index]));
    if (ordinal == 0) {
      ends.mutable_nulls()[index] = 1;
    }
  }
  return ends;
}

const VersionIndex& DimensionRows::versions() const {
  const MutexLock lock(building_index_);
  if (index_) {
    return index_->index;
  }
  auto arrays =
      std::make_unique<VersionArrays>(layout_->keys->memory(), highest_ordinal_ + 1, row_count_);
  std::uint32_t count = 0;
  for (Code ordinal = 1; ordinal <= highest_ordinal_; ++ordinal) {
    const std::uint32_t latest = LatestRow(ordinal);
    for (std::uint32_t row = latest; row != 0;) {
      row = next_.Get<std::uint32_t>(row);
      arrays->times[count] = TimeOf(row);
      arrays->rows[count++] = row;
      row = row == latest ? 0 : row;
    }
    arrays->starts[ordinal + 1] = count;
  }
  const auto order = arrays->change_rows.span();
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::uint32_t entry) { return std::pair(arrays->times[entry], entry); });
  for (std::size_t change = 0; change < order.size(); ++change) {
    arrays->change_times[change] = arrays->times[order[change]];
    order[change] = arrays->rows[order[change]];
    arrays->change_ordinals[change] = OrdinalOf(order[change]);
  }
  index_ = std::move(arrays);
  return index_->index;
}

}  // namespace orrery
