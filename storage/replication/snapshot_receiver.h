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
class DatabaseState;
struct TaskContext;

/// Brings a replica's folder from one of the primary's commits to a later one. A copy may be
/// dropped at any point, and the next one goes on from the files that it left.
///
/// Thread safety: one thread at a time.
class SnapshotReceiver {
 public:
  explicit SnapshotReceiver(Committer& committer);

  /// Those of the last commit that a query, a check or the start has found damaged.
  [[nodiscard]] std::set<std::string> DamagedFiles() const;

  /// Starts a copy, which also fetches the files named in `to_mend` again.
  [[nodiscard]] Holdings Begin(const Cancellation& cancellation,
                               std::set<std::string> to_mend = {});
  /// It never changes a byte that the manifest lists, but puts a whole new file in the place of one
  /// that it mends. Throws: kDataLoss for a piece out of place.
  void Take(const SnapshotPiece& piece);
  /// Verifies what has come, and makes it the last commit. If it throws, the state is as it was.
  void Finish(const Cancellation& cancellation);

 private:
  void StartFile(const SnapshotPiece& first);
  void EndFile();
  void RemoveSpare(const std::string& name);
  [[nodiscard]] std::shared_ptr<DatabaseState> ReadReceivedState(const DatabaseState& before,
                                                                 const TaskContext& context);
  /// Verifies the files that were fetched again, and makes `state` read the new ones.
  void TakeMendedFiles(DatabaseState& state, const TaskContext& context) const;

  Committer& committer_;
  FileSystem& files_;
  /// Received files that no manifest has listed yet.
  std::set<std::string> spare_;
  /// What is in memory did not fit what came, so the next copy reads all anew.
  bool must_reload_ = false;

  /// The rest is of the copy in progress.
  std::map<std::string, std::uint64_t> listed_bytes_;
  std::set<std::string> to_mend_;
  std::string file_name_;
  std::unique_ptr<OpenFile> file_;
  std::uint64_t file_bytes_ = 0;
  std::string manifest_;
};

}  // namespace orrery
