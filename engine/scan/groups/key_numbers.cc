#include "engine/scan/groups/key_numbers.h"

#include <algorithm>
#include <bit>

#include "proto/types/error.h"

namespace orrery::scan {
namespace {

constexpr std::size_t kPrefetchKeys = 16;
constexpr std::size_t kMaxKeys = std::size_t{1} << 31;

/// Up to here the table is kept a quarter full, as collisions cost more than its size.
constexpr std::size_t kMaxRoomyKeys = 1 << 20;
constexpr std::size_t kMaxCachedKeys = 1 << 14;

std::size_t HomeSlot(std::uint64_t key, int shift) {
  return (key ^ key >> 32) * 0x9E37'79B9'7F4A'7C15 >> shift;
}

}  // namespace

KeyNumbers::KeyNumbers(MemoryBudget& memory)
    : memory_(&memory), slots_(memory, kGroupingPurpose), keys_(memory, kGroupingPurpose) {}

void KeyNumbers::MakeRoom(std::size_t count) {
  if (count > kMaxKeys) {
    Fail(ErrorCode::kResourceExhausted, "GROUP BY gives more than {} groups.", kMaxKeys);
  }
  keys_.GrowTo(count);
  const std::size_t wanted = count * 2 + std::min(count, kMaxRoomyKeys) * 2;
  if (wanted <= slots_.size()) {
    return;
  }
  slots_ = BudgetedArray<std::uint32_t>(*memory_, kGroupingPurpose, std::bit_ceil(wanted));
  shift_ = 64 - std::countr_zero(slots_.size());
  for (std::size_t number = 0; number < size_; ++number) {
    __builtin_prefetch(
        &slots_[HomeSlot(keys_[std::min(number + kPrefetchKeys, size_ - 1)], shift_)]);
    std::size_t slot = HomeSlot(keys_[number], shift_);
    while (slots_[slot] != 0) {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    slots_[slot] = number + 1;
  }
}

// Whether a key is new is too hard to predict for a branch. So every key is written where the next
// new one belongs, and only a new one moves that place on.
void KeyNumbers::InsertFirst(std::size_t count, std::span<const std::uint64_t> keys,
                             std::uint32_t* numbers) {
  std::uint32_t* slots = slots_.data();
  std::uint64_t* known = keys_.data();
  const std::size_t last_slot = slots_.size() - 1;
  const int shift = shift_;
  const std::size_t prefetched = size_ > kMaxCachedKeys ? keys.size() : 0;
  std::uint64_t size = size_;
  for (std::size_t row = 0; row < count; ++row) {
    if (row + 2 * kPrefetchKeys < prefetched) {
      __builtin_prefetch(slots + HomeSlot(keys[row + 2 * kPrefetchKeys], shift));
      __builtin_prefetch(known + slots[HomeSlot(keys[row + kPrefetchKeys], shift)]);
    }
    const std::uint64_t key = keys[row];
    for (std::size_t slot = HomeSlot(key, shift);; slot = (slot + 1) & last_slot) {
      const std::int64_t found = std::int64_t{slots[slot]} - 1;
      const auto is_new = static_cast<std::uint64_t>(found >> 63);
      const std::uint64_t old_number = found & ~is_new;
      if (((known[old_number] ^ key) & ~is_new) == 0) [[likely]] {
        const std::uint64_t number = old_number | (size & is_new);
        known[size] = key;
        slots[slot] = number + 1;
        numbers[row] = number;
        size -= is_new;
        break;
      }
    }
  }
  size_ = size;
}

void KeyNumbers::Insert(std::span<const std::uint64_t> keys, std::uint32_t* numbers) {
  constexpr std::size_t kStepKeys = 1024;
  for (std::size_t first = 0; first < keys.size(); first += kStepKeys) {
    const std::size_t count = std::min(kStepKeys, keys.size() - first);
    MakeRoom(size_ + count);
    InsertFirst(count, keys.subspan(first), numbers + first);
  }
}

}  // namespace orrery::scan
