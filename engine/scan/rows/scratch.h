#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "storage/encoding/block_encoder.h"

namespace orrery::scan {

void* TakeScratch();
void ReturnScratch(void* memory);

/// Uninitialised room for a value for each row of a block, and for a kernel's overrun. Each thread
/// reuses the room that it freed last, which is still in its cache.
template <typename T>
class Scratch {
  static_assert(sizeof(T) <= 8);

 public:
  Scratch() = default;
  Scratch(Scratch&& other) noexcept : data_(std::exchange(other.data_, nullptr)) {}
  ~Scratch() {
    if (data_ != nullptr) {
      ReturnScratch(data_);
    }
  }

  /// Whether `data()` has been asked for.
  [[nodiscard]] bool in_use() const { return data_ != nullptr; }
  [[nodiscard]] T* data() const {
    return data_ != nullptr ? data_ : data_ = static_cast<T*>(TakeScratch());
  }
  [[nodiscard]] std::span<T> first(std::size_t count) const { return {data(), count}; }

 private:
  mutable T* data_ = nullptr;
};

}  // namespace orrery::scan
