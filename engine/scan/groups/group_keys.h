#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/scan/groups/group_key.h"

namespace orrery::scan {

/// Keys below this may index an array.
inline constexpr std::uint64_t kMaxArrayRadix = std::uint64_t{1} << 26;

/// Gives each row of an extent one number for its group: the mixed-radix number of its digits.
///
/// Thread safety: safe.
class GroupKeys {
 public:
  /// For rows that have passed all of the query's joins. None if an expression would have to be
  /// computed and looked up for each row, or if the numbers do not fit 63 bits.
  static std::optional<GroupKeys> Of(const Extent& extent, const ExpressionList& expressions);
  /// The same for as many of the expressions as it can. The others are `left_out()`.
  static GroupKeys OfSome(const Extent& extent, const ExpressionList& expressions);
  /// For the rows of a joined table, absent ones and row 0 included.
  static GroupKeys OfJoined(const Extent& extent, const ExpressionList& expressions);

  /// For rows that may yet fail a join. Every number below the radix can be labelled.
  static std::optional<GroupKeys> OfTerms(const Extent& extent, const ExpressionList& terms);

  /// Above every key.
  [[nodiscard]] std::uint64_t radix() const { return radix_; }

  /// The places of the expressions that the keys do not stand for, ascending.
  [[nodiscard]] const std::vector<std::size_t>& left_out() const { return left_out_; }

  /// Returns the key if all rows have the same, and otherwise writes one for each.
  /// Requires: `Key` is wide enough, and `keys` is scratch.
  template <typename Key>
  std::optional<Key> Compute(Frame& frame, Key* keys) const;
  template <typename Key>
  void ComputeEach(Frame& frame, Key* keys) const {
    if (const std::optional<Key> only = Compute(frame, keys)) {
      std::fill_n(keys, frame.size(), *only);
    }
  }

  /// A column for each expression, empty if it is left out. Takes up to a block's worth of keys
  /// that rows have had. `unread` has, by place, the type of each expression that may be left NULL.
  [[nodiscard]] std::vector<Column> Label(std::span<const std::uint64_t> keys,
                                          std::span<const std::optional<Type>> unread = {}) const;

  [[nodiscard]] bool has_only_one_key() const { return parts_.size() == 1; }
  /// Requires: `has_only_one_key()`, as for one expression that reads a column.
  [[nodiscard]] const GroupKey& only_key() const { return *parts_[0].key; }

 private:
  friend class GroupKeysBuilder;

  struct Part {
    GroupKeyPtr key;
    /// The places of its expressions among all of them.
    std::vector<std::size_t> places;
    std::uint64_t stride = 0;
  };

  std::vector<Part> parts_;
  std::vector<std::size_t> left_out_;
  std::size_t expression_count_ = 0;
  std::uint64_t radix_ = 1;
};

/// Whether the expressions hold, as bare columns, a key that no two rows of `table` share.
[[nodiscard]] bool HoldsPrimaryKey(const Star& star, std::size_t table,
                                   const ExpressionList& expressions);

}  // namespace orrery::scan
