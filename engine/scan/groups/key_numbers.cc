#include "engine/scan/groups/key_numbers.h"

#include <bit>

#include "proto/types/error.h"

namespace orrery::scan {
namespace {

constexpr std::size_t kPrefetchDistance = 16;
constexpr std::size_t kMaxKeys = std::size_t{1} << 31;

}  // namespace

KeyNumbers::KeyNumbers(MemoryBudget& memory)
    : memory_(&memory), entries_(memory, kGroupingPurpose), keys_(memory, kGroupingPurpose) {}

KeyNumbers::Entry& KeyNumbers::Seek(std::uint64_t key) {
  std::size_t place = Home(key);
  while (entries_[place].number_plus_one != 0 && entries_[place].key != key) {
    place = (place + 1) & (entries_.size() - 1);
  }
  return entries_[place];
}

void KeyNumbers::MakeRoom(std::size_t count) {
  if (count * 3 / 2 < entries_.size()) {
    return;
  }
  if (count > kMaxKeys) {
    Fail(ErrorCode::kResourceExhausted, "GROUP BY gives more than {} groups.", kMaxKeys);
  }
  BudgetedArray<Entry> old(*memory_, kGroupingPurpose, std::bit_ceil(count * 2 + 2));
  std::swap(old, entries_);
  shift_ = 64 - std::countr_zero(entries_.size());
  for (const Entry& entry : old.span()) {
    if (entry.number_plus_one != 0) {
      Seek(entry.key) = entry;
    }
  }
}

void KeyNumbers::Insert(std::span<const std::uint64_t> keys, std::uint32_t* numbers) {
  MakeRoom(size() + keys.size());
  for (std::size_t row = 0; row < keys.size(); ++row) {
    if (row + kPrefetchDistance < keys.size()) {
      __builtin_prefetch(&entries_[Home(keys[row + kPrefetchDistance])]);
    }
    Entry& entry = Seek(keys[row]);
    if (entry.number_plus_one == 0) {
      keys_.Append(keys[row]);
      entry = {keys[row], size()};
    }
    numbers[row] = entry.number_plus_one - 1;
  }
}

}  // namespace orrery::scan
