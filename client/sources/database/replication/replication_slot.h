#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "client/sources/database/replication/catalog_shape.h"
#include "client/sources/database/replication/log_position.h"

namespace orrery::sources {

class PostgresConnection;

inline constexpr std::string_view kSlotPrefix = "orrery_";

/// Quoted names, by id.
using PublishedParts = std::map<RelationId, std::string>;

/// The right to use one slot and the publication of the same name, whether or not they exist. No
/// two processes have it at once. Calls throw Error: kUnavailable if the connection is lost.
///
/// Partitions are published one by one. Their table would publish future ones too, whose updates
/// would fail in the source if they had no replica identity.
class ReplicationSlot {
 public:
  /// Throws: kConflict if another process has the right; kInvalidArgument for a name that is not
  /// `kSlotPrefix` and then letters, digits or underscores.
  ReplicationSlot(std::string url, std::string name);
  ~ReplicationSlot();

  [[nodiscard]] const std::string& url() const { return url_; }
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Whether both exist, and can bring every change from `position` on.
  [[nodiscard]] bool Reaches(Lsn position);
  /// Replaces both. Waits for the transactions that are running, and returns the first position.
  Lsn Create(const PublishedParts& parts);
  /// Returns whether there was anything to remove.
  bool Remove();
  /// Returns once nobody reads the slot. It ends the reader of a connection that was lost.
  void Vacate();

  [[nodiscard]] bool HasPublication();
  [[nodiscard]] PublishedParts Published();
  /// Adds a table at a moment when no transaction has unfinished changes in it, which the stream
  /// would miss. Its writers queue meanwhile. Returns false if no such moment comes within `wait`,
  /// or the table is gone.
  [[nodiscard]] bool Publish(const std::string& sql_name, absl::Duration wait);
  /// Does nothing if the table is gone.
  void Withdraw(const std::string& sql_name);

  [[nodiscard]] Moment Now();
  /// Makes the stream pass every position of the past, even if the source is idle.
  void FlushLog();
  /// The rows of a query, in the format of copy_text.h.
  [[nodiscard]] std::string Read(const std::string& query);

 private:
  /// The first value of the first row, or else empty. `$1` is the name.
  std::string Ask(const std::string& sql);
  /// False if the table is locked or gone.
  bool TryOnTable(const std::string& script);

  std::string url_;
  std::string name_;
  std::unique_ptr<PostgresConnection> connection_;
};

}  // namespace orrery::sources
