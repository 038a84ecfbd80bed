#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/time/time.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace orrery::cli {

/// In place of a field of copy_text.h: the value that the row had before.
inline constexpr std::string_view kUnchangedField = "\\U";

/// What tells a row from the others.
struct RowIdentity {
  /// As in copy_text.h, with tabs between them.
  std::string fields;
  /// Tells partitions apart, if the fields are unique only within each. Otherwise 0.
  std::uint32_t part = 0;

  friend bool operator==(const RowIdentity&, const RowIdentity&) = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const RowIdentity& identity) {
    return Hash::combine(std::move(hash), identity.fields, identity.part);
  }
};

/// The net effect of many changes on the rows with one identity.
struct NetChange {
  std::string identity;
  /// How many stored rows go, and how many of `row` come. Only rows without a key can be several.
  std::int64_t removed = 0;
  std::int64_t added = 0;
  /// Fields as in copy_text.h, with tabs between them.
  std::string row;
  /// The row has a `kUnchangedField`, which is to be taken from the stored row with `origin`.
  bool is_partial = false;
  std::string origin;
  absl::Time commit_time;
  /// A later transaction has replaced or deleted the row, which is kept as a version.
  bool is_past = false;
};

/// Folds one table's changes, so that all removals can be applied first and then all additions.
///
/// Insert 1, update 1 to 2, update 3 in place and delete 4 become: remove 3 and 4, add 2 and 3.
class ChangeBuffer {
 public:
  enum class History { kForget, kKeep };

  explicit ChangeBuffer(History history) : history_(history) {}

  void Insert(const RowIdentity& identity, std::string row, absl::Time commit_time);
  /// `row` may have unchanged fields.
  void Update(const RowIdentity& before, const RowIdentity& after, std::string row,
              absl::Time commit_time);
  void Delete(const RowIdentity& identity, absl::Time commit_time);
  void Truncate(absl::Time commit_time);
  void Clear() { *this = ChangeBuffer(history_); }

  /// All stored rows go, before `changes` take effect.
  [[nodiscard]] bool is_truncated() const { return is_truncated_; }
  /// Those of one identity are in the order of their commits.
  [[nodiscard]] const std::vector<NetChange>& changes() const { return changes_; }
  [[nodiscard]] bool empty() const { return !is_truncated_ && changes_.empty(); }
  [[nodiscard]] std::size_t byte_count() const { return byte_count_; }

 private:
  NetChange& Find(const RowIdentity& identity);

  History history_;
  bool is_truncated_ = false;
  std::vector<NetChange> changes_;
  absl::flat_hash_map<RowIdentity, std::size_t> latest_;
  std::size_t byte_count_ = 0;
};

/// The parts of `row` between its tabs.
[[nodiscard]] std::vector<std::string_view> FieldsOf(std::string_view row);

}  // namespace orrery::cli
