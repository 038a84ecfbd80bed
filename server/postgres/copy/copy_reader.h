#pragma once

#include <absl/time/time.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/parse/copy_options.h"
#include "proto/types/batch.h"
#include "runtime/memory_budget.h"
#include "server/postgres/copy/row_splitter.h"

namespace orrery::postgres {

/// Turns the data of a COPY FROM, cut anywhere, into batches.
class CopyReader {
 public:
  struct Target {
    /// For messages.
    std::string table;
    Schema columns;
    std::vector<bool> nullable;
    std::function<void(Batch)> write;
  };

  /// `options` and `memory` outlive it.
  CopyReader(const CopyOptions& options, Target target, absl::TimeZone zone, MemoryBudget& memory);

  /// These throw errors that name the line and the column, and what `Target::write` throws.
  void Read(std::string_view data);
  /// Returns the number of rows.
  std::uint64_t Finish();

 private:
  /// Returns what is left, which is less than a row.
  std::string_view ReadRows(std::string_view data, bool is_all);
  bool ReadRow(std::string_view& data, bool is_all);
  void CheckHeader() const;
  void CheckFieldCount() const;
  void AddRow();
  void StartBatch();
  void WriteBatch();

  const CopyOptions& options_;
  const Target target_;
  const absl::TimeZone zone_;
  std::unique_ptr<RowSplitter> splitter_;
  MemoryReservation memory_;
  std::string unfinished_row_;
  CopyFields fields_;
  /// The one that is being read, or null.
  const Field* column_ = nullptr;
  bool awaits_header_;
  bool has_ended_ = false;
  Batch batch_;
  /// Of the data that the batch was made from.
  std::size_t batch_bytes_ = 0;
  std::uint64_t row_count_ = 0;
};

}  // namespace orrery::postgres
