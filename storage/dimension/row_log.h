#pragma once

#include <cstdint>
#include <memory>

#include "storage/dimension/dimension_rows.h"
#include "storage/files/stored_file.h"
#include "storage/keys/key_log.h"

namespace orrery {

/// The durable form of a resident table: the rows and sightings that each commit changed.
struct RowLog {
  FilePrefix log;
  /// Rows that later ones replace count too, and sightings by their weight.
  std::uint64_t row_count = 0;

  /// Appends what has changed since `logged`, which is what the log holds, or null if it is empty.
  /// Starts a new file instead once most of the log is out of date.
  void Record(const DimensionRows& rows, const DimensionRows* logged, CodesInUse& codes,
              const WriteContext& context);

  /// Throws: kDataLoss or kResourceExhausted.
  [[nodiscard]] std::shared_ptr<DimensionRows> Replay(const LayoutPtr& layout,
                                                      const TaskContext& context) const;
  /// The same for a replica, which has `rows` from an `earlier` state of the log. Unless the log
  /// has been written anew, it reads only the later frames, and the result shares the unchanged
  /// pages.
  [[nodiscard]] std::shared_ptr<const DimensionRows> ReplaySince(
      const RowLog& earlier, const std::shared_ptr<const DimensionRows>& rows,
      const LayoutPtr& layout, const TaskContext& context) const;

  friend bool operator==(const RowLog&, const RowLog&) = default;
};

}  // namespace orrery
