#include "server/postgres/values/data_rows.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "server/postgres/values/big_endian.h"
#include "server/postgres/values/encoded_column.h"

namespace orrery::postgres {
namespace {

/// A row of a binary COPY is laid out as the body of a DataRow is.
void AppendRowMessages(char kind, const Batch& rows, std::span<const Format> formats,
                       absl::TimeZone zone, std::string& out) {
  constexpr std::size_t kHeaderBytes = 1 + sizeof(std::int32_t) + sizeof(std::int16_t);
  std::vector<EncodedColumn> columns;
  columns.reserve(formats.size());
  std::size_t bytes = rows.row_count * (kHeaderBytes + sizeof(std::int32_t) * formats.size());
  for (std::size_t column = 0; column < formats.size(); ++column) {
    bytes += columns.emplace_back(rows.columns[column], formats[column], zone).ByteCount();
  }
  const std::size_t start = out.size();
  out.resize(start + bytes);
  char* next = out.data() + start;
  for (std::size_t row = 0; row < rows.row_count; ++row) {
    *next = kind;
    char* const length = next + 1;
    next = StoreBigEndian(static_cast<std::int16_t>(columns.size()), length + sizeof(std::int32_t));
    for (const EncodedColumn& column : columns) {
      const std::string_view value = column[row];
      next =
          StoreBigEndian(column.IsNull(row) ? -1 : static_cast<std::int32_t>(value.size()), next);
      next = std::ranges::copy(value, next).out;
    }
    StoreBigEndian(static_cast<std::int32_t>(next - length), length);
  }
}

}  // namespace

void AppendDataRows(const Batch& rows, std::span<const Format> formats, absl::TimeZone zone,
                    std::string& out) {
  AppendRowMessages('D', rows, formats, zone, out);
}

void AppendBinaryCopyRows(const Batch& rows, std::string& out) {
  AppendRowMessages('d', rows, std::vector(rows.columns.size(), Format::kBinary),
                    absl::UTCTimeZone(), out);
}

}  // namespace orrery::postgres
