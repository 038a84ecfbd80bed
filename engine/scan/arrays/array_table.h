#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "engine/execution/operator.h"
#include "engine/logical/logical_plan.h"
#include "runtime/budgeted_array.h"
#include "runtime/task_context.h"
#include "storage/table/table.h"

namespace orrery {

/// The rows of a subquery as a dimension: the code of a row's key is its place in the arrays.
///
/// Its columns are the key, the mark, and then the values. The mark tells whether a row is present,
/// and unlike the columns of other dimensions it has a value where none is.
///
/// Thread safety: safe after `Fill`. Before that, no row may be read.
class ArrayTable final : public Table, private Dimension {
 public:
  static constexpr std::size_t kKey = 0;
  static constexpr std::size_t kMark = 1;

  /// A column of the subquery.
  struct Source {
    ColumnId id{};
    Field field;
    /// Has a code for each value. Only a type of fixed width may lack one.
    const KeySpace* space = nullptr;

    [[nodiscard]] std::size_t cell_bytes() const;
  };

  enum class Mark {
    kExists,
    kIn,  ///< NULL where `key IN (subquery)` is.
  };

  /// `sources` are the key and then the values. Keys that `keys` lacks are left out.
  ArrayTable(std::shared_ptr<const KeySpace> keys, std::vector<Source> sources, Mark mark,
             MemoryBudget& memory);

  [[nodiscard]] Layout source_ids() const;
  [[nodiscard]] ScanNode Scan(ColumnId mark) const;

  /// Requires: `rows` gives the sources, and no key twice if there are values.
  void Fill(Operator& rows, const TaskContext& context);

  [[nodiscard]] const TableDefinition& definition() const override { return definition_; }
  [[nodiscard]] std::uint64_t row_count() const override { return limit_ - 1; }
  [[nodiscard]] std::uint64_t revision() const override { return 0; }
  [[nodiscard]] const KeySpace* key_space(std::size_t column) const override;
  [[nodiscard]] const KeySpace& keys() const override { return *keys_; }
  [[nodiscard]] const Dimension& dimension() const override { return *this; }
  [[nodiscard]] std::span<const std::shared_ptr<const Segment>> segments() const override {
    return {};
  }
  void RefreshFiles() const override {}
  void CheckFiles() const override {}
  void DistrustBlocks() const override {}

 private:
  using Rows = std::span<const std::uint32_t>;

  struct Values {
    Source source;
    BudgetedArray<std::byte> cells;
    /// A bit for each row that is present and not NULL.
    BudgetedArray<std::uint64_t> known;
  };

  void Add(const Batch& batch, const Layout& layout);

  [[nodiscard]] std::uint32_t row_limit() const override { return limit_; }
  void ReadPresence(Rows rows, std::span<std::uint8_t> present) const override;
  [[nodiscard]] Column Read(std::size_t column, Rows rows) const override;
  [[nodiscard]] Column ReadMarks(Rows rows) const;
  void ReadCodes(std::size_t column, Rows rows, std::span<Code> codes) const override;
  [[nodiscard]] Column ReadValidTo(Rows rows) const override;
  [[nodiscard]] const VersionIndex& versions() const override;

  const std::shared_ptr<const KeySpace> keys_;
  const Code limit_;
  const ColumnId key_id_;
  const Mark mark_;
  TableDefinition definition_;
  BudgetedArray<std::uint64_t> present_;
  std::vector<Values> values_;
  std::atomic<bool> has_rows_ = false;
  std::atomic<bool> has_null_key_ = false;
};

}  // namespace orrery
