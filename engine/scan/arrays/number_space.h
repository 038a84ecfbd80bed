#pragma once

#include <cstdint>

#include "storage/keys/key_space.h"

namespace orrery {

/// Gives the integers from `first` on the codes from 1 to `size - 1`.
class NumberSpace final : public KeySpace {
 public:
  NumberSpace(std::int64_t first, Code size) : first_(first), size_(size) {}

  [[nodiscard]] Code size() const override { return size_; }
  [[nodiscard]] Column Decode(std::span<const Code> codes, std::size_t key_column) const override;
  void Find(std::span<const Column> keys, std::span<Code> codes) const override;

 private:
  const std::uint64_t first_;
  const Code size_;
};

}  // namespace orrery
