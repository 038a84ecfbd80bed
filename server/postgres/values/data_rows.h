#pragma once

#include <absl/time/time.h>

#include <cstddef>
#include <span>
#include <string>

#include "proto/types/batch.h"
#include "server/postgres/values/format.h"

namespace orrery::postgres {

/// About what a DataRow adds to a value's size in memory, for `ResultFeed`.
inline constexpr std::size_t kDataRowValueBytes = 28;

/// Appends a whole DataRow message for each row. `formats` has one for each column.
void AppendDataRows(const Batch& rows, std::span<const Format> formats, absl::TimeZone zone,
                    std::string& out);

/// The same as CopyData messages, each with one row of a binary COPY.
void AppendBinaryCopyRows(const Batch& rows, std::string& out);

}  // namespace orrery::postgres
