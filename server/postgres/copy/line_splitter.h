#pragma once

#include <array>
#include <string>
#include <vector>

#include "engine/parse/copy_options.h"
#include "server/postgres/copy/row_splitter.h"

namespace orrery::postgres {

/// For COPY's text and CSV formats. Lines end in LF or CR LF, or all in CR if the first does.
class LineSplitter final : public RowSplitter {
 public:
  /// What FORCE_NULL and FORCE_NOT_NULL say of a column.
  struct NullRule {
    bool if_bare = true;
    bool if_quoted = false;
  };

  /// `options` outlives it. There is a rule for each column.
  LineSplitter(const CopyOptions& options, std::vector<NullRule> rules);

  Found Take(std::string_view& data, bool is_all, CopyFields& fields) override;
  [[nodiscard]] std::uint64_t line() const override { return line_; }

 private:
  /// Moves `scanned_` to the end of the line, or else as far as can be told.
  bool ScanLine(std::string_view data, bool is_all);
  [[nodiscard]] std::size_t LengthOfLineEnd(std::string_view rest);
  /// These take a field, without its delimiter.
  std::optional<std::string_view> TakeTextField(std::string_view& line, std::size_t column);
  std::optional<std::string_view> TakeCsvField(std::string_view& line, std::size_t column);

  const CopyOptions& options_;
  const bool is_csv_;
  std::vector<NullRule> rules_;
  /// For each column.
  std::vector<std::string> scratch_;
  /// The bytes that `ScanLine` must look at.
  std::array<bool, 256> is_mark_{};

  std::uint64_t line_ = 1;
  std::uint64_t next_line_ = 1;
  std::uint64_t inner_line_ends_ = 0;
  std::size_t scanned_ = 0;
  bool is_in_quotes_ = false;
  bool lines_end_in_cr_ = false;
};

}  // namespace orrery::postgres
