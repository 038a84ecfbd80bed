#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "client/sources/database/replication/log_position.h"

// The messages of PostgreSQL's logical replication, in version 1 and as text. They bring only
// committed transactions, each whole, in the order of their commits.

namespace orrery::sources::pgoutput {

using RelationId = std::uint32_t;

/// Every transaction that was committed before `end` has been sent.
struct Keepalive {
  Lsn end = 0;
};

struct Begin {
  /// A stream that starts here brings this transaction again.
  Lsn commit_start = 0;
  absl::Time commit_time;
  Xid xid = 0;
};

struct Commit {
  Lsn end = 0;
};

/// Comes before a table's first change, and again if its columns may have changed.
struct Relation {
  struct Attribute {
    std::string name;
    std::uint32_t type = 0;
    std::int32_t modifier = -1;
    bool in_identity = false;
  };

  RelationId id = 0;
  /// Without the generated ones.
  std::vector<Attribute> attributes;
};

struct Datum {
  /// An update does not repeat a large value that it leaves alone.
  enum class Kind { kNull, kUnchanged, kText };

  Kind kind = Kind::kNull;
  std::string_view text;
};

/// A datum for each of the relation's attributes.
using Tuple = std::vector<Datum>;

struct Change {
  enum class Kind { kInsert, kUpdate, kDelete };

  Kind kind = Kind::kInsert;
  RelationId relation = 0;
  /// Only the identity is filled. Empty for an insert, or an update that keeps the key.
  Tuple before;
  Tuple after;
};

struct Truncate {
  std::vector<RelationId> relations;
};

/// The name of a type or of an origin.
struct Remark {};

using Message = std::variant<Remark, Keepalive, Begin, Commit, Relation, Change, Truncate>;

/// Reads one CopyData message of the stream. The result has views of `bytes`.
/// Throws: kDataLoss, if they are no such message.
[[nodiscard]] Message Decode(std::string_view bytes);

/// The CopyData message that lets the source forget its log before `end`.
[[nodiscard]] std::string EncodeConfirmation(Lsn end);

}  // namespace orrery::sources::pgoutput
