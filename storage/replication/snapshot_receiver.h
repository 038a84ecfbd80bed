#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "runtime/cancellation.h"
#include "storage/files/file_system.h"
#include "storage/replication/snapshot_copy.h"

namespace orrery {

class Committer;

/// Brings a replica's folder from one of the primary's commits to a later one. A copy may be
/// dropped at any point, and the next one goes on from the files that it left.
///
/// Thread safety: one thread at a time.
class SnapshotReceiver {
 public:
  explicit SnapshotReceiver(Committer& committer);

  /// Starts a copy.
  [[nodiscard]] Holdings Begin(const Cancellation& cancellation);
  /// It never changes a byte that the manifest lists. Throws: kDataLoss for a piece out of place.
  void Take(const SnapshotPiece& piece);
  /// Verifies what has come, and makes it the last commit. If it throws, the state is as it was.
  void Finish(const Cancellation& cancellation);

 private:
  void StartFile(const SnapshotPiece& first);
  void EndFile();
  void RemoveSpare(const std::string& name);

  Committer& committer_;
  FileSystem& files_;
  /// Received files that no manifest has listed yet.
  std::set<std::string> spare_;
  /// What is in memory did not fit what came, so the next copy reads all anew.
  bool must_reload_ = false;

  /// The rest is of the copy in progress.
  std::map<std::string, std::uint64_t> listed_bytes_;
  std::string file_name_;
  std::unique_ptr<OpenFile> file_;
  std::uint64_t file_bytes_ = 0;
  std::string manifest_;
};

}  // namespace orrery
