#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "runtime/budgeted_array.h"
#include "storage/keys/key_space.h"

// The ways from a key to its code. Those with arrays are only written in empty places, so readers
// need no lock.

namespace orrery {

inline constexpr std::string_view kKeysPurpose = "Holding keys and texts";

/// Place `p` stands for the integer `first + step * p`, modulo 2^64.
class EvenSteps {
 public:
  static constexpr std::uint64_t kStepLimit = std::uint64_t{1} << 31;

  EvenSteps() = default;
  /// Requires: a step from 1 up to the limit.
  EvenSteps(std::uint64_t first, std::uint64_t step)
      : first_(first), step_(step), shift_(std::countr_zero(step)) {
    // Each round doubles the number of right bits.
    for (int bits = 1; bits < 64; bits *= 2) {
      inverse_ *= 2 - (step >> shift_) * inverse_;
    }
  }

  [[nodiscard]] std::uint64_t KeyAt(std::uint64_t place) const { return first_ + step_ * place; }
  /// At least 2^33 for a key between two steps. An exact division is a multiplication.
  [[nodiscard]] std::uint64_t PlaceOf(std::uint64_t key) const {
    return std::rotr((key - first_) * inverse_, shift_);
  }

 private:
  std::uint64_t first_ = 0;
  std::uint64_t step_ = 1;
  int shift_ = 0;
  /// Of the odd part of the step.
  std::uint64_t inverse_ = 1;
};

/// Codes 1 to `count` stand for keys in even steps.
struct KeyRange {
  EvenSteps steps;
  Code count = 0;

  [[nodiscard]] Code Find(std::uint64_t key) const {
    const std::uint64_t place = steps.PlaceOf(key);
    return place < count ? static_cast<Code>(place) + 1 : 0;
  }

  /// Requires: the key is new.
  [[nodiscard]] bool TryExtend(std::uint64_t key) {
    const std::uint64_t first = steps.KeyAt(0);
    if (count == 0) {
      steps = {key, 1};
    } else if (count == 1 && key - first < EvenSteps::kStepLimit) {
      steps = {first, key - first};
    } else if (key != steps.KeyAt(count)) {
      return false;
    }
    ++count;
    return true;
  }
};

/// For integers that lie close together, in any order: a code, or 0, for each step.
struct DirectIndex {
  EvenSteps steps;
  BudgetedArray<Code> codes;

  /// Requires: it has a place for the key.
  void Insert(std::uint64_t key, Code code) {
    std::atomic_ref(codes[steps.PlaceOf(key)]).store(code, std::memory_order_relaxed);
  }
};

/// An open hash table. A slot is empty, or holds the upper half of a key's hash and then its code.
struct HashIndex {
  static constexpr std::uint64_t kHashBits = ~std::uint64_t{0} << 32;
  static constexpr std::size_t kCachedSlots = 8192;

  BudgetedArray<std::uint64_t> slots;
  int shift;

  /// With room for that many keys.
  HashIndex(MemoryBudget& memory, std::size_t key_count)
      : slots(memory, kKeysPurpose, SlotsFor(key_count)),
        shift(std::countl_zero(slots.size() - 1)) {}

  /// Collisions cost mispredictions, so a small table is kept emptier than a large one.
  [[nodiscard]] static std::size_t CapacityOf(std::size_t slot_count) {
    return slot_count < kCachedSlots ? slot_count / 8 : slot_count / 8 * 5;
  }
  [[nodiscard]] static std::size_t SlotsFor(std::size_t key_count) {
    std::size_t slot_count = 16;
    while (CapacityOf(slot_count) < key_count) {
      slot_count *= 2;
    }
    return slot_count;
  }

  [[nodiscard]] std::size_t Home(std::uint64_t hash) const { return hash >> shift; }
  [[nodiscard]] std::size_t Next(std::size_t position) const {
    return (position + 1) & (slots.size() - 1);
  }
  [[nodiscard]] std::uint64_t At(std::size_t position) {
    return std::atomic_ref(slots[position]).load(std::memory_order_relaxed);
  }
  /// Requires: no other thread inserts.
  void Insert(std::uint64_t hash, Code code) {
    std::size_t position = Home(hash);
    while (At(position) != 0) {
      position = Next(position);
    }
    std::atomic_ref(slots[position]).store((hash & kHashBits) | code, std::memory_order_relaxed);
  }
};

}  // namespace orrery
