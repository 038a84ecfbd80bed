#include "engine/scan/arrays/array_table.h"

#include <algorithm>
#include <utility>

#include "engine/execution/batch_flow.h"
#include "engine/execution/batch_store.h"
#include "proto/types/error.h"
#include "storage/encoding/bit_packing.h"

namespace orrery {
namespace {

using ArrayRows = std::span<const std::uint32_t>;

constexpr std::string_view kArrayPurpose = "A subquery";
constexpr std::size_t kFirstValue = 2;

/// Row 0 gets no bit. Safe with itself.
void SetBitsOf(ArrayRows rows, std::span<const std::uint8_t> skipped, std::uint64_t* words) {
  for (std::size_t index = 0; index < rows.size();) {
    const std::uint32_t word = rows[index] / 64;
    std::uint64_t bits = 0;
    for (; index < rows.size() && rows[index] / 64 == word; ++index) {
      const bool is_set = rows[index] != 0 && (skipped.empty() || skipped[index] == 0);
      bits |= std::uint64_t{is_set} << (rows[index] % 64);
    }
    if ((bits & ~__atomic_load_n(&words[word], __ATOMIC_RELAXED)) != 0) {
      __atomic_fetch_or(&words[word], bits, __ATOMIC_RELAXED);
    }
  }
}

/// The key space may have grown since the arrays got their size.
std::uint32_t RowWithin(std::uint32_t row, Code limit) { return row < limit ? row : 0; }

bool HasBit(const std::uint64_t* words, std::uint32_t row) {
  return (words[row / 64] >> (row % 64) & 1) != 0;
}

template <typename T>
void ScatterCells(std::span<const T> values, ArrayRows rows, std::byte* cells) {
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (rows[index] != 0) {
      reinterpret_cast<T*>(cells)[rows[index]] = values[index];
    }
  }
}

template <typename T>
void GatherCells(const std::byte* cells, ArrayRows rows, Code limit, std::span<T> values) {
  std::ranges::transform(rows, values.begin(), [cells, limit](std::uint32_t row) {
    return reinterpret_cast<const T*>(cells)[RowWithin(row, limit)];
  });
}

std::vector<Code> FindAll(const KeySpace& space, const Column& values) {
  std::vector<Code> codes(values.size());
  space.Find({&values, 1}, codes);
  return codes;
}

}  // namespace

std::size_t ArrayTable::Source::cell_bytes() const {
  return space != nullptr ? sizeof(Code) : ValueBytes(field.type);
}

ArrayTable::ArrayTable(std::shared_ptr<const KeySpace> keys, std::vector<Source> sources, Mark mark,
                       MemoryBudget& memory)
    : keys_(std::move(keys)),
      limit_(keys_->size()),
      key_id_(sources[0].id),
      mark_(mark),
      definition_{.name = "subquery", .kind = TableKind::kDimension, .primary_key = {kKey}},
      present_(memory, kArrayPurpose) {
  const auto define = [&](const Field& field) {
    definition_.columns.push_back({.name = field.name, .type = field.type});
    definition_.columns.back().id = definition_.columns.size();
  };
  define(sources[0].field);
  define({"found", kBooleanType});
  for (Source& source : std::span(sources).subspan(1)) {
    define(source.field);
    values_.push_back({std::move(source), {memory, kArrayPurpose}, {memory, kArrayPurpose}});
  }
}

Layout ArrayTable::source_ids() const {
  Layout ids{key_id_};
  for (const Values& values : values_) {
    ids.push_back(values.source.id);
  }
  return ids;
}

ScanNode ArrayTable::Scan(ColumnId mark) const {
  ScanNode scan{.table = this, .columns = {{kKey, key_id_}, {kMark, mark}}};
  for (const Values& values : values_) {
    scan.columns.push_back({scan.columns.size(), values.source.id});
  }
  return scan;
}

void ArrayTable::Fill(Operator& rows, const TaskContext& context) {
  const std::size_t morsel_count = rows.Open();
  present_.GrowTo(MaskWords(limit_));
  for (Values& values : values_) {
    values.cells.GrowTo(limit_ * values.source.cell_bytes());
    values.known.GrowTo(MaskWords(limit_));
  }
  Drain(rows, morsel_count, context, [&](std::size_t, std::size_t, const Batch& batch) {
    if (batch.row_count > 0) {
      Add(batch, rows.layout());
    }
  });
}

