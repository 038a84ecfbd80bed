#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace orrery {

class FrameReader;
class FrameWriter;

/// Names one commit among those of all copies of a database.
struct CommitPosition {
  std::uint64_t number = 0;
  std::uint64_t era = 0;

  /// Throws: kInvalidArgument.
  [[nodiscard]] static CommitPosition Parse(std::string_view text);
  [[nodiscard]] std::string ToString() const;

  friend bool operator==(const CommitPosition&, const CommitPosition&) = default;
};

/// A database's identity, and its line of history up to one commit.
///
/// Nothing tells a restored backup or a promoted replica from the folder that it was copied from.
/// So the commits of every run of a server are an *era* with a random id, and two folders that have
/// the same position have the same history up to it.
class Lineage {
 public:
  /// Never 0.
  [[nodiscard]] static std::uint64_t RandomId();
  /// From the end of a manifest. Throws: kDataLoss.
  [[nodiscard]] static Lineage Take(FrameReader& frame, std::uint64_t commit_number);
  void AddTo(FrameWriter& frame) const;

  /// It is of a folder from before there were identities, or of a replica without its first copy.
  [[nodiscard]] bool empty() const { return eras_.empty(); }
  [[nodiscard]] std::string database_id() const;
  [[nodiscard]] CommitPosition last() const {
    return {last_number_, empty() ? 0 : eras_.back().id};
  }

  /// Adds a commit. An empty line gets an identity.
  void Extend(CommitPosition position);

  [[nodiscard]] bool Has(CommitPosition position) const;
  /// It is older than all the eras that are kept.
  [[nodiscard]] bool HasForgotten(CommitPosition position) const;
  /// Throws: kConstraint, saying how they differ, unless this line of a primary leads through the
  /// last commit of `replica`.
  void CheckContinues(const Lineage& replica) const;

 private:
  struct Era {
    std::uint64_t id = 0;
    std::uint64_t first_number = 0;
  };

  /// The number of the last commit of the era at `index`.
  [[nodiscard]] std::uint64_t EndOf(std::size_t index) const;
  [[nodiscard]] std::size_t IndexOf(std::uint64_t era) const;

  std::uint64_t database_id_ = 0;
  /// Oldest first.
  std::vector<Era> eras_;
  std::uint64_t last_number_ = 0;
};

}  // namespace orrery
