#include "engine/execution/key_kernels.h"

#include <algorithm>
#include <array>
#include <bit>

#define HWY_DISABLED_TARGETS HWY_SSSE3
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/execution/key_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace orrery::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void SetKeyDigitsKernel(const std::int64_t* values, KeyDigit digit,
                        std::span<std::uint64_t> numbers) {
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    const std::uint64_t offset = static_cast<std::uint64_t>(values[row]) - digit.min;
    numbers[row] = offset < digit.radix ? offset : digit.outside;
  }
}

void AppendKeyDigitsKernel(const std::int64_t* values, KeyDigit digit,
                           std::span<std::uint64_t> numbers) {
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    const std::uint64_t offset = static_cast<std::uint64_t>(values[row]) - digit.min;
    // Without a branch, which would be taken at random.
    const std::uint64_t lost = -static_cast<std::uint64_t>(offset >= digit.radix) |
                               -static_cast<std::uint64_t>(numbers[row] == digit.outside);
    numbers[row] = ((numbers[row] * digit.radix + offset) & ~lost) | (digit.outside & lost);
  }
}

void ScrambleAllKernel(std::span<std::uint64_t> words) {
  for (std::uint64_t& word : words) {
    word = Scramble(word);
  }
}

void ReplaceFlaggedKernel(const std::uint8_t* HWY_RESTRICT flags, std::uint64_t replacement,
                          std::span<std::uint64_t> words) {
  for (std::size_t row = 0; row < words.size(); ++row) {
    words[row] ^= (words[row] ^ replacement) & -std::uint64_t{flags[row]};
  }
}

void KeepWordsInSetKernel(std::span<const std::uint64_t> words, const std::uint64_t* set, int shift,
                          std::uint64_t* mask) {
  constexpr std::size_t kWordsAtOnce = 512;
  const hn::CappedTag<std::uint64_t, 8> tag;
  alignas(64) std::array<std::uint64_t, kWordsAtOnce> lacking;
  for (std::size_t first = 0; first < words.size(); first += kWordsAtOnce) {
    const std::size_t size = std::min(kWordsAtOnce, words.size() - first);
    const std::uint64_t* part = words.data() + first;
    // A loop of nothing but loads keeps many cache misses under way.
#pragma clang loop vectorize(disable) unroll_count(8)
    for (std::size_t row = 0; row < size; ++row) {
      lacking[row] = set[part[row] >> shift];
    }
    for (std::size_t row = 0; shift == kBitmapShift && row < size; ++row) {
      lacking[row] = ~lacking[row] & BitsOfWord(part[row], kBitmapShift);
    }
    for (std::size_t row = 0; shift != kBitmapShift && row < size; ++row) {
      lacking[row] = ~lacking[row] & BitsOfWord(part[row], 0);
    }
    std::fill_n(lacking.begin() + size, -size % 64, 1);
    for (std::size_t row = 0; row < size; row += 64) {
      std::uint64_t passing = 0;
      for (std::size_t lane = 0; lane < 64; lane += hn::MaxLanes(tag)) {
        std::uint64_t bits = 0;
        hn::StoreMaskBits(tag, hn::Eq(hn::Load(tag, lacking.data() + row + lane), hn::Zero(tag)),
                          reinterpret_cast<std::uint8_t*>(&bits));
        passing |= bits << lane;
      }
      mask[(first + row) / 64] &= passing;
    }
  }
}

std::size_t RankBitsKernel(std::span<const std::uint64_t> bitmap, std::uint32_t* ranks) {
  std::size_t count = 0;
  for (std::size_t place = 0; place < bitmap.size(); ++place) {
    if (ranks != nullptr) {
      ranks[place] = count;
    }
    count += std::popcount(bitmap[place]);
  }
  return count;
}

void RankWordsKernel(const std::uint64_t* bitmap, const std::uint32_t* ranks,
                     std::span<const std::uint32_t> rows, std::uint64_t* words) {
  for (const std::uint32_t row : rows) {
    const std::uint64_t word = words[row];
    words[row] =
        ranks[word / 64] + std::popcount(bitmap[word / 64] & (BitsOfWord(word, kBitmapShift) - 1));
  }
}

}  // namespace orrery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace orrery {

HWY_EXPORT(SetKeyDigitsKernel);
HWY_EXPORT(AppendKeyDigitsKernel);
HWY_EXPORT(ScrambleAllKernel);
HWY_EXPORT(ReplaceFlaggedKernel);
HWY_EXPORT(KeepWordsInSetKernel);
HWY_EXPORT(RankBitsKernel);
HWY_EXPORT(RankWordsKernel);

void SetKeyDigits(const std::int64_t* values, KeyDigit digit, std::span<std::uint64_t> numbers) {
  HWY_DYNAMIC_DISPATCH(SetKeyDigitsKernel)(values, digit, numbers);
}

void AppendKeyDigits(const std::int64_t* values, KeyDigit digit, std::span<std::uint64_t> numbers) {
  HWY_DYNAMIC_DISPATCH(AppendKeyDigitsKernel)(values, digit, numbers);
}

void ScrambleAll(std::span<std::uint64_t> words) { HWY_DYNAMIC_DISPATCH(ScrambleAllKernel)(words); }

void ReplaceFlagged(const std::uint8_t* flags, std::uint64_t replacement,
                    std::span<std::uint64_t> words) {
  HWY_DYNAMIC_DISPATCH(ReplaceFlaggedKernel)(flags, replacement, words);
}

void KeepWordsInSet(std::span<const std::uint64_t> words, const std::uint64_t* set, int shift,
                    std::uint64_t* mask) {
  HWY_DYNAMIC_DISPATCH(KeepWordsInSetKernel)(words, set, shift, mask);
}

std::size_t RankBits(std::span<const std::uint64_t> bitmap, std::uint32_t* ranks) {
  return HWY_DYNAMIC_DISPATCH(RankBitsKernel)(bitmap, ranks);
}

void RankWords(const std::uint64_t* bitmap, const std::uint32_t* ranks,
               std::span<const std::uint32_t> rows, std::uint64_t* words) {
  HWY_DYNAMIC_DISPATCH(RankWordsKernel)(bitmap, ranks, rows, words);
}

}  // namespace orrery
#endif
