#include "proto/types/batch_sizes.h"

#include <algorithm>
#include <string_view>
#include "proto/types/error.h"

namespace orrery {
namespace {

constexpr std::size_t kUuidTextGrowth = 20;

/// How many times its bytes in memory a value may well take in a message.
std::size_t Growth(Type type) {
  if (type.is_array()) {
    return type.element_id == TypeId::kChar ? 4 + type.max_length / 2
                                            : (type.element().holds_views() ? 3 : 9);
  }
  return type.id == TypeId::kJsonb ? 2 : 1;
}

std::size_t NoGrowth(Type /*type*/) { return 1; }

std::size_t TextBytes(const Batch& batch, std::size_t (*growth)(Type)) {
  std::size_t bytes = 0;
  for (const Column& column : batch.columns) {
    if (column.type().holds_views()) {
      const std::size_t factor = growth(column.type());
      for (const std::string_view text : column.values<std::string_view>()) {
        bytes += factor * text.size();
      }
    }
  }
  return bytes;
}

std::size_t FixedRowBytes(const Batch& batch, std::size_t overhead_bytes) {
  std::size_t bytes = 0;
  for (const Column& column : batch.columns) {
    if (column.size() != batch.row_count) {
      Fail(ErrorCode::kInvalidArgument, "A batch of {} rows has a column of {} rows.",
           batch.row_count, column.size());
    }
    const Type type = column.type();
    bytes += (type.physical() == Physical::kInt128 ? 17 : 9) + overhead_bytes;
    if (type.id == TypeId::kChar || type.id == TypeId::kUuid) {
      bytes += type.id == TypeId::kChar ? type.max_length : kUuidTextGrowth;
    }
  }
  return bytes;
}

std::vector<std::size_t> RowBytes(const Batch& batch, std::size_t fixed_bytes,
                                  std::size_t (*growth)(Type)) {
  std::vector<std::size_t> bytes(batch.row_count, fixed_bytes);
  for (const Column& column : batch.columns) {
    if (column.type().physical() == Physical::kText) {
      const std::size_t factor = growth(column.type());
      const auto values = column.values<std::string_view>();
      for (std::size_t row = 0; row < batch.row_count; ++row) {
        bytes[row] += column.IsNull(row) ? 0 : factor * values[row].size();
      }
    }
  }
  return bytes;
}

}  // namespace

std::size_t TextBytes(const Batch& batch) { return TextBytes(batch, NoGrowth); }

std::vector<RowStretch> CutByBytes(const Batch& batch, std::size_t max_bytes,
                                   std::size_t overhead_bytes) {
  const std::size_t fixed_bytes = FixedRowBytes(batch, overhead_bytes);
  if (batch.row_count > 0 &&
      fixed_bytes * batch.row_count + TextBytes(batch, Growth) <= max_bytes) {
    return {{0, batch.row_count}};
  }
  std::vector<RowStretch> stretches;
  std::size_t bytes = 0;
  for (std::size_t row = 0; const std::size_t row_bytes : RowBytes(batch, fixed_bytes, Growth)) {
    if (stretches.empty() || bytes + row_bytes > max_bytes) {
      stretches.push_back({row, 0});
      bytes = 0;
    }
    ++stretches.back().count;
    bytes += row_bytes;
    ++row;
  }
  return stretches;
}

void CheckRowSizes(const Batch& batch) {
  const std::size_t fixed_bytes = FixedRowBytes(batch, 0);
  if (fixed_bytes + TextBytes(batch) <= kMaxTravellingRowBytes) {
    return;
  }
  for (const std::size_t bytes : RowBytes(batch, fixed_bytes, NoGrowth)) {
    if (bytes > kMaxTravellingRowBytes) {
      Fail(ErrorCode::kInvalidArgument, "A row takes {} bytes, but the limit is {} MiB.", bytes,
           kMaxTravellingRowBytes >> 20);
    }
  }
}

}  // namespace orrery
