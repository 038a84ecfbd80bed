#include "server/postgres/copy/line_splitter.h"

#include <algorithm>
#include <utility>

#include "proto/types/copy_text.h"
#include "proto/types/sql_states.h"

namespace orrery::postgres {

LineSplitter::LineSplitter(const CopyOptions& options, std::vector<NullRule> rules)
    : options_(options),
      is_csv_(options.form == CopyOptions::Form::kCsv),
      rules_(std::move(rules)) {
  rules_.emplace_back();  // For the first extra field.
  scratch_.resize(rules_.size());
  for (const char mark :
       {'\n', '\r', is_csv_ ? options.quote : '\\', is_csv_ ? options.escape : '\\'}) {
    is_mark_[static_cast<unsigned char>(mark)] = true;
  }
}

RowSplitter::Found LineSplitter::Take(std::string_view& data, bool is_all, CopyFields& fields) {
  line_ = next_line_;
  if (data.empty() || (!ScanLine(data, is_all) && !is_all)) {
    return Found::kTooLittle;
  }
  if (is_in_quotes_) {
    Fail(sqlstate::kBadCopyFormat, "A quote is never closed.");
  }
  std::string_view line = data.substr(0, std::exchange(scanned_, 0));
  data.remove_prefix(line.size() + LengthOfLineEnd(data.substr(line.size())));
  next_line_ += 1 + std::exchange(inner_line_ends_, 0);
  if (line == "\\.") {
    return Found::kEndMark;
  }
  for (fields.clear(); fields.size() < rules_.size(); line.remove_prefix(1)) {
    fields.push_back(is_csv_ ? TakeCsvField(line, fields.size())
                             : TakeTextField(line, fields.size()));
    if (line.empty()) {
      break;
    }
  }
  return Found::kRow;
}

bool LineSplitter::ScanLine(std::string_view data, bool is_all) {
  for (std::size_t& at = scanned_; at < data.size(); ++at) {
    const char c = data[at];
    if (!is_mark_[static_cast<unsigned char>(c)]) [[likely]] {
      continue;
    }
    const bool is_last = at + 1 == data.size();
    if (is_last && c != '\n' && !is_all) {
      return false;  // Its meaning depends on the next byte.
    }
    if (c == '\n' || c == '\r') {
      if (!is_in_quotes_) {
        return true;
      }
      inner_line_ends_ += c == (lines_end_in_cr_ ? '\r' : '\n') ? 1 : 0;
    } else if (!is_csv_) {
      at += is_last ? 0 : 1;
      inner_line_ends_ += data[at] == '\n' ? 1 : 0;
    } else if (is_in_quotes_ && c == options_.escape && !is_last &&
               (data[at + 1] == options_.quote || data[at + 1] == options_.escape)) {
      ++at;
    } else if (c == options_.quote) {
      is_in_quotes_ = !is_in_quotes_;
    }
  }
  return false;
}

std::size_t LineSplitter::LengthOfLineEnd(std::string_view rest) {
  if (rest.empty()) {
    return 0;
  }
  const bool is_pair = rest.starts_with("\r\n");
  const bool is_cr = rest[0] == '\r' && !is_pair;
  lines_end_in_cr_ = line_ == 1 ? is_cr : lines_end_in_cr_;
  if (is_cr != lines_end_in_cr_) {
    Fail(sqlstate::kBadCopyFormat, "A value holds a bare {}. {}",
         is_cr ? "carriage return" : "line feed",
         is_csv_ ? "Put it in quotes." : (is_cr ? "Write it as \\r." : "Write it as \\n."));
  }
  return is_pair ? 2 : 1;
}

std::optional<std::string_view> LineSplitter::TakeTextField(std::string_view& line,
                                                            std::size_t column) {
  std::size_t length = 0;
  bool has_escape = false;
  for (; length < line.size() && line[length] != options_.delimiter; ++length) {
    if (line[length] == '\\') {
      has_escape = true;
      if (line.substr(++length).starts_with('.')) {
        Fail(sqlstate::kBadCopyFormat, R"(The end mark \. must stand alone on its line.)");
      }
    }
  }
  const std::string_view field = line.substr(0, length);
  line.remove_prefix(field.size());
  if (field == options_.null) {
    return std::nullopt;
  }
  return has_escape ? Unescaped(field, scratch_[column]) : field;
}

std::optional<std::string_view> LineSplitter::TakeCsvField(std::string_view& line,
                                                           std::size_t column) {
  const char quote = options_.quote;
  std::size_t at =
      std::ranges::find_if(line, [&](char c) { return c == options_.delimiter || c == quote; }) -
      line.begin();
  std::string_view value = line.substr(0, at);
  const bool is_quoted = at < line.size() && line[at] == quote;
  if (is_quoted) {
    std::string& unquoted = scratch_[column] = value;
    for (bool is_inside = false; at < line.size() && (is_inside || line[at] != options_.delimiter);
         ++at) {
      if (is_inside && line[at] == options_.escape && at + 1 < line.size() &&
          (line[at + 1] == quote || line[at + 1] == options_.escape)) {
        unquoted += line[++at];
      } else if (line[at] == quote) {
        is_inside = !is_inside;
      } else {
        unquoted += line[at];
      }
    }
    value = unquoted;
  }
  line.remove_prefix(at);
  const bool is_header = line_ == 1 && options_.header != CopyOptions::Header::kNone;
  const NullRule rule = is_header ? NullRule() : rules_[column];
  if (value == options_.null && (is_quoted ? rule.if_quoted : rule.if_bare)) {
    return std::nullopt;
  }
  return value;
}

}  // namespace orrery::postgres
