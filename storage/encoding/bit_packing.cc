#include "storage/encoding/bit_packing.h"

#include <algorithm>
#include <cstring>

#define HWY_DISABLED_TARGETS HWY_SSSE3
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "storage/encoding/bit_packing.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace orrery::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<std::uint32_t, 16>;
using Vector = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr std::size_t kLanes = hn::MaxLanes(kTag);
constexpr std::size_t kPrefetchWords = 512;

/// The 32 numbers that lie at one depth in the lanes.
class Slot {
 public:
  HWY_INLINE Slot(const std::uint32_t* words, unsigned width, std::size_t slot)
      : low_(words + slot * width / 32 * kPackLanes),
        high_(words + (slot * width + width - 1) / 32 * kPackLanes),
        shift_(static_cast<int>(slot * width % 32)) {
    // The processor's own prefetching stops at the end of each page.
    __builtin_prefetch(low_ + kPrefetchWords);
    __builtin_prefetch(low_ + kPrefetchWords + kPackLanes / 2);
  }

  [[nodiscard]] HWY_INLINE Vector Load(std::size_t lane, Vector width_mask) const {
    // Where a number lies in one word, what the second load adds is masked off again.
    const Vector low = hn::ShiftRightSame(hn::LoadU(kTag, low_ + lane), shift_);
    const Vector high = hn::ShiftLeftSame(hn::LoadU(kTag, high_ + lane), -shift_ & 31);
    return hn::And(hn::Or(low, high), width_mask);
  }

 private:
  const std::uint32_t* low_;
  const std::uint32_t* high_;
  int shift_;
};

HWY_INLINE Vector WidthMask(unsigned width) { return hn::Set(kTag, ~0U >> (32 - width)); }

HWY_INLINE std::uint32_t BitsAbove(Vector numbers, Vector limit) {
  std::uint64_t bits = 0;
  hn::StoreMaskBits(kTag, hn::Gt(numbers, limit), reinterpret_cast<std::uint8_t*>(&bits));
  return bits;
}

HWY_INLINE void ClearBits(std::uint64_t* mask, std::size_t slot, std::uint32_t bits) {
  char* place = reinterpret_cast<char*>(mask) + slot * sizeof(bits);
  std::uint32_t half = 0;
  std::memcpy(&half, place, sizeof(half));
  half &= ~bits;
  std::memcpy(place, &half, sizeof(half));
}

void PackKernel(const std::uint32_t* numbers, std::size_t count, unsigned width,
                std::uint32_t* words) {
  for (std::size_t slot = 0; slot * kPackLanes < count; ++slot) {
    std::uint32_t* row = words + slot * width / 32 * kPackLanes;
    const int shift = static_cast<int>(slot * width % 32);
    for (std::size_t lane = 0; lane < kPackLanes; lane += kLanes) {
      const Vector next = hn::LoadU(kTag, numbers + slot * kPackLanes + lane);
      hn::StoreU(hn::Or(hn::LoadU(kTag, row + lane), hn::ShiftLeftSame(next, shift)), kTag,
                 row + lane);
      if (shift + width > 32) {
        hn::StoreU(hn::ShiftRightSame(next, 32 - shift), kTag, row + kPackLanes + lane);
      }
    }
  }
}

void UnpackKernel(const std::uint32_t* words, unsigned width, std::size_t count,
                  std::uint32_t scale, std::uint32_t shift, std::uint32_t* out) {
  const Vector width_mask = WidthMask(width);
  const Vector scales = hn::Set(kTag, scale);
  const Vector shifts = hn::Set(kTag, shift);
  for (std::size_t index = 0; index * kPackLanes < count; ++index) {
    const Slot slot(words, width, index);
    for (std::size_t lane = 0; lane < kPackLanes; lane += kLanes) {
      hn::StoreU(hn::Add(hn::Mul(slot.Load(lane, width_mask), scales), shifts), kTag,
                 out + index * kPackLanes + lane);
    }
  }
}

