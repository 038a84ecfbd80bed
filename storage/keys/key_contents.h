#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "runtime/key_packing.h"
#include "storage/keys/key_indexes.h"

namespace orrery {

/// The keys of a key space at one moment. The first integer keys take no memory, for as long as
/// they arrive in even steps. All others lie in an array by code, with one index over it.
///
/// Thread safety: copies share their arrays. One of them at a time may be added to, while the
/// others are read.
class KeyContents {
 public:
  static constexpr Code kMaxCodes = Code{1} << 31;

  /// Both outlive it.
  KeyContents(const KeyPacking& packing, MemoryBudget& memory);

  [[nodiscard]] Code size() const { return size_; }
  [[nodiscard]] std::size_t memory_bytes() const;
  [[nodiscard]] bool has_integer_keys() const { return has_integer_keys_; }
  /// How many of the first keys take no memory.
  [[nodiscard]] Code even_count() const { return range_.count; }
  /// Only that many of them.
  [[nodiscard]] KeyContents FirstEven(Code count) const;

  /// See `KeySpace`.
  [[nodiscard]] Column Decode(std::span<const Code> codes, std::size_t key_column) const;
  /// Sees only the codes below `limit`, which is at most `size()`.
  void Find(std::span<const Column> keys, Code limit, std::span<Code> codes) const;
  /// Unknown keys get the next codes. Requires: no NULL.
  /// Throws: kResourceExhausted, and keeps what it has added so far.
  void Intern(std::span<const Column> keys, std::span<Code> codes);

  /// These fill empty contents whose final size is known. The first two make room for the codes
  /// below `size`, and are safe together. Requires: no integer keys, and a size above 1.
  void PresizeEntries(Code size);
  void PresizeIndex(Code size);
  /// Then gives the keys the codes from `first` on. False if one of them is there already. It is
  /// safe together with itself. Requires: no NULL.
  [[nodiscard]] bool Place(Code first, std::span<const Column> keys);

 private:
  struct Entries;
  struct LongTexts;
  template <std::size_t kWidth>
  struct Prober;

  [[nodiscard]] std::size_t entry_count() const { return size_ - 1 - range_.count; }
  [[nodiscard]] std::uint64_t* EntryOf(Code code) const;
  void FindIntegers(const Column& keys, Code limit, std::span<Code> codes) const;
  template <std::size_t kWidth>
  void FindHashed(std::span<const Column> keys, Code limit, std::span<Code> codes) const;
  Code Add(const std::uint64_t* key, std::uint64_t hash);
  void GrowEntries(std::size_t count);
  /// Copies the long texts of these entries to where they last.
  void KeepLongTexts(Code first, std::size_t count);
  /// Replaces the index by one that has room for `key` too.
  void Reindex(const std::uint64_t* key);
  /// Null if the keys lie too far apart.
  [[nodiscard]] std::shared_ptr<DirectIndex> IndexDirectly(std::uint64_t key) const;
  [[nodiscard]] std::shared_ptr<HashIndex> IndexByHash() const;

  const KeyPacking* packing_;
  MemoryBudget* memory_;
  bool has_integer_keys_;
  Code size_ = 1;
  KeyRange range_;
  std::shared_ptr<Entries> entries_;
  /// It has exactly one of the two if it has entries.
  std::shared_ptr<DirectIndex> direct_;
  std::shared_ptr<HashIndex> hashed_;
};

}  // namespace orrery
