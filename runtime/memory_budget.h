#pragma once

#include <atomic>
#include <cstddef>
#include <string_view>
#include <utility>

namespace orrery {

/// The one limit on the daemon's large allocations: dimensions, dictionaries, loads and queries.
///
/// Thread safety: safe. It outlives every reservation.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::size_t limit_bytes) : limit_bytes_(limit_bytes) {}

  [[nodiscard]] std::size_t limit_bytes() const { return limit_bytes_; }
  [[nodiscard]] std::size_t used_bytes() const { return used_bytes_.load(); }
  [[nodiscard]] std::size_t free_bytes() const { return limit_bytes_ - used_bytes(); }

 private:
  friend class MemoryReservation;

  const std::size_t limit_bytes_;
  std::atomic<std::size_t> used_bytes_ = 0;
};

/// A share of the budget, returned on destruction. Reserve first, then allocate.
///
/// Thread safety: one thread at a time.
class MemoryReservation {
 public:
  /// `purpose` starts the error message, as in "GROUP BY". It must outlive the reservation.
  MemoryReservation(MemoryBudget& budget, std::string_view purpose)
      : budget_(&budget), purpose_(purpose) {}
  MemoryReservation(MemoryReservation&& other) noexcept
      : budget_(other.budget_), purpose_(other.purpose_), bytes_(std::exchange(other.bytes_, 0)) {}
  MemoryReservation& operator=(MemoryReservation&& other) noexcept;
  ~MemoryReservation() { budget_->used_bytes_ -= bytes_; }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] MemoryBudget& budget() const { return *budget_; }

  /// Sets the reserved size. False, and nothing changes, if the budget cannot cover it.
  [[nodiscard]] bool TryResize(std::size_t bytes);
  /// Throws: kResourceExhausted, with advice.
  void Resize(std::size_t bytes);
  void Grow(std::size_t bytes) { Resize(bytes_ + bytes); }

 private:
  MemoryBudget* budget_;
  std::string_view purpose_;
  std::size_t bytes_ = 0;
};

}  // namespace orrery
