#include "engine/scan/arrays/number_space.h"

#include <algorithm>

namespace orrery {

Column NumberSpace::Decode(std::span<const Code> codes, std::size_t /*key_column*/) const {
  Column numbers = Column::Uninitialized(kBigIntType, codes.size());
  std::int64_t* next = numbers.mutable_values<std::int64_t>().data();
  const std::uint64_t before_first = first_ - 1;
  Code least = 1;
  for (const Code code : codes) {
    *next++ = static_cast<std::int64_t>(before_first + std::max(code, 1U));
    least = std::min(least, code);
  }
  if (least == 0) {
    std::ranges::transform(codes, numbers.mutable_nulls().begin(),
                           [](Code code) { return code == 0; });
  }
  return numbers;
}

void NumberSpace::Find(std::span<const Column> keys, std::span<Code> codes) const {
  const std::uint64_t first = first_;
  const std::uint64_t count = size_ - 1;
  Code* next = codes.data();
  for (const std::uint64_t number : keys[0].values<std::uint64_t>()) {
    *next++ = number - first < count ? number - first + 1 : 0;
  }
  next = codes.data();
  for (const std::uint8_t is_null : keys[0].nulls()) {
    *next++ &= is_null - 1U;
  }
}

}  // namespace orrery
