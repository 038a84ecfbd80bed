#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "storage/table/table.h"

// An attached table does not store its parent's key. These read it from the parent.

namespace orrery {

[[nodiscard]] bool IsParentKey(const Table& table, std::size_t column);

/// The runs of an attached block, for the several steps of a scan that follow them.
class BlockRuns {
 public:
  /// Decodes them, unless the thread did so last. They last until it asks for another block's.
  [[nodiscard]] static BlockRuns& Of(const Segment& segment, std::size_t block);

  [[nodiscard]] const ParentRuns& runs() const { return runs_; }

  /// Writes the parent's row for each of `rows`, which never descend.
  void FindParentRows(std::span<const std::uint32_t> rows, std::uint32_t* parent_rows);
  /// Clears the bit in `mask` of each row whose run has none in `kept`.
  void KeepRows(const std::uint64_t* kept, std::uint64_t* mask);

 private:
  /// A bit for each row that starts a run.
  const std::uint64_t* Starts();

  std::weak_ptr<const void> file_;
  std::size_t block_ = 0;
  ParentRuns runs_;
  /// Empty until asked for.
  std::vector<std::uint64_t> starts_;
};

/// That column of the key, for the block's `parent_rows`, as in `ParentRuns`. They never descend.
[[nodiscard]] Column ReadParentKeys(const Segment& segment, std::size_t block, std::size_t column,
                                    std::span<const std::uint32_t> parent_rows);

/// The same for rows of the attached block itself, which never descend.
[[nodiscard]] Column GatherParentKeys(const Segment& segment, std::size_t block, std::size_t column,
                                      std::span<const std::uint32_t> rows);
/// The same for all of them.
[[nodiscard]] Column ExpandParentKeys(const Segment& segment, std::size_t block,
                                      std::size_t column);

}  // namespace orrery
