#include "proto/types/enum_type.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>

namespace orrery {
namespace {

/// No rank ends in the least digit, since nothing would fit before it.
constexpr char kLeastRankDigit = '!';
constexpr int kRankBase = '~' - kLeastRankDigit + 1;

int RankDigit(std::string_view value, std::size_t place) {
  return place < std::min(value.size(), value.find(' ')) ? value[place] - kLeastRankDigit : 0;
}

}  // namespace

bool EnumReference::NamesSameType(EnumReference other) const {
  return definition != nullptr && other.definition != nullptr &&
         definition->id() == other.definition->id();
}

Type EnumType::Make(std::uint64_t id, std::string name, std::vector<std::string> values) {
  // A type is copied freely, so nothing can tell when a definition is last used.
  static std::mutex mutex;
  static auto& known = *new std::multimap<std::uint64_t, std::unique_ptr<EnumType>>;
  const std::lock_guard lock(mutex);
  const auto [first, last] = known.equal_range(id);
  auto found = std::find_if(first, last, [&](const auto& entry) {
    return entry.second->name_ == name && entry.second->values_ == values;
  });
  if (found == last) {
    found = known.emplace(id, std::make_unique<EnumType>(id, std::move(name), std::move(values)));
  }
  return {.id = TypeId::kEnum, .labels = {found->second.get()}};
}

std::vector<std::string> EnumType::ValuesFor(std::span<const std::string> labels) {
  std::vector<std::string> values;
  for (const std::string& label : labels) {
    values.push_back(ValueBetween(values.empty() ? "" : values.back(), "", label));
  }
  return values;
}

std::string EnumType::ValueBetween(std::string_view below, std::string_view above,
                                   std::string_view label) {
  std::string value;
  bool is_bounded = !above.empty();
  for (std::size_t place = 0;; ++place) {
    const int low = RankDigit(below, place);
    const int high = is_bounded ? RankDigit(above, place) : kRankBase;
    if (high - low > 1) {
      // Labels are mostly added at the end, so a step there leaves all the room that it can.
      value += static_cast<char>(kLeastRankDigit + (above.empty() ? low + 1 : (low + high) / 2));
      return value.append(" ").append(label);
    }
    value += static_cast<char>(kLeastRankDigit + low);
    is_bounded = is_bounded && low == high;
  }
}

EnumType::EnumType(std::uint64_t id, std::string name, std::vector<std::string> values)
    : id_(id), name_(std::move(name)), values_(std::move(values)) {
  for (const std::string& value : values_) {
    by_label_.emplace(LabelOf(value), value);
  }
}

std::optional<std::string_view> EnumType::Find(std::string_view label) const {
  const auto found = by_label_.find(label);
  return found == by_label_.end() ? std::nullopt : std::optional(found->second);
}

std::string EnumType::SomeLabels() const {
  constexpr std::size_t kShown = 12;
  std::string text;
  for (std::size_t i = 0; i < std::min(values_.size(), kShown); ++i) {
    text += fmt::format("{}\"{}\"", i == 0 ? "" : ", ", LabelOf(values_[i]));
  }
  if (values_.size() > kShown) {
    text += fmt::format(" and {} more", values_.size() - kShown);
  }
  return values_.empty() ? "none" : text;
}

}  // namespace orrery
