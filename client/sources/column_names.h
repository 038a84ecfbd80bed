#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace orrery::sources {

/// Finds a column by a heading: in any case, or else ignoring spaces and punctuation too, so that
/// `Order ID` finds `order_id`.
class ColumnNames {
 public:
  explicit ColumnNames(const std::vector<std::string>& names);

  [[nodiscard]] std::optional<std::size_t> Find(std::string_view heading) const;

 private:
  std::unordered_map<std::string, std::size_t> by_lower_case_;
  /// Empty where several names have the same letters.
  std::unordered_map<std::string, std::optional<std::size_t>> by_letters_;
};

}  // namespace orrery::sources
