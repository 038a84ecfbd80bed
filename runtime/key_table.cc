#include "runtime/key_table.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

#include "proto/types/error.h"

namespace orrery {
namespace {

constexpr int kFirstSlotBits = 8;
constexpr std::size_t kRowsBetweenChecks = 65'536;
constexpr std::size_t kPrefetchRows = 16;
/// Packing and inserting go by so many rows, which stay in the first cache.
constexpr std::size_t kStepRows = 512;
/// Up to here a table is kept a quarter full, as collisions cost more than its size.
constexpr std::size_t kMaxRoomySlots = 1 << 15;
constexpr std::size_t kMaxSlots = std::size_t{1} << 32;
constexpr std::size_t kCachedKeys = 4096;
constexpr std::size_t kCachedTextBytes = std::size_t{1} << 20;

std::size_t SlotsFor(std::size_t key_count) {
  const std::size_t least = std::bit_ceil(key_count * 2);
  return least < kMaxRoomySlots ? least * 2 : least;
}

}  // namespace

struct KeyTable::Pending {
  const std::uint64_t* words;
  std::span<const std::uint32_t> hashes;
  std::uint32_t* ids;
};

KeyTable::KeyTable(std::vector<Type> types, MemoryBudget& memory, std::string_view purpose)
    : packing_(std::move(types), KeyPacking::Nulls::kFlagged),
      width_(packing_.word_count()),
      is_loose_(packing_.is_loose()),
      purpose_(purpose),
      slots_(memory, purpose, std::size_t{1} << kFirstSlotBits),
      slot_shift_(32 - kFirstSlotBits),
      words_(memory, purpose),
      hashes_(memory, purpose),
      text_reservation_(memory, purpose) {}

PackedKeys KeyTable::Pack(const Batch& keys) const {
  PackedKeys packed{std::vector<std::uint64_t>(keys.row_count * width_), RowList(keys.row_count)};
  std::array<std::uint64_t, kStepRows> room;
  for (std::size_t first = 0; first < keys.row_count; first += kStepRows) {
    const std::span hashes = std::span(room).first(std::min(kStepRows, keys.row_count - first));
    packing_.Pack(keys.columns, first, packed.words.data() + first * width_, hashes);
    std::ranges::transform(hashes, packed.hashes.data() + first,
                           [](std::uint64_t hash) { return hash >> 32; });
  }
  return packed;
}

PackedKeys KeyTable::PackStored(std::span<const std::uint32_t> ids) const {
  PackedKeys packed{std::vector<std::uint64_t>(ids.size() * width_), RowList(ids.size())};
  VisitKeyWidth(width_, [&]<std::size_t kWidth>() {
    const std::size_t width = kWidth != 0 ? kWidth : width_;
    for (std::size_t row = 0; row < ids.size(); ++row) {
      std::copy_n(WordsOf(ids[row]), width, packed.words.data() + row * width);
      packed.hashes[row] = hashes_[ids[row]];
    }
  });
  return packed;
}

void KeyTable::UnpackTexts(std::size_t key_column, std::span<const std::uint32_t> ids,
                           Column& column) const {
  constexpr std::size_t kInlineBytes = PackedText::kMaxInlineBytes + 1;
  const std::size_t offset = packing_.first_word(key_column);
  std::size_t bytes = kInlineBytes;
  for (const std::uint32_t id : ids) {
    const std::uint64_t* packed = WordsOf(id) + offset;
    bytes += borrows_text_ && PackedText::IsLong(packed) ? 0 : PackedText::View(packed).size();
  }
  char* next = column.AllocateText(bytes);
  std::string_view* values = column.mutable_values<std::string_view>().data();
  for (const std::uint32_t id : ids) {
    const std::uint64_t* packed = WordsOf(id) + offset;
    const std::string_view text = PackedText::View(packed);
    if (!PackedText::IsLong(packed)) {
      std::memcpy(next, packed, kInlineBytes);
    } else if (borrows_text_) {
      *values++ = text;
      continue;
    } else {
      std::ranges::copy(text, next);
    }
    *values++ = {next, text.size()};
    next += text.size();
  }
  if (borrows_text_) {
    column.ShareTextOf(long_texts_);
  }
}

Batch KeyTable::Unpack(std::span<const std::uint32_t> ids) const {
  Batch keys{ids.size()};
  const std::size_t width = width_;
  std::uint64_t null_flags = 0;
  for (std::size_t index = 0; index < packing_.types().size(); ++index) {
    Column& column =
        keys.columns.emplace_back(Column::Uninitialized(packing_.types()[index], ids.size()));
    const std::uint64_t* words = words_.data() + packing_.first_word(index);
    VisitPhysical(column.type(), [&]<typename T>() {
      if constexpr (std::is_same_v<T, std::string_view>) {
        UnpackTexts(index, ids, column);
      } else {
        T* values = column.mutable_values<T>().data();
        for (const std::uint32_t id : ids) {
          std::memcpy(values++, words + id * width, sizeof(T));
        }
      }
    });
    if (index % 64 == 0) {
      null_flags = 0;
      for (const std::uint32_t id : ids) {
        null_flags |= WordsOf(id)[index / 64];
      }
    }
    if ((null_flags >> (index % 64) & 1) != 0) {
      std::ranges::transform(ids, column.mutable_nulls().begin(), [&](std::uint32_t id) {
        return KeyPacking::IsNull(WordsOf(id), index);
      });
    }
  }
  return keys;
}

template <std::size_t kWidth>
inline bool KeyTable::Holds(std::uint64_t entry, const std::uint64_t* key,
                            std::uint32_t hash) const {
  if (entry >> 32 != hash) {
    return false;
  }
  const std::size_t width = kWidth != 0 ? kWidth : width_;
  const std::uint64_t* stored = words_.data() + static_cast<std::uint32_t>(entry - 1) * width;
  std::uint64_t difference = 0;
  for (std::size_t word = 0; word < width; ++word) {
    difference |= key[word] ^ stored[word];
  }
  return difference == 0 || (kWidth == 0 && is_loose_ && packing_.Equal(key, stored));
}

template <std::size_t kWidth>
inline std::size_t KeyTable::Seek(const std::uint64_t* key, std::uint32_t hash) const {
  std::size_t slot = hash >> slot_shift_;
  while (slots_[slot] != 0 && !Holds<kWidth>(slots_[slot], key, hash)) {
    slot = (slot + 1) & (slots_.size() - 1);
  }
  return slot;
}

// First a row's slot, and some rows later the key that the slot points to.
inline void KeyTable::Prefetch(std::span<const std::uint32_t> hashes, std::size_t row) const {
  if (size_ > kCachedKeys && row + 2 * kPrefetchRows < hashes.size()) {
    __builtin_prefetch(&slots_[hashes[row + 2 * kPrefetchRows] >> slot_shift_]);
    const auto id_plus_one =
        static_cast<std::uint32_t>(slots_[hashes[row + kPrefetchRows] >> slot_shift_]);
    __builtin_prefetch(WordsOf(std::max(id_plus_one, 1U) - 1));
  }
}

inline void KeyTable::PrefetchText(const std::uint64_t* key, std::uint32_t hash) const {
  const std::uint64_t entry = slots_[hash >> slot_shift_];
  if (entry >> 32 != hash || entry == 0) {
    return;
  }
  for (const std::size_t offset : packing_.text_words()) {
    if (!PackedText::IsLong(key + offset)) {
      continue;
    }
    for (const std::uint64_t* words : {key, WordsOf(static_cast<std::uint32_t>(entry) - 1)}) {
      const std::string_view text = PackedText::View(words + offset);
      __builtin_prefetch(text.data());
      __builtin_prefetch(text.data() + text.size());
    }
  }
}

template <std::size_t kWidth>
void KeyTable::InsertByBranches(Pending pending, std::size_t count) {
  const std::size_t width = kWidth != 0 ? kWidth : width_;
  const bool has_cold_text =
      borrows_text_ ? !packing_.text_words().empty() : text_bytes() > kCachedTextBytes;
  for (std::size_t row = 0; row < count; ++row) {
    Prefetch(pending.hashes, row);
    const std::uint64_t* key = pending.words + row * width;
    if (const std::size_t later = row + kPrefetchRows / 2;
        kWidth == 0 && has_cold_text && later < pending.hashes.size()) {
      PrefetchText(pending.words + later * width, pending.hashes[later]);
    }
    const std::uint32_t hash = pending.hashes[row];
    std::uint64_t& entry = slots_[Seek<kWidth>(key, hash)];
    if (entry == 0) {
      std::uint64_t* stored = words_.data() + size_ * width;
      std::copy_n(key, width, stored);
      if (kWidth == 0 && !borrows_text_) {
        KeepText(stored);
      }
      hashes_[size_++] = hash;
      entry = std::uint64_t{hash} << 32 | size_;
    }
    pending.ids[row] = static_cast<std::uint32_t>(entry) - 1;
  }
}

// Every key is written where the next new one belongs, and only a new one moves that place on.
template <std::size_t kWidth>
void KeyTable::InsertByMasks(Pending pending, std::size_t count) {
  std::uint64_t* slots = slots_.data();
  std::uint64_t* words = words_.data();
  std::uint32_t* hashes = hashes_.data();
  const std::size_t last_slot = slots_.size() - 1;
  const int shift = slot_shift_;
  std::uint64_t size = size_;
  for (std::size_t row = 0; row < count; ++row) {
    __builtin_prefetch(
        slots +
        (pending.hashes[std::min(row + kPrefetchRows, pending.hashes.size() - 1)] >> shift));
    const std::uint64_t* key = pending.words + row * kWidth;
    const std::uint64_t hash = pending.hashes[row];
    std::copy_n(key, kWidth, words + size * kWidth);
    hashes[size] = hash;
    for (std::size_t slot = hash >> shift;; slot = (slot + 1) & last_slot) {
      const std::uint64_t found = slots[slot];
      // All ones or all zeros. A comparison would be compiled to a branch again.
      const auto is_new = static_cast<std::uint64_t>(
          (static_cast<std::int64_t>(static_cast<std::uint32_t>(found)) - 1) >> 63);
      const std::uint64_t entry = found | ((hash << 32 | (size + 1)) & is_new);
      const std::uint32_t id = static_cast<std::uint32_t>(entry) - 1;
      const std::uint64_t* stored = words + (id & ~is_new) * kWidth;
      std::uint64_t difference = 0;
      for (std::size_t word = 0; word < kWidth; ++word) {
        difference |= key[word] ^ stored[word];
      }
      if ((difference & ~is_new) == 0) [[likely]] {
        slots[slot] = entry;
        size -= is_new;
        pending.ids[row] = id;
        break;
      }
    }
  }
  size_ = size;
}

RowList KeyTable::Insert(const PackedKeys& keys) {
  constexpr std::size_t kMaxKeysByMasks = 1 << 17;
  RowList ids(keys.hashes.size());
  for (std::size_t first = 0; first < ids.size(); first += kStepRows) {
    const std::size_t count = std::min(kStepRows, ids.size() - first);
    const std::size_t known = size_;
    MakeRoom(known + count);
    const Pending pending{keys.words.data() + first * width_, std::span(keys.hashes).subspan(first),
                          ids.data() + first};
    VisitKeyWidth(is_loose_ ? 0 : width_, [&]<std::size_t kWidth>() {
      if (kWidth != 0 && is_mixed_ && known < kMaxKeysByMasks) {
        InsertByMasks<kWidth>(pending, count);
      } else {
        InsertByBranches<kWidth>(pending, count);
      }
    });
    is_mixed_ = (size_ - known) * 16 > count;
  }
  if (!borrows_text_) {
    text_reservation_.Resize(long_texts_.ByteSize());
  }
  return ids;
}

RowList KeyTable::Find(const PackedKeys& keys) const {
  RowList ids(keys.hashes.size());
  VisitKeyWidth(is_loose_ ? 0 : width_, [&]<std::size_t kWidth>() {
    for (std::size_t row = 0; row < ids.size(); ++row) {
      Prefetch(keys.hashes, row);
      const std::size_t slot = Seek<kWidth>(keys.words.data() + row * width_, keys.hashes[row]);
      ids[row] = static_cast<std::uint32_t>(slots_[slot]) - 1;  // An empty slot gives kAbsent.
    }
  });
  return ids;
}

inline std::uint32_t KeyTable::Claim(std::uint32_t id) {
  const std::uint32_t hash = hashes_[id];
  for (std::size_t slot = hash >> slot_shift_;; slot = (slot + 1) & (slots_.size() - 1)) {
    const std::atomic_ref shared(slots_[slot]);
    std::uint64_t entry = shared.load(std::memory_order_acquire);
    if (entry == 0 && shared.compare_exchange_strong(entry, std::uint64_t{hash} << 32 | (id + 1))) {
      return id;
    }
    if (Holds<0>(entry, words_.data() + id * width_, hash)) {
      return static_cast<std::uint32_t>(entry) - 1;
    }
  }
}

void KeyTable::Fill(const Batch& keys, std::span<std::uint32_t> ids, const TaskContext& context) {
  slots_.GrowTo(std::bit_ceil(keys.row_count * 2));
  slot_shift_ = 32 - std::countr_zero(slots_.size());
  words_.GrowTo(keys.row_count * width_);
  hashes_.GrowTo(keys.row_count);
  size_ = keys.row_count;
  ForEachStretch(keys.row_count, context, [&](std::size_t first, std::size_t end) {
    const PackedKeys packed = Pack(keys.Slice(first, end - first));
    std::ranges::copy(packed.words, words_.data() + first * width_);
    std::ranges::copy(packed.hashes, hashes_.data() + first);
    for (std::size_t row = first; row < end; ++row) {
      __builtin_prefetch(&slots_[hashes_[std::min(row + kPrefetchRows, end - 1)] >> slot_shift_]);
      ids[row] = Claim(row);
    }
  });
}

inline void KeyTable::KeepText(std::uint64_t* stored) {
  for (const std::size_t offset : packing_.text_words()) {
    if (PackedText::IsLong(stored + offset)) {
      stored[offset] = std::bit_cast<std::uint64_t>(
          long_texts_.StoreText(PackedText::View(stored + offset)).data());
    }
  }
}

void KeyTable::BorrowText(const Column& owner) {
  borrows_text_ = true;
  long_texts_.ShareTextOf(owner);
}

void KeyTable::Reserve(std::size_t count) {
  if (count > 0) {
    MakeRoom(count + count / 16 + kStepRows);
  }
}

void KeyTable::MakeRoom(std::size_t count) {
  if (count <= hashes_.size()) {
    return;
  }
  const std::size_t slot_count = SlotsFor(count);
  if (slot_count > kMaxSlots) {
    Fail(ErrorCode::kResourceExhausted, "{} may hold at most {} keys. Filter out more rows.",
         purpose_, kMaxSlots / 2);
  }
  if (slot_count > slots_.size()) {
    Rehash(slot_count);
  }
  words_.GrowTo(count * width_);
  hashes_.GrowTo(count);
}

void KeyTable::Rehash(std::size_t slot_count) {
  BudgetedArray<std::uint64_t> larger(text_reservation_.budget(), purpose_, slot_count);
  slot_shift_ = 32 - std::countr_zero(slot_count);
  for (const std::uint64_t entry : slots_.span()) {
    if (entry != 0) {
      std::size_t slot = entry >> 32 >> slot_shift_;
      while (larger[slot] != 0) {
        slot = (slot + 1) & (larger.size() - 1);
      }
      larger[slot] = entry;
    }
  }
  slots_ = std::move(larger);
}

Partitions Partitions::Of(std::span<const std::uint32_t> numbers, std::uint32_t mask,
                          std::size_t count, const TaskContext& context, std::string_view purpose) {
  Partitions partitions{{context.memory, purpose, count + 2},
                        {context.memory, purpose, numbers.size()}};
  const auto for_each_row = [&](const auto& visit) {
    for (std::uint32_t row = 0; row < numbers.size(); ++row) {
      if (row % kRowsBetweenChecks == 0) {
        context.cancellation.Check();
      }
      visit(row, std::size_t{numbers[row] & mask});
    }
  };
  // Counted two places on, so that placing the rows moves each start to where it belongs.
  std::uint32_t* starts = partitions.starts.data();
  for_each_row([&](std::uint32_t, std::size_t partition) { ++starts[partition + 2]; });
  for (std::size_t partition = 2; partition < count + 2; ++partition) {
    starts[partition] += starts[partition - 1];
  }
  for_each_row([&](std::uint32_t row, std::size_t partition) {
    partitions.rows[starts[partition + 1]++] = row;
  });
  return partitions;
}

}  // namespace orrery
