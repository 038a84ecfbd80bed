#include "engine/aggregates/text_states.h"

#include <algorithm>

#include "engine/aggregates/state_accumulator.h"

namespace orrery {

TextStates::TextStates(MemoryBudget& memory) : reservation_(memory, kAggregatePurpose) {}

void TextStates::GrowTo(std::size_t group_count) {
  if (group_count > entries_.capacity()) {
    const std::size_t capacity = std::max(group_count, entries_.capacity() * 2);
    reservation_.Grow((capacity - entries_.capacity()) * sizeof(Entry));
    entries_.reserve(capacity);
  }
  entries_.resize(std::max(group_count, entries_.size()));
}

void TextStates::Append(std::uint32_t group, std::string_view text) {
  Entry& entry = entries_[group];
  if (const std::size_t size = entry.text.size() + text.size(); size > entry.text.capacity()) {
    const std::size_t capacity = std::max(size, entry.text.capacity() * 2);
    reservation_.Grow(capacity - entry.text.capacity());
    entry.text.reserve(capacity);
  }
  entry.text += text;
  entry.present = true;
}

void TextStates::Assign(std::uint32_t group, std::string_view text) {
  entries_[group].text.clear();
  Append(group, text);
}

}  // namespace orrery
