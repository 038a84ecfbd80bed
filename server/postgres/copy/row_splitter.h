#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace orrery::postgres {

/// Nothing stands for NULL.
using CopyFields = std::vector<std::optional<std::string_view>>;

/// Finds the rows, and their fields, in the data of a COPY FROM.
class RowSplitter {
 public:
  enum class Found { kRow, kTooLittle, kEndMark };

  virtual ~RowSplitter() = default;

  /// Takes what it finds from the front of `data`. After `kTooLittle`, the next call brings what
  /// was left and more. `is_all` says that no more will come. Fields last until the next call; of
  /// too many, only the first extra one need be given. Throws: kBadValue.
  virtual Found Take(std::string_view& data, bool is_all, CopyFields& fields) = 0;

  /// Where the row that was taken last, or is being taken, starts. From 1.
  [[nodiscard]] virtual std::uint64_t line() const = 0;
};

}  // namespace orrery::postgres
