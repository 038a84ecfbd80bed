#include "storage/keys/key_contents.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

#include "proto/types/error.h"
#include "runtime/mutex.h"

namespace orrery {
namespace {

constexpr std::size_t kFirstEntries = 16;
/// Keys are looked up in groups, so that their cache misses overlap.
constexpr std::size_t kGroupRows = 128;
constexpr std::size_t kPrefetchRows = 16;

/// A direct index may be about as large as a hash table, or sparser while it stays in the cache.
std::uint64_t MostPlacesFor(std::uint64_t key_count) {
  constexpr std::uint64_t kCachedPlaces = 65536;
  return std::min(32 * key_count, 4 * key_count + kCachedPlaces);
}

}  // namespace

/// Thread safety: safe.
struct KeyContents::LongTexts {
  explicit LongTexts(MemoryBudget& memory) : reservation_(memory, kKeysPurpose) {}

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  char* Allocate(std::size_t size) {
    const MutexLock lock(mutex_);
    if (size > free_.size()) {
      const std::size_t usual = std::clamp(reservation_.bytes(), kFirstChunkBytes, kLastChunkBytes);
      if (size > usual / 4) {
        return NewChunk(size);
      }
      free_ = {NewChunk(usual), usual};
    }
    return std::exchange(free_, free_.subspan(size)).data();
  }

 private:
  static constexpr std::size_t kFirstChunkBytes = 1024;
  static constexpr std::size_t kLastChunkBytes = std::size_t{1} << 20;

  char* NewChunk(std::size_t size) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    reservation_.Grow(size);
    bytes_ = reservation_.bytes();
    return chunks_.emplace_back(std::make_unique_for_overwrite<char[]>(size)).get();
  }

  Mutex mutex_;
  MemoryReservation reservation_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<char[]>> chunks_ ABSL_GUARDED_BY(mutex_);
  std::span<char> free_ ABSL_GUARDED_BY(mutex_);
  std::atomic<std::size_t> bytes_ = 0;
};

/// The packed keys past the range, by code.
struct KeyContents::Entries {
  BudgetedArray<std::uint64_t> words;
  std::shared_ptr<LongTexts> long_texts;
};

/// Searches the hash index. It holds copies, which stay in registers across atomic loads. A
/// `kWidth` of 0 stands for keys of any number of words.
template <std::size_t kWidth>
struct KeyContents::Prober {
  const KeyPacking& packing;
  std::uint64_t* slots;
  std::size_t last_slot;
  int shift;
  const std::uint64_t* entries;
  Code first_code;
  Code limit;

  Prober(const KeyContents& contents, Code limit)
      : packing(*contents.packing_),
        slots(contents.hashed_->slots.data()),
        last_slot(contents.hashed_->slots.size() - 1),
        shift(contents.hashed_->shift),
        entries(contents.entries_->words.data()),
        first_code(contents.range_.count + 1),
        limit(limit) {}

  [[nodiscard]] std::size_t width() const { return kWidth != 0 ? kWidth : packing.word_count(); }

  [[nodiscard]] const std::uint64_t* EntryOf(Code code) const {
    return entries + (code - first_code) * width();
  }

  /// The first code from `position` on whose hash matches, or 0. Leaves `position` at it.
  [[nodiscard]] Code NextCandidate(std::uint64_t hash, std::size_t& position) const {
    for (;; ++position) {
      const std::uint64_t slot =
          std::atomic_ref(slots[position & last_slot]).load(std::memory_order_relaxed);
      const auto code = static_cast<Code>(slot);
      if ((((slot ^ hash) & HashIndex::kHashBits) == 0 && code < limit) || code == 0) {
        return code;
      }
    }
  }

  [[nodiscard]] bool Equal(const std::uint64_t* key, const std::uint64_t* entry) const {
    if constexpr (kWidth != 0) {
      if (((key[0] ^ entry[0]) | (key[kWidth - 1] ^ entry[kWidth - 1])) == 0) {
        return true;
      }
    }
    return packing.Equal(key, entry);
  }

  [[nodiscard]] Code Find(const std::uint64_t* key, std::uint64_t hash) const {
    for (std::size_t position = hash >> shift;; ++position) {
      const Code code = NextCandidate(hash, position);
      if (code == 0 || Equal(key, EntryOf(code))) {
        return code;
      }
    }
  }

