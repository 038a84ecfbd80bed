#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/follow/followed_table.h"
#include "client/cli/import/import_session.h"
#include "client/sources/database/replication/replication_slot.h"
#include "client/sources/source_options.h"

namespace orrery::cli {

/// What changes are written with.
struct WriteContext {
  const ImportSession& session;
  sources::ReplicationSlot& slot;
  sources::ValueOptions values;
};

// Columns of the staged rows, beside those of the copy.
inline constexpr const char* kSequenceColumn = "orrery_sequence";
inline constexpr const char* kCommitTimeColumn = "orrery_commit_time";
inline constexpr const char* kIsPastColumn = "orrery_is_past";

/// One table's buffered changes as scratch tables in Orrery, with every value filled in.
/// It must be made before any of them is applied, since it reads unchanged values from the copy.
class StagedChanges {
 public:
  /// Throws: Error; StaleTable.
  StagedChanges(const WriteContext& context, const FollowedTable& table);

  [[nodiscard]] const FollowedTable& table() const { return table_; }
  /// The columns by which a new row replaces a stored one. Empty if none does.
  [[nodiscard]] const Names& conflict_key() const { return conflict_key_; }
  /// Whether that key is the replica identity, so that a row which is replaced is not `gone`.
  [[nodiscard]] bool replaces_in_place() const { return replaces_in_place_; }
  /// The copy's columns that the new rows bring.
  [[nodiscard]] Names Columns() const;
  [[nodiscard]] std::string LatestRows() const { return table_.LatestRows(); }

  /// The identity of each stored row that goes. Nothing if none does.
  [[nodiscard]] const std::optional<TableDescription>& gone() const { return gone_; }
  [[nodiscard]] std::uint64_t gone_count() const { return gone_count_; }
  /// An expression for each field of the identity, in the row `alias` of `gone` or of the copy.
  /// None is NULL for a row of `gone`, so plain equalities compare them.
  [[nodiscard]] Names IdentitySql(const std::string& alias) const;
  /// Whether the copy's row `t` is the row `g` of `gone`.
  [[nodiscard]] std::string MatchSql() const;

  /// The rows that come. Nothing if none does, or if `LoadDirectly` is all that they need.
  [[nodiscard]] const std::optional<TableDescription>& fresh() const { return fresh_; }
  void LoadDirectly() const;

  void Drop() const;

 private:
  void StageGone();
  void StageFresh();
  void AppendFresh(const NetChange& change, std::size_t sequence, std::string& rows);
  void FillUnchanged(std::uint64_t partial_count) const;
  void FillComputed() const;
  void Load(const TableDescription& target, std::vector<sources::ResultColumn> columns,
            sources::RowStream rows) const;

  const WriteContext& context_;
  const FollowedTable& table_;
  /// Named as in the copy.
  std::vector<sources::ResultColumn> identity_;
  Names conflict_key_;
  bool replaces_in_place_ = false;

  std::optional<TableDescription> gone_;
  std::uint64_t gone_count_ = 0;
  std::vector<bool> gone_has_null_;
  std::optional<TableDescription> fresh_;
  std::vector<bool> is_ever_unchanged_;
};

/// `2024-06-01 09:30:00.000000+02:00`.
[[nodiscard]] std::string InstantText(absl::Time time, absl::TimeZone zone);

}  // namespace orrery::cli
