#include "runtime/budgeted_array.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstring>
#include <new>

namespace orrery {
namespace {

constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
constexpr std::align_val_t kAlignment{64};

std::size_t AllocatedBytes(std::size_t size) { return size + BudgetedBytes::kPaddingBytes; }

void AdviseWholeHugePages(std::byte* data, std::size_t size, int advice) {
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(data) % kHugePageBytes;
  if (size >= skipped + kHugePageBytes) {
    madvise(data + skipped, (size - skipped) / kHugePageBytes * kHugePageBytes, advice);
  }
}

// Zeroing pages that the allocator has kept costs a tenth of faulting in those of a new mapping.
// Large arrays are read at random, so any pages that are new should be huge.
std::byte* Allocate(std::size_t size) {
  auto* data = static_cast<std::byte*>(::operator new(AllocatedBytes(size), kAlignment));
  AdviseWholeHugePages(data, size, MADV_HUGEPAGE);
  return data;
}

void Free(std::byte* data, std::size_t size) {
  // Or a small object that comes to lie here would hold a huge page.
  AdviseWholeHugePages(data, size, MADV_NOHUGEPAGE);
  ::operator delete(data, kAlignment);
}

}  // namespace

std::shared_ptr<std::byte[]> AllocateSlab(std::size_t size) {
  return {Allocate(size), [size](std::byte* data) { Free(data, size); }};
}

BudgetedBytes& BudgetedBytes::operator=(BudgetedBytes&& other) noexcept {
  std::swap(reservation_, other.reservation_);
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

BudgetedBytes::~BudgetedBytes() { Free(data_, size_); }

void BudgetedBytes::Grow(std::size_t size) {
  // Both copies exist for a moment.
  reservation_.Grow(AllocatedBytes(size));
  std::byte* grown = Allocate(size);
  std::copy_n(data_, size_, grown);
  std::memset(grown + size_, 0, AllocatedBytes(size) - size_);
  Free(data_, size_);
  data_ = grown;
  size_ = size;
  reservation_.Resize(AllocatedBytes(size));
}

}  // namespace orrery
