#include "client/cli/load/rejects.h"

#include <cerrno>
#include <cstring>
#include <utility>

#include "client/cli/output/result_writer.h"
#include "client/cli/terminal/messages.h"
#include "client/sources/counted.h"
#include "proto/types/error.h"

namespace orrery::cli {

std::string DescribeBadRow(const sources::Source& source, std::uint64_t line,
                           const sources::BadRow& row) {
  return fmt::format("{}, {} {}{}{}: {}", source.name(), source.line_word(), line,
                     row.column.empty() ? "" : ", column ", row.column, row.reason);
}

Rejects::Rejects(RejectOptions options) : options_(std::move(options)) {
  if (!options_.file.empty()) {
    file_.open(options_.file);
    file_ << "source,line,column,reason,row\n";
    Flush();
  }
}

void Rejects::Add(const sources::Source& source, std::uint64_t line, const sources::BadRow& row) {
  if (file_.is_open() && !row.fatal) {
    std::string record;
    for (const std::string& field :
         {source.name(), std::to_string(line), row.column, row.reason, row.text}) {
      if (!field.empty()) {
        AppendCsvField(field, record);
      }
      record += ',';
    }
    record.back() = '\n';
    file_ << record;
  }
  if (row.fatal || options_.max_errors == 0) {
    Fail(ErrorCode::kBadValue, "{}", DescribeBadRow(source, line, row));
  }
  if (++count_ > options_.max_errors) {
    Fail(ErrorCode::kBadValue, "{} That is one more bad row than --max-errors {} allows.",
         DescribeBadRow(source, line, row), options_.max_errors);
  }
  if (!file_.is_open()) {
    Say("Rejected: {}", DescribeBadRow(source, line, row));
  }
}

void Rejects::Flush() {
  if (!options_.file.empty() && !file_.flush()) {
    Fail(ErrorCode::kIo, "Cannot write {}: {}.", options_.file, std::strerror(errno));
  }
}

void Rejects::Report() const {
  if (count_ > 0) {
    Say("Rejected {}{}{}.", sources::Counted(count_, "row"), file_.is_open() ? "; see " : "",
        options_.file);
  }
}

}  // namespace orrery::cli