  /// Fetches the slots, then the entries that they name, and then the long texts that those name.
  void Prefetch(std::span<const std::uint64_t> hashes, bool has_long_texts) const {
    for (const std::uint64_t hash : hashes) {
      __builtin_prefetch(&slots[hash >> shift]);
    }
    std::array<const std::uint64_t*, kGroupRows> found{};
    std::size_t count = 0;
    for (const std::uint64_t hash : hashes) {
      std::size_t position = hash >> shift;
      if (const Code code = NextCandidate(hash, position); code != 0) {
        found[count] = EntryOf(code);
        __builtin_prefetch(found[count++]);
      }
    }
    for (std::size_t index = 0; has_long_texts && index < count; ++index) {
      __builtin_prefetch(PackedText::View(found[index] + packing.text_words().front()).data());
    }
  }
};

KeyContents::KeyContents(const KeyPacking& packing, MemoryBudget& memory)
    : packing_(&packing),
      memory_(&memory),
      has_integer_keys_(packing.word_count() == 1 &&
                        packing.types()[0].physical() == Physical::kInt64) {}

KeyContents KeyContents::FirstEven(Code count) const {
  KeyContents first(*packing_, *memory_);
  first.range_ = {range_.steps, count};
  first.size_ = count + 1;
  return first;
}

std::size_t KeyContents::memory_bytes() const {
  return (entries_ ? entries_->words.span().size_bytes() + entries_->long_texts->bytes() : 0) +
         (direct_ ? direct_->codes.span().size_bytes() : 0) +
         (hashed_ ? hashed_->slots.span().size_bytes() : 0);
}

std::uint64_t* KeyContents::EntryOf(Code code) const {
  return entries_->words.data() + (code - 1 - range_.count) * packing_->word_count();
}

Column KeyContents::Decode(std::span<const Code> codes, std::size_t key_column) const {
  Code highest = 0;
  Code lowest = 1;
  for (const Code code : codes) {
    highest = std::max(highest, code);
    lowest = std::min(lowest, code);
  }
  Require(highest < size_, "every code is in its key space");

  Column column = Column::Uninitialized(packing_->types()[key_column], codes.size());
  const std::size_t width = packing_->word_count();
  const std::uint64_t* words =
      entries_ ? entries_->words.data() + packing_->first_word(key_column) : nullptr;
  VisitPhysical(column.type(), [&]<typename T>() {
    T* value = column.mutable_values<T>().data();
    const KeyRange range = range_;
    for (const Code code : codes) {
      if (code <= range.count) {
        if constexpr (std::is_same_v<T, std::int64_t>) {
          *value = code == 0 ? 0 : static_cast<T>(range.steps.KeyAt(code - 1));
        } else {
          *value = T{};
        }
      } else if constexpr (std::is_same_v<T, std::string_view>) {
        *value = PackedText::View(words + (code - 1 - range.count) * width);
      } else {
        std::memcpy(value, words + (code - 1 - range.count) * width, sizeof(T));
      }
      ++value;
    }
  });
  if (column.type().physical() == Physical::kText && entries_) {
    column.KeepAlive(entries_);
  }
  if (lowest == 0) {
    std::ranges::transform(codes, column.mutable_nulls().begin(),
                           [](Code code) { return code == 0; });
  }
  return column;
}

void KeyContents::FindIntegers(const Column& keys, Code limit, std::span<Code> codes) const {
  const KeyRange range{range_.steps, std::min(range_.count, limit - 1)};
  const auto values = keys.values<std::int64_t>();
  if (!direct_) {
    std::ranges::transform(values, codes.begin(),
                           [range](std::int64_t key) { return range.Find(key); });
    return;
  }
  const auto find = [range, limit, steps = direct_->steps,
                     places = direct_->codes.span()](std::int64_t key) {
    const std::uint64_t place = steps.PlaceOf(key);
    const Code code =
        place < places.size() ? std::atomic_ref(places[place]).load(std::memory_order_relaxed) : 0;
    return code - 1 < limit - 1 ? code : range.Find(key);
  };
  std::ranges::transform(values, codes.begin(), find);
}

template <std::size_t kWidth>
void KeyContents::FindHashed(std::span<const Column> keys, Code limit,
                             std::span<Code> codes) const {
  const Prober<kWidth> prober(*this, limit);
  const bool has_long_texts = entries_->long_texts->bytes() > 0;
  std::vector<std::uint64_t> words(kGroupRows * prober.width());
  std::array<std::uint64_t, kGroupRows> hash_buffer{};
  for (std::size_t first = 0; first < codes.size(); first += kGroupRows) {
    const std::span hashes(hash_buffer.data(), std::min(kGroupRows, codes.size() - first));
    packing_->Pack(keys, first, words.data(), hashes);
    if (prober.last_slot >= HashIndex::kCachedSlots) {
      prober.Prefetch(hashes, has_long_texts);
    }
    const std::uint64_t* key = words.data();
    for (std::size_t row = 0; row < hashes.size(); ++row, key += prober.width()) {
      if (codes[first + row] == 0) {
        codes[first + row] = prober.Find(key, hashes[row]);
      }
    }
  }
}

