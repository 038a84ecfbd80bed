#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "proto/types/batch.h"
#include "runtime/budgeted_array.h"
#include "runtime/key_packing.h"
#include "runtime/row_list.h"

namespace orrery {

/// As `KeyPacking` lays them out. Long text points into wherever the keys came from.
struct PackedKeys {
  std::vector<std::uint64_t> words;
  std::vector<std::uint32_t> hashes;
};

/// Calls `visit<width>()` for the widths that have loops of their own, and else `visit<0>()`.
template <typename Visitor>
void VisitKeyWidth(std::size_t width, const Visitor& visit) {
  switch (width) {
    case 2:
      return visit.template operator()<2>();
    case 3:
      return visit.template operator()<3>();
    case 4:
      return visit.template operator()<4>();
    default:
      return visit.template operator()<0>();
  }
}

/// Numbers distinct keys from 0, in order of arrival. Here NULL equals NULL.
///
/// Thread safety: one thread at a time, though the const calls are safe together.
class KeyTable {
 public:
  static constexpr std::uint32_t kAbsent = Column::kNoRow;

  KeyTable(std::vector<Type> types, MemoryBudget& memory, std::string_view purpose);

  [[nodiscard]] const KeyPacking& packing() const { return packing_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t text_bytes() const { return text_reservation_.bytes(); }
  /// Has no rows, and keeps the table's long text alive.
  [[nodiscard]] const Column& text_owner() const { return long_texts_; }
  [[nodiscard]] const std::uint64_t* WordsOf(std::size_t id) const {
    return words_.data() + id * width_;
  }
  /// The table uses the high bits of a hash, and leaves the low ones to choose partitions.
  [[nodiscard]] std::span<const std::uint32_t> hashes() const { return {hashes_.data(), size_}; }

  /// Requires: the table's physical types.
  [[nodiscard]] PackedKeys Pack(const Batch& keys) const;
  [[nodiscard]] PackedKeys PackStored(std::span<const std::uint32_t> ids) const;
  [[nodiscard]] Batch Unpack(std::span<const std::uint32_t> ids) const;

  /// From now on neither `Insert` nor `Unpack` copies long text. Requires: it all belongs to owners
  /// that were given here, and these take no more.
  void BorrowText(const Column& owner);
  /// Makes room for about `count` keys in all. Throws: kResourceExhausted.
  void Reserve(std::size_t count);
  /// The id of each key. Throws: kResourceExhausted.
  [[nodiscard]] RowList Insert(const PackedKeys& keys);
  [[nodiscard]] RowList Find(const PackedKeys& keys) const;

  /// Instead of `Insert`, in parallel: the id of a key is one of the rows that have it.
  /// Requires: the table is empty, and the text of `keys` outlives it.
  void Fill(const Batch& keys, std::span<std::uint32_t> ids, const TaskContext& context);

 private:
  /// The keys that an `Insert` has yet to number, and the places for their ids.
  struct Pending;

  /// The slot that holds the key, or the empty one where it belongs. In these, a `kWidth` that is
  /// not 0 is `width_`, and says that the packing is not loose.
  template <std::size_t kWidth>
  [[nodiscard]] std::size_t Seek(const std::uint64_t* key, std::uint32_t hash) const;
  template <std::size_t kWidth>
  [[nodiscard]] bool Holds(std::uint64_t entry, const std::uint64_t* key, std::uint32_t hash) const;
  /// These take the first `count` keys. Requires: there is room for them all to be new.
  template <std::size_t kWidth>
  void InsertByBranches(Pending pending, std::size_t count);
  template <std::size_t kWidth>
  void InsertByMasks(Pending pending, std::size_t count);
  /// The id of a stored key, which claims a slot unless an equal one has. Safe with itself.
  [[nodiscard]] std::uint32_t Claim(std::uint32_t id);
  void Prefetch(std::span<const std::uint32_t> hashes, std::size_t row) const;
  void PrefetchText(const std::uint64_t* key, std::uint32_t hash) const;
  void UnpackTexts(std::size_t key_column, std::span<const std::uint32_t> ids,
                   Column& column) const;
  void MakeRoom(std::size_t count);
  void KeepText(std::uint64_t* stored);
  void Rehash(std::size_t slot_count);

  KeyPacking packing_;
  std::size_t width_;
  bool is_loose_;
  bool borrows_text_ = false;
  std::string_view purpose_;
  /// A hash in the high half and an id plus one in the low half, or 0.
  BudgetedArray<std::uint64_t> slots_;
  int slot_shift_;
  std::size_t size_ = 0;
  /// Whether keys have lately been new and known by turns, so that a branch would guess wrong.
  bool is_mixed_ = false;
  /// These two have room for more than `size_` keys.
  BudgetedArray<std::uint64_t> words_;
  BudgetedArray<std::uint32_t> hashes_;
  Column long_texts_{kTextType};
  MemoryReservation text_reservation_;
};

/// The rows of partition `p` are `rows[starts[p]]` up to `rows[starts[p + 1]]`, ascending.
struct Partitions {
  BudgetedArray<std::uint32_t> starts;
  BudgetedArray<std::uint32_t> rows;

  /// Row `i` goes to partition `numbers[i] & mask`, which is below `count`.
  static Partitions Of(std::span<const std::uint32_t> numbers, std::uint32_t mask,
                       std::size_t count, const TaskContext& context, std::string_view purpose);

  [[nodiscard]] std::span<const std::uint32_t> operator[](std::size_t partition) const {
    return rows.span().subspan(starts[partition], starts[partition + 1] - starts[partition]);
  }
};

}  // namespace orrery
