#pragma once

#include <absl/time/time.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "proto/types/column.h"
#include "server/postgres/values/format.h"

namespace orrery::postgres {

/// A column's values as PostgreSQL sends them.
class EncodedColumn {
 public:
  EncodedColumn(Column column, Format format, absl::TimeZone zone);

  [[nodiscard]] bool IsNull(std::size_t row) const { return column_.IsNull(row); }
  /// Empty for NULL.
  [[nodiscard]] std::string_view operator[](std::size_t row) const {
    if (starts_.empty()) {
      return IsNull(row) ? "" : column_.values<std::string_view>()[row];
    }
    return {bytes_.data() + starts_[row], starts_[row + 1] - starts_[row]};
  }
  /// Of all the values.
  [[nodiscard]] std::size_t ByteCount() const;

 private:
  /// `append(value, row)` adds to `bytes_`. `T` is the physical type.
  template <typename T, typename Append>
  void EncodeEach(const Append& append);
  /// The same for values of up to `most_bytes`. `store(value, out)` returns the end.
  template <typename T, typename Store>
  void StoreEach(std::size_t most_bytes, const Store& store);

  void EncodeText(absl::TimeZone zone);
  void EncodeBinary();

  Column column_;
  std::string bytes_;
  /// One more than there are rows. None if the values are sent as they are held.
  std::vector<std::size_t> starts_;
};

}  // namespace orrery::postgres