void KeepPackedBetweenKernel(const std::uint32_t* words, unsigned width, std::size_t count,
                             std::uint32_t low, std::uint32_t high, std::uint64_t* mask) {
  const Vector width_mask = WidthMask(width);
  const Vector lows = hn::Set(kTag, low);
  const Vector spans = hn::Set(kTag, high - low);
  for (std::size_t index = 0; index * kPackLanes < count; ++index) {
    const Slot slot(words, width, index);
    std::uint32_t outside = 0;
    for (std::size_t lane = 0; lane < kPackLanes; lane += kLanes) {
      outside |= BitsAbove(hn::Sub(slot.Load(lane, width_mask), lows), spans) << lane;
    }
    ClearBits(mask, index, outside);
  }
}

void KeepBetweenKernel(const std::uint32_t* numbers, std::size_t count, std::uint32_t low,
                       std::uint32_t high, std::uint64_t* mask) {
  const Vector lows = hn::Set(kTag, low);
  const Vector spans = hn::Set(kTag, high - low);
  std::size_t row = 0;
  for (; row + kPackLanes <= count; row += kPackLanes) {
    std::uint32_t outside = 0;
    for (std::size_t lane = 0; lane < kPackLanes; lane += kLanes) {
      outside |= BitsAbove(hn::Sub(hn::LoadU(kTag, numbers + row + lane), lows), spans) << lane;
    }
    ClearBits(mask, row / kPackLanes, outside);
  }
  for (; row < count; ++row) {
    mask[row / 64] &= ~(std::uint64_t{numbers[row] - low > high - low} << (row % 64));
  }
}

void WidenKernel(const std::uint32_t* HWY_RESTRICT offsets, std::size_t count, std::int64_t base,
                 std::uint64_t step, std::int64_t* HWY_RESTRICT values) {
  for (std::size_t row = 0; row < count; ++row) {
    values[row] = static_cast<std::int64_t>(base + step * offsets[row]);
  }
}

}  // namespace orrery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace orrery {

HWY_EXPORT(PackKernel);
HWY_EXPORT(UnpackKernel);
HWY_EXPORT(KeepPackedBetweenKernel);
HWY_EXPORT(KeepBetweenKernel);
HWY_EXPORT(WidenKernel);

void Pack(const std::uint32_t* numbers, std::size_t count, unsigned width, std::uint32_t* words) {
  if (width > 0) {
    HWY_DYNAMIC_DISPATCH(PackKernel)(numbers, count, width, words);
  }
}

void Unpack(const std::uint32_t* words, unsigned width, std::size_t count, std::uint32_t scale,
            std::uint32_t shift, std::uint32_t* out) {
  if (width > 0) {
    HWY_DYNAMIC_DISPATCH(UnpackKernel)(words, width, count, scale, shift, out);
  } else {
    std::fill_n(out, count, shift);
  }
}

void KeepPackedBetween(const std::uint32_t* words, unsigned width, std::size_t count,
                       std::uint32_t low, std::uint32_t high, std::uint64_t* mask) {
  if (width > 0) {
    HWY_DYNAMIC_DISPATCH(KeepPackedBetweenKernel)(words, width, count, low, high, mask);
  } else if (low > 0) {
    std::fill_n(mask, MaskWords(count), 0);
  }
}

void KeepBetween(const std::uint32_t* numbers, std::size_t count, std::uint32_t low,
                 std::uint32_t high, std::uint64_t* mask) {
  HWY_DYNAMIC_DISPATCH(KeepBetweenKernel)(numbers, count, low, high, mask);
}

void Pick(const std::uint32_t* numbers, std::uint32_t first_row, const std::uint32_t* rows,
          std::size_t count, std::uint32_t* out) {
#pragma clang loop unroll_count(8)
  for (std::size_t index = 0; index < count; ++index) {
    out[index] = numbers[std::size_t{rows[index]} - first_row];
  }
}

void Widen(const std::uint32_t* offsets, std::size_t count, std::int64_t base, std::uint64_t step,
           std::int64_t* values) {
  HWY_DYNAMIC_DISPATCH(WidenKernel)(offsets, count, base, step, values);
}

}  // namespace orrery
#endif
