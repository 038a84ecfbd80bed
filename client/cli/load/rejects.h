#pragma once

#include <cstdint>
#include <fstream>
#include <string>

#include "client/cli/options.h"
#include "client/sources/source.h"

namespace orrery::cli {

/// `orders.csv, line 12, column freight: "abc" is not ...`. `line` counts from the source's start.
[[nodiscard]] std::string DescribeBadRow(const sources::Source& source, std::uint64_t line,
                                         const sources::BadRow& row);

/// Sets bad rows aside, up to a limit: in a CSV file, or else on standard error.
class Rejects {
 public:
  explicit Rejects(RejectOptions options);

  /// Throws: kBadValue, for a fatal fault or one row too many.
  void Add(const sources::Source& source, std::uint64_t line, const sources::BadRow& row);
  /// Throws: kIo, unless every row is in the file.
  void Flush();
  void Report() const;

 private:
  RejectOptions options_;
  std::ofstream file_;
  std::uint64_t count_ = 0;
};

}  // namespace orrery::cli
