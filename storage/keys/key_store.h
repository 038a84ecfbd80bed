#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "runtime/key_packing.h"
#include "runtime/memory_budget.h"
#include "runtime/mutex.h"
#include "storage/files/stored_file.h"
#include "storage/keys/key_space.h"

namespace orrery {

/// A log that holds the keys of the codes below `size`, in order.
struct LoggedKeys {
  FilePrefix log;
  Code size = 1;

  /// Requires: both are of one key space.
  [[nodiscard]] bool IsOlderThan(const LoggedKeys& other) const {
    return other.log.file && (!log.file || std::pair(log.file->id(), log.bytes) <
                                               std::pair(other.log.file->id(), other.log.bytes));
  }

  friend bool operator==(const LoggedKeys&, const LoggedKeys&) = default;
};

class KeyContents;

/// A key space that loads add to. As a `KeySpace` it shows only the published keys, so those of a
/// failed load can be forgotten.
///
/// Thread safety: safe. Those who add take turns by the batch, and each leaves new contents.
class KeyStore final : public KeySpace {
 public:
  KeyStore(std::uint64_t id, std::vector<Type> types, MemoryBudget& memory);

  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] const std::vector<Type>& types() const { return packing_.types(); }
  [[nodiscard]] MemoryBudget& memory() const { return memory_; }
  [[nodiscard]] std::size_t memory_bytes() const;

  /// The size of its log, for reports.
  [[nodiscard]] std::uint64_t disk_bytes() const { return disk_bytes_; }

  [[nodiscard]] Code size() const override { return published_size_; }
  /// Also takes unpublished codes.
  [[nodiscard]] Column Decode(std::span<const Code> codes, std::size_t key_column) const override;
  void Find(std::span<const Column> keys, std::span<Code> codes) const override;

  /// These three see unpublished keys too. They require a `KeyLease`, if others can reach the
  /// store.
  [[nodiscard]] Code draft_size() const;
  void FindInDraft(std::span<const Column> keys, std::span<Code> codes) const;
  /// Unknown keys get the next codes. Throws: kResourceExhausted.
  void Intern(std::span<const Column> keys, std::span<Code> codes);

  /// Makes `order[i]` code `i + 1`, and forgets all other keys. It does so only if none is
  /// published and the caller's `lease_count` leases are all that there are, so that only the
  /// caller has codes. Requires: `order` has neither 0 nor repeats. Throws: kResourceExhausted, and
  /// changes nothing.
  [[nodiscard]] bool TryRenumberDraft(std::span<const Code> order, std::size_t lease_count);

  /// Says that a snapshot may use the codes below `size`, so that they must stay.
  void Publish(Code size);

  /// For a dictionary whose column is known to repeat: below this size it takes texts that look
  /// unique too. It is not stored.
  [[nodiscard]] std::size_t trusted_size() const { return trusted_size_; }
  void TrustUpTo(std::size_t size) { trusted_size_ = size; }

 private:
  friend class KeyLease;
  friend class KeySaving;
  friend struct KeyLog;

  [[nodiscard]] std::shared_ptr<const KeyContents> contents() const;
  void Replace(std::shared_ptr<const KeyContents> contents);
  void BeginWriting();
  /// The last writer to leave drops the unpublished keys, if there are enough to pay for it.
  void EndWriting();
  /// Keeps the first `even_count` keys, which are in even steps, and then `count` more, of which
  /// number `i` has had the code `old_code(i)`.
  void Rebuild(Code even_count, std::size_t count, const std::function<Code(std::size_t)>& old_code)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(adding_);

  const std::uint64_t id_;
  const KeyPacking packing_;
  MemoryBudget& memory_;

  std::atomic<std::uint64_t> disk_bytes_ = 0;
  std::atomic<std::size_t> trusted_size_ = 0;

  std::atomic<Code> published_size_ = 1;
  Mutex logging_;
  /// Commits of several tables may be saving its keys at once. See `KeySaving`.
  LoggedKeys written_ ABSL_GUARDED_BY(logging_);
  LoggedKeys committed_ ABSL_GUARDED_BY(logging_);
  std::size_t savers_ ABSL_GUARDED_BY(logging_) = 0;

  Mutex adding_;
  std::size_t writers_ ABSL_GUARDED_BY(adding_) = 0;
  mutable Mutex publishing_;
  std::shared_ptr<const KeyContents> contents_ ABSL_GUARDED_BY(publishing_);
};

}  // namespace orrery
