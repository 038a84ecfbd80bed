#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "runtime/key_table.h"

namespace orrery {

/// Rows in memory, each a packed key and some values, divided by the low bits of their hashes. The
/// keys of one partition then fit a table that stays in the cache.
///
/// Thread safety: one thread at a time, though reads are safe together.
class PartitionedRows {
 public:
  static constexpr std::size_t kPartitionCount = 512;
  /// Of the key and the values together.
  static constexpr std::size_t kMaxColumns = 32;

  using Visitor = std::function<void(const PackedKeys& keys, const Batch& values)>;

  /// `packing` is that of a `KeyTable`, and has at least one column.
  PartitionedRows(KeyPacking packing, std::vector<Type> value_types, MemoryBudget& memory,
                  std::string_view purpose);

  [[nodiscard]] std::size_t row_count() const { return row_count_; }
  [[nodiscard]] std::size_t bytes() const { return reservation_.bytes(); }
  [[nodiscard]] std::size_t text_bytes() const { return text_slabs_.bytes; }
  /// Has no rows, and keeps all text alive.
  [[nodiscard]] const Column& text_owner() const { return texts_; }

  /// Copies all text. Throws: kResourceExhausted.
  void Add(const PackedKeys& keys, const Batch& values);

  /// Visits the rows whose hashes leave `remainder` when divided by `divisor`, which divides
  /// `kPartitionCount`.
  void Read(std::size_t remainder, std::size_t divisor, const Visitor& visit) const;

 private:
  /// The free part of the chunk that a partition is filling.
  struct Room {
    std::uint64_t* next = nullptr;
    std::uint64_t* end = nullptr;
  };

  /// Memory that is handed out in order, and freed all at once.
  struct Slabs {
    std::vector<std::shared_ptr<std::byte[]>> all;
    /// Of the last.
    std::span<std::byte> free;
    std::size_t bytes = 0;
  };

  [[nodiscard]] std::byte* Take(Slabs& slabs, std::size_t bytes);
  template <std::size_t kKeyWords>
  void PlaceKeys(const PackedKeys& keys, std::size_t first, std::span<std::uint64_t*> records);
  void PlaceValues(const Batch& values, std::size_t first, std::span<std::uint64_t* const> records);
  void StartChunk(std::size_t partition);
  /// Points the texts at copies.
  void CopyTexts(std::span<std::string_view> texts);

  using Chunks = std::span<const std::span<const std::uint64_t>>;
  template <std::size_t kKeyWords>
  [[nodiscard]] std::uint32_t ReadKeys(Chunks chunks, std::size_t count, PackedKeys& keys) const;
  [[nodiscard]] Batch ReadValues(Chunks chunks, std::size_t row_count,
                                 std::uint32_t null_flags) const;

  const KeyPacking packing_;
  const std::vector<Type> value_types_;
  /// A record is a packed key and then the values. Its first word has the hash in its high half,
  /// and the values' NULL flags after those of the key.
  std::size_t record_words_;
  std::vector<std::size_t> value_words_;
  std::size_t chunk_words_;
  std::size_t row_count_ = 0;

  /// These are by partition.
  std::vector<Room> rooms_{kPartitionCount};
  std::vector<std::vector<const std::uint64_t*>> chunks_{kPartitionCount};

  MemoryReservation reservation_;
  Slabs record_slabs_;
  Slabs text_slabs_;
  Column texts_{kTextType};
};

/// Watches a hash table grow, and tells when its rows would better be partitioned first.
///
/// Thread safety: one thread at a time.
class TableGauge {
 public:
  /// After a table has taken `row_count` more rows and come to hold `key_count` keys.
  void Note(std::size_t row_count, std::size_t key_count);

  /// Most of the latest rows were new, so many that the table will not stay in the cache.
  [[nodiscard]] bool is_outgrown() const { return is_outgrown_; }

 private:
  std::size_t rows_since_look_ = 0;
  std::size_t keys_at_look_ = 0;
  bool is_outgrown_ = false;
};

/// What each worker of a task may hold in partitioned rows. These grow with the rows and not with
/// the keys, so past this a table takes over again. 0 if memory is too short to begin.
[[nodiscard]] std::size_t PartitionedRowsShare(const TaskContext& context);

/// Into how many parts, a power of two, so many keys and rows should be cut to be merged.
[[nodiscard]] std::size_t MergePartCount(std::size_t entry_count);

}  // namespace orrery
