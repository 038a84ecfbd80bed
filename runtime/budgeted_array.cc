#include "runtime/budgeted_array.h"

#include <sys/mman.h>

#include <cstring>
#include <new>

namespace orrery {
namespace {

constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
constexpr std::align_val_t kAlignment{64};

// Large arrays are read at random, so they get huge pages, which the kernel also zeroes.
bool IsMapped(std::size_t size) { return size >= kHugePageBytes; }

std::size_t AllocatedBytes(std::size_t size) {
  const std::size_t padded = size + BudgetedBytes::kPaddingBytes;
  return IsMapped(size) ? (padded + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes : padded;
}

std::byte* AllocateZeroed(std::size_t size) {
  const std::size_t bytes = AllocatedBytes(size);
  if (!IsMapped(size)) {
    return static_cast<std::byte*>(std::memset(::operator new(bytes, kAlignment), 0, bytes));
  }
  void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) {
    throw std::bad_alloc();
  }
  madvise(mapped, bytes, MADV_HUGEPAGE);
  return static_cast<std::byte*>(mapped);
}

void Free(std::byte* data, std::size_t size) {
  if (IsMapped(size)) {
    munmap(data, AllocatedBytes(size));
  } else {
    ::operator delete(data, kAlignment);
  }
}

}  // namespace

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
  std::byte* grown = AllocateZeroed(size);
  std::copy_n(data_, size_, grown);
  Free(data_, size_);
  data_ = grown;
  size_ = size;
  reservation_.Resize(AllocatedBytes(size));
}

}  // namespace orrery
