#pragma once

#include "server/postgres/copy/row_splitter.h"

namespace orrery::postgres {

/// How a binary COPY starts: a signature, no flags and no extension.
inline constexpr std::string_view kBinaryCopyHeader{"PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19};
inline constexpr std::string_view kBinaryCopyTrailer = "\377\377";

/// For COPY's binary format, in which a "line" is a row.
class BinarySplitter final : public RowSplitter {
 public:
  explicit BinarySplitter(std::size_t column_count) : column_count_(column_count) {}

  Found Take(std::string_view& data, bool is_all, CopyFields& fields) override;
  [[nodiscard]] std::uint64_t line() const override { return line_; }

 private:
  bool TakeHeader(std::string_view& data);
  Found TakeRow(std::string_view& data, CopyFields& fields);

  const std::size_t column_count_;
  bool has_header_ = false;
  std::uint64_t line_ = 1;
  std::uint64_t next_line_ = 1;
};

}  // namespace orrery::postgres