void KeyContents::Find(std::span<const Column> keys, Code limit, std::span<Code> codes) const {
  if (has_integer_keys_) {
    FindIntegers(keys[0], limit, codes);
  } else {
    std::ranges::fill(codes, 0);
  }
  if (hashed_ && limit > range_.count + 1) {
    if (packing_->word_count() == 1) {
      FindHashed<1>(keys, limit, codes);
    } else if (packing_->word_count() == 2) {
      FindHashed<2>(keys, limit, codes);
    } else {
      FindHashed<0>(keys, limit, codes);
    }
  }
  for (const Column& part : keys) {
    const auto nulls = part.nulls();
    for (std::size_t row = 0; row < nulls.size(); ++row) {
      codes[row] = nulls[row] != 0 ? 0 : codes[row];
    }
  }
}

void KeyContents::Intern(std::span<const Column> keys, std::span<Code> codes) {
  const std::size_t width = packing_->word_count();
  std::vector<std::uint64_t> words(codes.size() * width);
  std::vector<std::uint64_t> hashes(codes.size());
  packing_->Pack(keys, 0, words.data(), hashes);
  for (std::size_t row = 0; row < codes.size(); ++row) {
    const std::uint64_t* key = &words[row * width];
    Code code = range_.Find(*key);
    if (code == 0 && direct_) {
      const std::uint64_t place = direct_->steps.PlaceOf(*key);
      code = place < direct_->codes.size() ? direct_->codes[place] : 0;
    } else if (code == 0 && hashed_) {
      const std::uint64_t ahead = hashes[std::min(row + kPrefetchRows, hashes.size() - 1)];
      __builtin_prefetch(&hashed_->slots[hashed_->Home(ahead)]);
      code = Prober<0>(*this, size_).Find(key, hashes[row]);
    }
    codes[row] = code != 0 ? code : Add(key, hashes[row]);
  }
}

Code KeyContents::Add(const std::uint64_t* key, std::uint64_t hash) {
  if (size_ == kMaxCodes) {
    Fail(ErrorCode::kResourceExhausted, "There are more than {} distinct keys.", kMaxCodes - 1);
  }
  if (has_integer_keys_ && !entries_ && range_.TryExtend(*key)) {
    return size_++;
  }
  const std::size_t width = packing_->word_count();
  if (!entries_ || entry_count() * width == entries_->words.size()) {
    GrowEntries(entry_count() + 1);
  }
  const bool has_room =
      direct_ ? direct_->steps.PlaceOf(*key) < direct_->codes.size()
              : hashed_ && entry_count() < HashIndex::CapacityOf(hashed_->slots.size());
  if (!has_room) {
    Reindex(key);
  }
  std::uint64_t* entry = EntryOf(size_);
  for (std::size_t word = 0; word < width; ++word) {
    entry[word] = key[word];
  }
  KeepLongTexts(size_, 1);
  if (direct_) {
    direct_->Insert(*key, size_);
  } else {
    hashed_->Insert(hash, size_);
  }
  return size_++;
}

void KeyContents::GrowEntries(std::size_t count) {
  std::size_t capacity = kFirstEntries;
  while (capacity < count) {
    capacity += capacity / 2;
  }
  auto entries = std::make_shared<Entries>(
      Entries{{*memory_, kKeysPurpose, capacity * packing_->word_count()},
              entries_ ? entries_->long_texts : std::make_shared<LongTexts>(*memory_)});
  if (entries_) {
    std::ranges::copy(entries_->words.span(), entries->words.data());
  }
  entries_ = std::move(entries);
}

inline void KeyContents::KeepLongTexts(Code first, std::size_t count) {
  const std::size_t width = packing_->word_count();
  for (const std::size_t word : packing_->text_words()) {
    std::uint64_t* texts = EntryOf(first) + word;
    std::size_t bytes = 0;
    for (std::size_t row = 0; row < count; ++row) {
      const std::uint64_t* text = texts + row * width;
      bytes += PackedText::IsLong(text) ? PackedText::View(text).size() : 0;
    }
    char* copy = bytes > 0 ? entries_->long_texts->Allocate(bytes) : nullptr;
    for (std::size_t row = 0; copy != nullptr && row < count; ++row) {
      if (std::uint64_t* text = texts + row * width; PackedText::IsLong(text)) {
        const std::size_t size = PackedText::View(text).copy(copy, bytes);
        PackedText::Pack({copy, size}, text);
        copy += size;
      }
    }
  }
}

