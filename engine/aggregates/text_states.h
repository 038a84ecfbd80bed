#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/memory_budget.h"

namespace orrery {

/// A text for each group, or none yet, within the memory budget.
class TextStates {
 public:
  explicit TextStates(MemoryBudget& memory);

  void GrowTo(std::size_t group_count);

  [[nodiscard]] bool has(std::uint32_t group) const { return entries_[group].present; }
  [[nodiscard]] std::string_view at(std::uint32_t group) const { return entries_[group].text; }

  /// Throws: kResourceExhausted.
  void Append(std::uint32_t group, std::string_view text);
  void Assign(std::uint32_t group, std::string_view text);

 private:
  struct Entry {
    std::string text;
    bool present = false;
  };

  MemoryReservation reservation_;
  std::vector<Entry> entries_;
};

}  // namespace orrery
