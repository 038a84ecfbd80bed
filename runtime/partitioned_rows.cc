#include "runtime/partitioned_rows.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

namespace orrery {
namespace {

constexpr std::size_t kChunkBytes = 4096;
constexpr std::size_t kFirstSlabBytes = std::size_t{1} << 20;
constexpr std::size_t kMaxSlabBytes = std::size_t{32} << 20;
/// So many records are still in the cache when their last column is written or read.
constexpr std::size_t kPlacedRows = 256;
constexpr std::size_t kReadRows = 1024;
constexpr std::size_t kLineBytes = 64;

template <typename Visitor>
void ForEachRecord(std::span<const std::span<const std::uint64_t>> chunks, std::size_t record_words,
                   Visitor visit) {
  for (const std::span<const std::uint64_t> chunk : chunks) {
    const std::uint64_t* end = chunk.data() + chunk.size();
    for (const std::uint64_t* record = chunk.data(); record != end; record += record_words) {
      visit(record);
    }
  }
}

}  // namespace

PartitionedRows::PartitionedRows(KeyPacking packing, std::vector<Type> value_types,
                                 MemoryBudget& memory, std::string_view purpose)
    : packing_(std::move(packing)),
      value_types_(std::move(value_types)),
      record_words_(packing_.word_count()),
      reservation_(memory, purpose) {
  for (const Type type : value_types_) {
    value_words_.push_back(record_words_);
    record_words_ += VisitPhysical(type, []<typename T>() { return sizeof(T); }) / 8;
  }
  // A little off a power of two, or the partitions' next lines would compete for few cache sets.
  chunk_words_ = ((kChunkBytes + kLineBytes) / 8 / record_words_ + 1) * record_words_;
}

std::byte* PartitionedRows::Take(Slabs& slabs, std::size_t bytes) {
  if (slabs.free.size() < bytes) {
    const std::size_t size =
        std::max(bytes, std::clamp(slabs.bytes / 4, kFirstSlabBytes, kMaxSlabBytes));
    reservation_.Grow(size);
    slabs.free = {slabs.all.emplace_back(AllocateSlab(size)).get(), size};
    slabs.bytes += size;
  }
  return std::exchange(slabs.free, slabs.free.subspan(bytes)).data();
}

void PartitionedRows::StartChunk(std::size_t partition) {
  auto* chunk =
      reinterpret_cast<std::uint64_t*>(Take(record_slabs_, chunk_words_ * sizeof(std::uint64_t)));
  chunks_[partition].push_back(chunk);
  rooms_[partition] = {chunk, chunk + chunk_words_};
}

void PartitionedRows::CopyTexts(std::span<std::string_view> texts) {
  std::size_t bytes = 0;
  for (const std::string_view text : texts) {
    bytes += text.size();
  }
  if (bytes == 0) {
    std::ranges::fill(texts, std::string_view());
    return;
  }
  const std::size_t slab_count = text_slabs_.all.size();
  char* next = reinterpret_cast<char*>(Take(text_slabs_, bytes));
  if (text_slabs_.all.size() > slab_count) {
    texts_.KeepAlive(text_slabs_.all.back());
  }
  // The texts of a decoded block lie end to end, and are copied as one.
  for (std::size_t row = 0; row < texts.size();) {
    const char* start = texts[row].data();
    std::size_t size = 0;
    for (; row < texts.size() && texts[row].data() == start + size; ++row) {
      texts[row] = {next + size, texts[row].size()};
      size += texts[row].size();
    }
    next = std::copy_n(start, size, next);
  }
}

template <std::size_t kKeyWords>
void PartitionedRows::PlaceKeys(const PackedKeys& keys, std::size_t first,
                                std::span<std::uint64_t*> records) {
  const std::size_t key_words = kKeyWords != 0 ? kKeyWords : packing_.word_count();
  const std::size_t record_words = record_words_;
  const std::uint64_t* key = keys.words.data() + first * key_words;
  const std::uint32_t* hashes = keys.hashes.data() + first;
  Room* rooms = rooms_.data();
  for (std::size_t row = 0; row < records.size(); ++row, key += key_words) {
    const std::size_t partition = hashes[row] % kPartitionCount;
    Room& room = rooms[partition];
    if (room.next == room.end) [[unlikely]] {
      StartChunk(partition);
    }
    std::uint64_t* record = std::exchange(room.next, room.next + record_words);
    __builtin_prefetch(record + record_words + kLineBytes / 8, 1);
    record[0] = key[0] | std::uint64_t{hashes[row]} << 32;
    for (std::size_t word = 1; word < key_words; ++word) {
      record[word] = key[word];
    }
    records[row] = record;
  }
  for (const std::size_t offset : packing_.text_words()) {
    std::array<std::string_view, kPlacedRows> texts;
    std::size_t count = 0;
    for (const std::uint64_t* record : records) {
      if (PackedText::IsLong(record + offset)) {
        texts[count++] = PackedText::View(record + offset);
      }
    }
    CopyTexts(std::span(texts).first(count));
    for (std::size_t row = 0, copy = 0; copy < count; ++row) {
      if (PackedText::IsLong(records[row] + offset)) {
        records[row][offset] = std::bit_cast<std::uint64_t>(texts[copy++].data());
      }
    }
  }
}

void PartitionedRows::PlaceValues(const Batch& values, std::size_t first,
                                  std::span<std::uint64_t* const> records) {
  for (std::size_t index = 0; index < value_types_.size(); ++index) {
    const Column& column = values.columns[index];
    const std::size_t offset = value_words_[index];
    VisitPhysical(value_types_[index], [&]<typename T>() {
      std::array<T, kPlacedRows> room;
      const T* next = column.values<T>().data() + first;
      if constexpr (std::is_same_v<T, std::string_view>) {
        std::copy_n(next, records.size(), room.begin());
        CopyTexts(std::span(room).first(records.size()));
        next = room.data();
      }
      for (std::uint64_t* record : records) {
        std::memcpy(record + offset, next++, sizeof(T));
      }
    });
    if (column.may_have_nulls()) {
      const std::size_t bit = packing_.types().size() + index;
      const std::uint8_t* null = column.nulls().data() + first;
      for (std::uint64_t* record : records) {
        record[0] |= std::uint64_t{*null++} << bit;
      }
    }
  }
}

void PartitionedRows::Add(const PackedKeys& keys, const Batch& values) {
  std::array<std::uint64_t*, kPlacedRows> room;
  for (std::size_t first = 0; first < keys.hashes.size(); first += kPlacedRows) {
    const auto records = std::span(room).first(std::min(kPlacedRows, keys.hashes.size() - first));
    VisitKeyWidth(packing_.word_count(),
                  [&]<std::size_t kWords>() { PlaceKeys<kWords>(keys, first, records); });
    PlaceValues(values, first, records);
  }
  row_count_ += keys.hashes.size();
}

/// Of the first `count` chunks. Returns the NULL flags that any record has.
template <std::size_t kKeyWords>
std::uint32_t PartitionedRows::ReadKeys(Chunks chunks, std::size_t count, PackedKeys& keys) const {
  const std::size_t key_words = kKeyWords != 0 ? kKeyWords : packing_.word_count();
  const std::uint64_t key_flags = (std::uint64_t{1} << packing_.types().size()) - 1;
  std::uint64_t* key = keys.words.data();
  std::uint32_t* hash = keys.hashes.data();
  std::uint64_t flags = 0;
  const std::size_t record_words = record_words_;
  for (std::size_t index = 0; index < count; ++index) {
    const std::span<const std::uint64_t> chunk = chunks[index];
    // Chunks are too short for the processor's own prefetching to get going.
    const std::uint64_t* later = chunks[std::min(index + 1, chunks.size() - 1)].data();
    for (std::size_t start = 0; start < chunk.size(); start += record_words, key += key_words) {
      __builtin_prefetch(later + start);
      const std::uint64_t head = chunk[start];
      flags |= head;
      *hash++ = head >> 32;
      key[0] = head & key_flags;
      for (std::size_t word = 1; word < key_words; ++word) {
        key[word] = chunk[start + word];
      }
    }
  }
  return static_cast<std::uint32_t>(flags);
}

Batch PartitionedRows::ReadValues(Chunks chunks, std::size_t row_count,
                                  std::uint32_t null_flags) const {
  Batch values{row_count};
  values.columns.reserve(value_types_.size());
  for (std::size_t index = 0; index < value_types_.size(); ++index) {
    Column& column =
        values.columns.emplace_back(Column::Uninitialized(value_types_[index], row_count));
    if (column.type().holds_views()) {
      column.ShareTextOf(texts_);
    }
    VisitPhysical(column.type(), [&]<typename T>() {
      T* next = column.mutable_values<T>().data();
      ForEachRecord(chunks, record_words_,
                    [&, offset = value_words_[index]](const std::uint64_t* record) {
                      std::memcpy(static_cast<void*>(next++), record + offset, sizeof(T));
                    });
    });
    if (const std::size_t bit = packing_.types().size() + index; (null_flags >> bit & 1) != 0) {
      std::uint8_t* next = column.mutable_nulls().data();
      ForEachRecord(chunks, record_words_,
                    [&](const std::uint64_t* record) { *next++ = record[0] >> bit & 1; });
    }
  }
  return values;
}

void PartitionedRows::Read(std::size_t remainder, std::size_t divisor, const Visitor& visit) const {
  std::vector<std::span<const std::uint64_t>> chunks;
  for (std::size_t partition = remainder; partition < kPartitionCount; partition += divisor) {
    for (const std::uint64_t* chunk : chunks_[partition]) {
      const bool is_last = chunk == chunks_[partition].back();
      chunks.emplace_back(chunk, is_last ? rooms_[partition].next - chunk : chunk_words_);
    }
  }
  PackedKeys keys;
  for (Chunks left = chunks; !left.empty();) {
    std::size_t row_count = 0;
    std::size_t taken = 0;
    for (; taken < left.size() && row_count < kReadRows; ++taken) {
      row_count += left[taken].size() / record_words_;
    }
    keys.words.resize(row_count * packing_.word_count());
    keys.hashes.resize(row_count);
    std::uint32_t null_flags = 0;
    VisitKeyWidth(packing_.word_count(),
                  [&]<std::size_t kWords>() { null_flags = ReadKeys<kWords>(left, taken, keys); });
    const Batch values = ReadValues(left.first(taken), row_count, null_flags);
    left = left.subspan(taken);
    visit(keys, values);
  }
}

void TableGauge::Note(std::size_t row_count, std::size_t key_count) {
  constexpr std::size_t kRowsBetweenLooks = 8192;
  constexpr std::size_t kFewKeys = 24'576;
  constexpr std::size_t kMostCachedKeys = 200'000;
  rows_since_look_ += row_count;
  if (rows_since_look_ < kRowsBetweenLooks) {
    return;
  }
  const std::size_t rows = std::exchange(rows_since_look_, 0);
  const std::size_t fresh = std::min(rows, key_count - std::exchange(keys_at_look_, key_count));
  const std::size_t known = rows - fresh;
  // If keys come at random, the table holds as large a share of all keys as the rows found known.
  is_outgrown_ = key_count > kFewKeys && fresh > known &&
                 (key_count - fresh / 2) * rows > kMostCachedKeys * known;
}

std::size_t PartitionedRowsShare(const TaskContext& context) {
  constexpr std::size_t kLeastBytes = 4 * PartitionedRows::kPartitionCount * kChunkBytes;
  const std::size_t share = std::min(context.memory.free_bytes(), context.memory.fair_bytes()) / 6 /
                            context.worker_count();
  return share < kLeastBytes ? 0 : share;
}

std::size_t MergePartCount(std::size_t entry_count) {
  constexpr std::size_t kPartEntries = 8192;
  return std::min(std::bit_ceil(entry_count / kPartEntries + 1), PartitionedRows::kPartitionCount);
}

}  // namespace orrery