void KeyContents::Reindex(const std::uint64_t* key) {
  std::shared_ptr<DirectIndex> direct = has_integer_keys_ ? IndexDirectly(*key) : nullptr;
  hashed_ = direct ? nullptr : IndexByHash();
  direct_ = std::move(direct);
}

std::shared_ptr<DirectIndex> KeyContents::IndexDirectly(std::uint64_t key) const {
  const auto others = entries_->words.span().first(entry_count());
  auto least = static_cast<std::int64_t>(key);
  std::int64_t greatest = least;
  for (const std::uint64_t other : others) {
    least = std::min(least, static_cast<std::int64_t>(other));
    greatest = std::max(greatest, static_cast<std::int64_t>(other));
  }
  std::uint64_t step = key - least;
  for (std::size_t index = 0; index < others.size() && step != 1; ++index) {
    const std::uint64_t distance = others[index] - least;
    step = step != 0 && distance % step == 0 ? step : std::gcd(step, distance);
  }
  step = std::max<std::uint64_t>(step, 1);
  const std::uint64_t span = (static_cast<std::uint64_t>(greatest) - least) / step;
  if (step >= EvenSteps::kStepLimit ||
      span >= std::min<std::uint64_t>(MostPlacesFor(others.size() + 1), kMaxCodes)) {
    return nullptr;
  }
  // With room on both sides, keys that ascend or descend seldom call for another index.
  const std::uint64_t slack = span / 4 + 2;
  auto index = std::make_shared<DirectIndex>(
      DirectIndex{{least - slack * step, step}, {*memory_, kKeysPurpose, span + 1 + 2 * slack}});
  Code code = range_.count;
  for (const std::uint64_t other : others) {
    index->Insert(other, ++code);
  }
  return index;
}

std::shared_ptr<HashIndex> KeyContents::IndexByHash() const {
  auto index = std::make_shared<HashIndex>(*memory_, entry_count() + 1);
  if (hashed_) {
    for (std::size_t position = 0; position < hashed_->slots.size(); ++position) {
      if (const std::uint64_t slot = hashed_->At(position); slot != 0) {
        index->Insert(slot, static_cast<Code>(slot));
      }
    }
    return index;
  }
  // Without a hash index, only integers can have entries.
  const Column keys = Column::Borrow(packing_->types()[0], entry_count(), entries_->words.data(),
                                     nullptr, entries_);
  std::array<std::uint64_t, kGroupRows> words{};
  std::array<std::uint64_t, kGroupRows> hashes{};
  for (std::size_t first = 0; first < keys.size(); first += kGroupRows) {
    const std::size_t count = std::min(kGroupRows, keys.size() - first);
    packing_->Pack({&keys, 1}, first, words.data(), {hashes.data(), count});
    for (std::size_t row = 0; row < count; ++row) {
      index->Insert(hashes[row], range_.count + 1 + first + row);
    }
  }
  return index;
}

void KeyContents::PresizeEntries(Code size) {
  GrowEntries(size - 1);
  size_ = size;
}

void KeyContents::PresizeIndex(Code size) {
  hashed_ = std::make_shared<HashIndex>(*memory_, size - 1);
}

bool KeyContents::Place(Code first, std::span<const Column> keys) {
  std::vector<std::uint64_t> hashes(keys.front().size());
  packing_->Pack(keys, 0, EntryOf(first), hashes);
  KeepLongTexts(first, hashes.size());
  const Prober<0> prober(*this, size_);
  for (std::size_t row = 0; row < hashes.size(); ++row) {
    const std::uint64_t ahead = hashes[std::min(row + 2 * kPrefetchRows, hashes.size() - 1)];
    __builtin_prefetch(&prober.slots[ahead >> prober.shift], 1);
    // A search that starts near the end of a cache line often goes on in the next.
    __builtin_prefetch(&prober.slots[((ahead >> prober.shift) + 2) & prober.last_slot], 1);
    const Code code = first + row;
    const std::uint64_t own = (hashes[row] & HashIndex::kHashBits) | code;
    for (std::size_t position = own >> prober.shift;; ++position) {
      const std::atomic_ref slot(prober.slots[position & prober.last_slot]);
      std::uint64_t held = slot.load(std::memory_order_acquire);
      if (held == 0 && slot.compare_exchange_strong(held, own, std::memory_order_acq_rel)) {
        break;
      }
      if (((held ^ own) & HashIndex::kHashBits) == 0 &&
          prober.Equal(EntryOf(code), EntryOf(static_cast<Code>(held)))) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace orrery
