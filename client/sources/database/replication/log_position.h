#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace orrery::sources {

/// A byte's place in PostgreSQL's write-ahead log.
using Lsn = std::uint64_t;
/// The low half of a transaction's number, which is all that the log holds.
using Xid = std::uint32_t;

/// `16/B374D848`.
[[nodiscard]] std::string LsnText(Lsn lsn);
/// Throws: kInvalidArgument.
[[nodiscard]] Lsn ParseLsn(std::string_view text);

/// Which committed transactions a snapshot sees. It can judge those within 2^31 of its own time.
class Visibility {
 public:
  /// `text` is a `pg_snapshot`. Throws: kInvalidArgument.
  explicit Visibility(std::string text);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool Sees(Xid xid) const;

 private:
  std::string text_;
  Xid first_unseen_ = 0;
  std::vector<Xid> running_;  ///< Sorted.
};

/// The source as one statement saw it.
struct Moment {
  Visibility visibility;
  /// All that it sees was committed before this.
  Lsn log_end = 0;
  absl::Time clock;
};

/// Gives one row, for `ParseMoment`.
inline constexpr const char* kMomentQuery = R"(
  SELECT pg_current_snapshot(), pg_current_wal_insert_lsn(),
         (extract(epoch FROM clock_timestamp()) * 1000000)::bigint)";

/// `row` is in the format of copy_text.h.
[[nodiscard]] Moment ParseMoment(std::string_view row);

}  // namespace orrery::sources