void ArrayTable::Add(const Batch& batch, const Layout& layout) {
  const Column& key = batch.columns[PositionOf(layout, key_id_)];
  has_rows_ = true;
  if (std::ranges::count(key.nulls(), 1) > 0) {
    has_null_key_ = true;
  }
  std::vector<Code> rows = FindAll(*keys_, key);
  for (Code& row : rows) {
    row = RowWithin(row, limit_);
  }
  SetBitsOf(rows, {}, present_.data());
  for (auto& [source, cells, known] : values_) {
    const Column& column = batch.columns[PositionOf(layout, source.id)];
    SetBitsOf(rows, column.nulls(), known.data());
    if (source.space != nullptr) {
      ScatterCells<Code>(FindAll(*source.space, column), rows, cells.data());
    } else if (source.field.type.physical() == Physical::kInt128) {
      ScatterCells(column.values<Int128>(), rows, cells.data());
    } else if (source.field.type.is_float()) {
      ScatterCells(column.values<double>(), rows, cells.data());
    } else {
      ScatterCells(column.values<std::int64_t>(), rows, cells.data());
    }
  }
}

const KeySpace* ArrayTable::key_space(std::size_t column) const {
  if (column >= kFirstValue) {
    return values_[column - kFirstValue].source.space;
  }
  return column == kKey ? keys_.get() : nullptr;
}

void ArrayTable::ReadPresence(Rows rows, std::span<std::uint8_t> present) const {
  std::ranges::transform(rows, present.begin(),
                         [words = present_.data(), limit = limit_](std::uint32_t row) {
                           return HasBit(words, RowWithin(row, limit));
                         });
}

Column ArrayTable::Read(std::size_t column, Rows rows) const {
  const Type type = definition_.columns[column].type;
  if (const KeySpace* space = key_space(column)) {
    std::vector<Code> codes(rows.size());
    ReadCodes(column, rows, codes);
    return space->Decode(codes, 0).WithType(type);
  }
  if (column == kMark) {
    return ReadMarks(rows);
  }
  const Values& values = values_[column - kFirstValue];
  Column result = Column::Uninitialized(type, rows.size());
  if (type.physical() == Physical::kInt128) {
    GatherCells(values.cells.data(), rows, limit_, result.mutable_values<Int128>());
  } else if (type.is_float()) {
    GatherCells(values.cells.data(), rows, limit_, result.mutable_values<double>());
  } else {
    GatherCells(values.cells.data(), rows, limit_, result.mutable_values<std::int64_t>());
  }
  const auto is_null = [words = values.known.data(), limit = limit_](std::uint32_t row) {
    return !HasBit(words, RowWithin(row, limit));
  };
  if (std::ranges::any_of(rows, is_null)) {
    std::ranges::transform(rows, result.mutable_nulls().begin(), is_null);
  }
  return result;
}

Column ArrayTable::ReadMarks(Rows rows) const {
  Column result = Column::Uninitialized(kBooleanType, rows.size());
  const auto marks = result.mutable_values<std::int64_t>();
  for (std::size_t index = 0; index < rows.size(); ++index) {
    marks[index] = HasBit(present_.data(), RowWithin(rows[index], limit_)) ? 1 : 0;
  }
  if (mark_ == Mark::kIn && has_rows_) {
    const bool has_null = has_null_key_;
    const auto nulls = result.mutable_nulls();
    for (std::size_t index = 0; index < rows.size(); ++index) {
      nulls[index] = rows[index] == 0 || (has_null && marks[index] == 0) ? 1 : 0;
    }
  }
  return result;
}

void ArrayTable::ReadCodes(std::size_t column, Rows rows, std::span<Code> codes) const {
  if (column != kKey) {
    GatherCells(values_[column - kFirstValue].cells.data(), rows, limit_, codes);
    return;
  }
  std::ranges::transform(rows, codes.begin(),
                         [words = present_.data(), limit = limit_](std::uint32_t row) {
                           return HasBit(words, RowWithin(row, limit)) ? row : 0;
                         });
}

Column ArrayTable::ReadValidTo(Rows /*rows*/) const {
  Fail(ErrorCode::kInternal, "Internal error: a subquery has no versions.");
}

const VersionIndex& ArrayTable::versions() const {
  Fail(ErrorCode::kInternal, "Internal error: a subquery has no versions.");
}

}  // namespace orrery
