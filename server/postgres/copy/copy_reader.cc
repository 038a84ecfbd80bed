#include "server/postgres/copy/copy_reader.h"

#include <algorithm>
#include <utility>

#include "engine/parse/names.h"
#include "proto/types/batch_sizes.h"
#include "proto/types/sql_states.h"
#include "proto/types/utf8.h"
#include "server/postgres/copy/binary_splitter.h"
#include "server/postgres/copy/copied_columns.h"
#include "server/postgres/copy/line_splitter.h"
#include "server/postgres/values/decoding.h"

namespace orrery::postgres {
namespace {

constexpr std::size_t kCopyBatchValues = std::size_t{1} << 17;
constexpr std::size_t kCopyBatchBytes = std::size_t{1} << 20;
/// A row is in memory as it came, without its escapes, as values, and in a buffer that has doubled.
constexpr std::size_t kCopiesOfRow = 4;

std::unique_ptr<RowSplitter> SplitterFor(const CopyOptions& options, const Schema& columns) {
  if (options.form == CopyOptions::Form::kBinary) {
    return std::make_unique<BinarySplitter>(columns.size());
  }
  const std::vector<bool> never = ColumnsListed(columns, "FORCE_NOT_NULL", options.force_not_null);
  const std::vector<bool> always = ColumnsListed(columns, "FORCE_NULL", options.force_null);
  std::vector<LineSplitter::NullRule> rules;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    rules.push_back({.if_bare = !never[column], .if_quoted = always[column]});
  }
  return std::make_unique<LineSplitter>(options, std::move(rules));
}

}  // namespace

CopyReader::CopyReader(const CopyOptions& options, Target target, absl::TimeZone zone,
                       MemoryBudget& memory)
    : options_(options),
      target_(std::move(target)),
      zone_(zone),
      splitter_(SplitterFor(options, target_.columns)),
      memory_(memory, "The rows of a COPY"),
      awaits_header_(options.header != CopyOptions::Header::kNone) {
  StartBatch();
}

void CopyReader::Read(std::string_view data) {
  const std::size_t rows_bytes = std::max(unfinished_row_.size() + data.size(), kCopyBatchBytes);
  memory_.Resize(kCopyBatchValues * sizeof(Int128) +
                 kCopiesOfRow * std::min(rows_bytes, kMaxTravellingRowBytes));
  if (unfinished_row_.empty()) {
    unfinished_row_ = ReadRows(data, false);
  } else {
    unfinished_row_ += data;
    unfinished_row_.erase(0, unfinished_row_.size() - ReadRows(unfinished_row_, false).size());
  }
}

std::uint64_t CopyReader::Finish() {
  ReadRows(unfinished_row_, true);
  if (awaits_header_ && options_.header == CopyOptions::Header::kMatching) {
    Fail(sqlstate::kBadCopyFormat, "COPY into \"{}\" has no header to match.", target_.table);
  }
  WriteBatch();
  return row_count_;
}

std::string_view CopyReader::ReadRows(std::string_view data, bool is_all) {
  const std::size_t batch_rows = std::max<std::size_t>(kCopyBatchValues / batch_.columns.size(), 1);
  while (ReadRow(data, is_all)) {
    if (batch_.row_count >= batch_rows || batch_bytes_ >= kCopyBatchBytes) {
      WriteBatch();
    }
  }
  return data;
}

bool CopyReader::ReadRow(std::string_view& data, bool is_all) try {
  if (has_ended_) {
    if (data.find_first_not_of("\r\n") != data.npos) {
      Fail(sqlstate::kBadCopyFormat, "More data follows the end mark.{}",
           options_.form == CopyOptions::Form::kCsv ? R"( If \. is a value, quote it.)" : "");
    }
    data = {};
    return false;
  }
  const std::size_t bytes = data.size();
  const RowSplitter::Found found = splitter_->Take(data, is_all, fields_);
  const bool is_cut = found == RowSplitter::Found::kTooLittle;
  if ((is_cut ? data.size() : bytes - data.size()) > kMaxTravellingRowBytes) {
    Fail(sqlstate::kLimitExceeded, "The row is longer than {} MiB.{}", kMaxTravellingRowBytes >> 20,
         options_.form == CopyOptions::Form::kCsv ? " Is a quote left open?" : "");
  }
  has_ended_ = found == RowSplitter::Found::kEndMark;
  if (found == RowSplitter::Found::kRow) {
    batch_bytes_ += bytes - data.size();
    std::exchange(awaits_header_, false) ? CheckHeader() : AddRow();
  }
  return !is_cut;
} catch (const Error& error) {
  Fail(error.kind(), "COPY into \"{}\", {} {}{}: {}", target_.table,
       options_.form == CopyOptions::Form::kBinary ? "row" : "line", splitter_->line(),
       column_ == nullptr ? "" : fmt::format(", column \"{}\"", column_->name), error.what());
}

void CopyReader::CheckHeader() const {
  if (options_.header != CopyOptions::Header::kMatching) {
    return;
  }
  CheckFieldCount();
  for (std::size_t column = 0; column < fields_.size(); ++column) {
    const std::string_view name = fields_[column].value_or("");
    CheckClientText(name);
    if (!SameName(name, target_.columns[column].name)) {
      constexpr std::size_t kShownCharacters = 80;
      Fail(sqlstate::kBadCopyFormat, R"(The header has "{}" where the column is "{}".)",
           FirstCharacters(name, kShownCharacters), target_.columns[column].name);
    }
  }
}

void CopyReader::CheckFieldCount() const {
  const Schema& columns = target_.columns;
  if (fields_.size() < columns.size()) {
    Fail(sqlstate::kBadCopyFormat, "The line ends before column \"{}\".",
         columns[fields_.size()].name);
  }
  if (fields_.size() > columns.size()) {
    Fail(sqlstate::kBadCopyFormat, "The line goes on after the last column, \"{}\".",
         columns.back().name);
  }
}

void CopyReader::AddRow() {
  CheckFieldCount();
  const Format format =
      options_.form == CopyOptions::Form::kBinary ? Format::kBinary : Format::kText;
  for (std::size_t column = 0; column < fields_.size(); ++column) {
    column_ = &target_.columns[column];
    if (fields_[column]) {
      AppendDecoded(*fields_[column], format, zone_, batch_.columns[column]);
    } else if (target_.nullable[column]) {
      batch_.columns[column].AppendNull();
    } else {
      Fail(sqlstate::kNotNullViolation, "It cannot be NULL.");
    }
  }
  column_ = nullptr;
  ++batch_.row_count;
}

void CopyReader::StartBatch() {
  batch_ = {};
  batch_bytes_ = 0;
  for (const Field& field : target_.columns) {
    batch_.columns.emplace_back(field.type);
  }
}

void CopyReader::WriteBatch() {
  if (batch_.row_count > 0) {
    row_count_ += batch_.row_count;
    target_.write(std::move(batch_));
  }
  StartBatch();
}

}  // namespace orrery::postgres
