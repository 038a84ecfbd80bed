#pragma once

#include <absl/time/time.h>

#include <string>
#include <string_view>
#include <vector>

#include "engine/parse/copy_options.h"
#include "proto/types/batch.h"

namespace orrery::postgres {

/// Appends the CopyData messages of a COPY TO. Clients count on one for each row.
class CopyWriter {
 public:
  /// `options` outlives it. Throws: kNotFound if they name a column that is not there.
  CopyWriter(const CopyOptions& options, Schema columns, absl::TimeZone zone);

  void Begin(std::string& out) const;
  void Write(const Batch& rows, std::string& out);
  void End(std::string& out) const;

 private:
  void AppendLines(const Batch& rows, const std::vector<bool>& quoted, std::string& out) const;
  void AppendCsvField(std::string_view value, bool is_quoted, std::string& out) const;

  const CopyOptions& options_;
  const Schema columns_;
  const absl::TimeZone zone_;
  std::vector<bool> always_quoted_;
  bool has_rows_ = false;
};

}  // namespace orrery::postgres
