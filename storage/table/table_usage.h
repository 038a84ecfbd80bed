#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "storage/table/table.h"

namespace orrery {

struct SegmentUsage {
  /// The number in its file's name.
  std::uint64_t id = 0;
  /// Deleted rows count too.
  std::uint64_t row_count = 0;
  std::uint64_t deleted_row_count = 0;
  std::uint64_t block_count = 0;
  std::uint64_t disk_bytes = 0;
};

struct TableUsage {
  /// These include the table's dictionaries and keys.
  std::uint64_t disk_bytes = 0;
  std::uint64_t memory_bytes = 0;
  std::vector<SegmentUsage> segments;
};

/// The blocks of one column that share an encoding.
struct EncodingUsage {
  std::size_t column = 0;
  /// As in "bit-packed". For the columns of a resident table it is "resident", with their memory.
  std::string encoding;
  std::uint64_t block_count = 0;
  std::uint64_t bytes = 0;
};

/// Reads no block.
[[nodiscard]] TableUsage MeasureTable(const Table& table);
/// Visible columns only. Reads the start of every block.
[[nodiscard]] std::vector<EncodingUsage> MeasureEncodings(const Table& table);

}  // namespace orrery
