#include "storage/rows/stored_rows.h"

#include <algorithm>
#include <memory>
#include <string_view>
#include <utility>

#include "proto/types/value_text.h"
#include "storage/encoding/bit_packing.h"
#include "storage/encoding/stream_kernels.h"

namespace orrery {

Column CodeColumn(std::span<const Code> codes) {
  Column column = Column::Uninitialized(kCodeType, codes.size());
  Widen(codes.data(), codes.size(), 0, 1, column.mutable_values<std::int64_t>().data());
  return column;
}

std::vector<Code> CodesOf(const Column& column) {
  std::vector<Code> codes(column.size());
  Narrow(column.values<std::int64_t>(), 0, 0, 1, codes.data());
  return codes;
}

Column ValuesOf(const TableLayout& layout, std::size_t column, const Column& stored) {
  if (!IsCoded(stored)) {
    return stored;
  }
  return layout.key_stores[column]->Decode(CodesOf(stored), 0).WithType(layout.type(column));
}

std::vector<Column> ValuesOf(const TableLayout& layout, std::span<const std::size_t> columns,
                             const Batch& rows) {
  std::vector<Column> values;
  values.reserve(columns.size());
  for (const std::size_t column : columns) {
    values.push_back(ValuesOf(layout, column, rows.columns[column]));
  }
  return values;
}

Column StoredAbsentValues(const TableLayout& layout, std::size_t column, std::size_t row_count) {
  if (!layout.key_stores[column]) {
    return layout.AbsentValues(column, row_count);
  }
  const Column value = layout.AbsentValues(column, 1);
  Code code = 0;
  layout.key_stores[column]->Intern({&value, 1}, {&code, 1});
  return Column::Repeat(Value::Of<std::int64_t>(kCodeType, code), row_count);
}

Column SharedSlice(const Column& column, std::size_t first, std::size_t count) {
  if (count == column.size()) {
    return column;
  }
  const void* values = VisitPhysical(column.type(), [&]<typename T>() -> const void* {
    return column.values<T>().data() + first;
  });
  return Column::Borrow(column.type(), count, values,
                        column.may_have_nulls() ? column.nulls().data() + first : nullptr,
                        std::make_shared<Column>(column));
}

std::vector<Column> SharedSlices(std::span<const Column> columns, std::size_t first,
                                 std::size_t count) {
  std::vector<Column> slices;
  for (const Column& column : columns) {
    slices.push_back(SharedSlice(column, first, count));
  }
  return slices;
}

Column Concatenate(std::span<const Column> pieces) {
  if (pieces.size() == 1) {
    return pieces.front();
  }
  std::size_t size = 0;
  for (const Column& piece : pieces) {
    size += piece.size();
  }
  Column whole = Column::Uninitialized(pieces.front().type(), size);
  std::size_t first = 0;
  for (const Column& piece : pieces) {
    VisitPhysical(whole.type(), [&]<typename T>() {
      std::copy_n(piece.values<T>().data(), piece.size(), whole.mutable_values<T>().data() + first);
    });
    if (piece.may_have_nulls()) {
      std::copy_n(piece.nulls().data(), piece.size(), whole.mutable_nulls().data() + first);
    }
    if (whole.type().holds_views()) {
      whole.ShareTextOf(piece);
    }
    first += piece.size();
  }
  return whole;
}

std::vector<Column> ExtractParts(const TableLayout& layout, std::size_t column,
                                 std::span<Batch> pieces) {
  std::vector<Column> parts;
  parts.reserve(pieces.size());
  for (Batch& piece : pieces) {
    parts.push_back(std::exchange(piece.columns[column], {}));
  }
  if (!std::ranges::all_of(parts, IsCoded)) {
    for (Column& part : parts) {
      part = ValuesOf(layout, column, part);
    }
  }
  return parts;
}

Column ExtractColumn(const TableLayout& layout, std::size_t column, std::span<Batch> pieces) {
  return Concatenate(ExtractParts(layout, column, pieces));
}

Batch Concatenate(const TableLayout& layout, std::vector<Batch> pieces) {
  Batch whole;
  for (const Batch& piece : pieces) {
    whole.row_count += piece.row_count;
  }
  for (std::size_t column = 0; column < pieces.front().columns.size(); ++column) {
    whole.columns.push_back(ExtractColumn(layout, column, pieces));
  }
  return whole;
}

Batch OwnedCopy(const Batch& rows) {
  Batch copy;
  copy.Append(rows);
  return copy;
}

std::size_t MeasureRows(const Batch& rows) {
  std::size_t bytes = 0;
  for (const Column& column : rows.columns) {
    const std::size_t width = VisitPhysical(column.type(), []<typename T>() { return sizeof(T); });
    bytes += column.size() * width + column.nulls().size();
    if (column.type().physical() == Physical::kText) {
      for (const std::string_view text : column.values<std::string_view>()) {
        bytes += text.size();
      }
    }
  }
  return bytes;
}

std::string KeyText(std::span<const Column> key, std::size_t row) {
  std::string text;
  for (const Column& part : key) {
    text += (&part == key.data() ? "" : ", ") + ValueText(part.ValueAt(row));
  }
  return text;
}

}  // namespace orrery
