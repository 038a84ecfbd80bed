#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include "runtime/mutex.h"
#include "storage/locks/footprint.h"

namespace orrery {

/// Remembers what commits have done, for as long as some transaction is older than they are, and
/// decides from that whether a transaction may commit.
///
/// A transaction takes its place in the serial order at its commit, if what it read is unchanged.
/// Otherwise it is *backdated*: it takes its place at its snapshot, before all the commits since.
/// That is right only if none of those read or changed what it writes, and if none of those that
/// wrote what it read was backdated too.
///
/// Thread safety: safe.
class RecentCommits {
 public:
  /// While it lives, nothing is forgotten that a snapshot taken after its start lacks.
  class Pin {
   public:
    explicit Pin(RecentCommits& commits);
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;
    ~Pin();

   private:
    RecentCommits& commits_;
    std::multiset<std::uint64_t>::iterator place_;
  };

  enum class Place : std::uint8_t { kAtCommit, kBackdated };

  /// A name of `footprint` that a commit after `snapshot` has outdated, other than by `ignored`.
  [[nodiscard]] std::optional<QualifiedName> FindOutdated(const Footprint& footprint,
                                                          std::uint64_t snapshot,
                                                          AccessSet ignored = {}) const;
  /// `footprint` has all that the transaction read and wrote. Throws: kConflict.
  [[nodiscard]] Place Validate(const Footprint& footprint, std::uint64_t snapshot) const;
  /// Requires: it is the latest commit, and no snapshot shows it yet.
  void Note(const Footprint& footprint, std::uint64_t commit_number, Place place);

 private:
  /// Each is the number of the last commit that did so.
  struct Traces {
    std::array<std::uint64_t, kEveryAccess.size()> by_access{};
    std::uint64_t backdated_write = 0;

    [[nodiscard]] AccessSet Since(std::uint64_t snapshot) const;
  };

  [[nodiscard]] Traces TracesOf(const QualifiedName& name) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable Mutex mutex_;
  std::map<QualifiedName, Traces> traces_ ABSL_GUARDED_BY(mutex_);
  std::size_t size_to_prune_at_ ABSL_GUARDED_BY(mutex_) = 0;
  /// Every new snapshot has this commit.
  std::uint64_t visible_ ABSL_GUARDED_BY(mutex_) = 0;
  std::multiset<std::uint64_t> pinned_ ABSL_GUARDED_BY(mutex_);
};

/// Says that another commit has got in a transaction's way at the table `name`.
[[noreturn]] void FailToSerialize(const QualifiedName& name);

}  // namespace orrery
