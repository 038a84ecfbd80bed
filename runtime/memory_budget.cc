#include "runtime/memory_budget.h"

#include "proto/types/error.h"

namespace orrery {
namespace {

double Mebibytes(std::size_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

}  // namespace

MemoryReservation& MemoryReservation::operator=(MemoryReservation&& other) noexcept {
  std::swap(budget_, other.budget_);
  std::swap(purpose_, other.purpose_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

bool MemoryReservation::TryResize(std::size_t bytes) {
  if (bytes <= bytes_) {
    budget_->used_bytes_ -= bytes_ - bytes;
  } else {
    const std::size_t added = bytes - bytes_;
    std::size_t used = budget_->used_bytes_.load();
    do {
      if (added > budget_->limit_bytes_ - used) {
        return false;
      }
    } while (!budget_->used_bytes_.compare_exchange_weak(used, used + added));
  }
  bytes_ = bytes;
  return true;
}

void MemoryReservation::Resize(std::size_t bytes) {
  if (!TryResize(bytes)) {
    Fail(ErrorCode::kResourceExhausted,
         "{} needs {:.1f} MiB more memory, but only {:.1f} of {:.1f} MiB are free. "
         "Ask for less at once, or raise --memory-limit.",
         purpose_, Mebibytes(bytes - bytes_), Mebibytes(budget_->free_bytes()),
         Mebibytes(budget_->limit_bytes()));
  }
}

}  // namespace orrery
