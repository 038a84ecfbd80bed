#include "engine/parse/names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <vector>

namespace orrery {
namespace {

/// The fewest insertions, deletions, replacements and swaps of neighbours between two texts.
std::size_t EditDistance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> older(right.size() + 1);
  std::vector<std::size_t> previous(right.size() + 1);
  std::vector<std::size_t> current(right.size() + 1);
  std::iota(previous.begin(), previous.end(), 0);
  for (std::size_t i = 1; i <= left.size(); ++i) {
    current[0] = i;
    for (std::size_t j = 1; j <= right.size(); ++j) {
      const std::size_t replaced = previous[j - 1] + (left[i - 1] == right[j - 1] ? 0 : 1);
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, replaced});
      if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1]) {
        current[j] = std::min(current[j], older[j - 2] + 1);
      }
    }
    older.swap(previous);
    previous.swap(current);
  }
  return previous.back();
}

}  // namespace

bool SameName(std::string_view left, std::string_view right) {
  return absl::EqualsIgnoreCase({left.data(), left.size()}, {right.data(), right.size()});
}

std::string LowerCase(std::string_view name) {
  return absl::AsciiStrToLower({name.data(), name.size()});
}

std::string UpperCase(std::string_view name) {
  return absl::AsciiStrToUpper({name.data(), name.size()});
}

bool NamesUtf8(std::string_view encoding) {
  std::string name = LowerCase(encoding);
  std::erase_if(name, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  return name == "utf8" || name == "unicode";
}

std::string Suggestion(std::string_view name, std::span<const std::string> candidates) {
  constexpr std::size_t kMostEdits = 3;
  const std::string wanted = LowerCase(name);
  std::size_t nearest = std::min(kMostEdits, (name.size() + 1) / 3) + 1;
  const std::string* best = nullptr;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = EditDistance(wanted, LowerCase(candidate));
    if (distance < nearest) {
      nearest = distance;
      best = &candidate;
    }
  }
  return best == nullptr ? "" : fmt::format(" Did you mean \"{}\"?", *best);
}

}  // namespace orrery
