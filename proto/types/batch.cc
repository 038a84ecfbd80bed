#include "proto/types/batch.h"

namespace orrery {

Batch Batch::Take(std::span<const std::uint32_t> rows) const {
  Batch taken{rows.size()};
  taken.columns.reserve(columns.size());
  for (const Column& column : columns) {
    taken.columns.push_back(column.Take(rows));
  }
  return taken;
}

Batch Batch::Slice(std::size_t first, std::size_t count) const {
  Batch slice{count};
  slice.columns.reserve(columns.size());
  for (const Column& column : columns) {
    slice.columns.push_back(column.Slice(first, count));
  }
  return slice;
}

void Batch::Append(const Batch& source) {
  for (std::size_t index = 0; index < source.columns.size(); ++index) {
    if (index == columns.size()) {
      columns.emplace_back(source.columns[index].type());
    }
    columns[index].AppendColumn(source.columns[index]);
  }
  row_count += source.row_count;
}

std::size_t Batch::ByteSize() const {
  std::size_t bytes = 0;
  for (const Column& column : columns) {
    bytes += column.ByteSize();
  }
  return bytes;
}

}  // namespace orrery
