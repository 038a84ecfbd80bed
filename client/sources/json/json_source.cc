#include "client/sources/json/json_source.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "client/sources/json/object_reader.h"
#include "client/sources/read_in_order.h"
#include "client/sources/values/piece_builder.h"
#include "client/sources/values/value_reader.h"
#include "proto/types/error.h"

namespace orrery::sources {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

std::size_t WholeLineBytes(std::string_view text) { return text.rfind('\n') + 1; }

struct Line {
  std::uint64_t number;
  std::string_view text;
};

/// Leaves out blank lines.
std::vector<Line> SplitLines(std::string_view text, std::uint64_t& line_count) {
  std::vector<Line> lines;
  for (line_count = 0; !text.empty(); ++line_count) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.find_first_not_of(kSpace) != line.npos) {
      lines.push_back({line_count, line.substr(0, line.find_last_not_of('\r') + 1)});
    }
  }
  return lines;
}

std::optional<BadRow> FindFatalFault(const Chunk& chunk) {
  if (!chunk.overlong) {
    return FindInvalidUtf8(chunk.text);
  }
  return BadRow{
      .reason = fmt::format("The line is longer than the limit of {} MiB.", kMaxRowBytes >> 20),
      .fatal = true};
}

/// A row for each name and kind of value that the chunk has, and its first bad line.
Piece SurveyChunk(const Chunk& chunk) {
  Piece survey{.rows = {.columns = {Column(kTextType), Column(kBigIntType)}}};
  if (std::optional<BadRow> fault = FindFatalFault(chunk)) {
    survey.bad_rows.push_back(std::move(*fault));
    return survey;
  }
  Column& names = survey.rows.columns[0];
  absl::flat_hash_map<std::string_view, std::uint32_t> kinds_seen;
  ObjectReader reader;
  for (const Line& line : SplitLines(chunk.text, survey.line_count)) {
    if (std::string reason = reader.Read(line.text); !reason.empty() && survey.bad_rows.empty()) {
      survey.bad_rows.push_back({.line = line.number, .reason = std::move(reason)});
    }
    for (const JsonMember& member : reader.members()) {
      const std::uint32_t kind = 1U << static_cast<int>(member.kind);
      if (const auto seen = kinds_seen.find(member.name);
          seen == kinds_seen.end() || (seen->second & kind) == 0) {
        kinds_seen[names.StoreText(member.name)] |= kind;
        names.Append(member.name);
        survey.rows.columns[1].Append(static_cast<std::int64_t>(member.kind));
        ++survey.rows.row_count;
      }
    }
  }
  return survey;
}

class ChunkParser {
 public:
  ChunkParser(Conventions& conventions, const std::optional<std::string>& null_text,
              const std::vector<SourceColumn>& columns, std::size_t row_count)
      : conventions_(conventions), null_text_(null_text), builder_(conventions, row_count) {
    for (const ColumnRequest& request : conventions.requests()) {
      requested_.emplace(columns[request.position].name, is_set_.size());
      is_set_.push_back(false);
    }
  }

  Piece Parse(const std::vector<Line>& lines) {
    for (std::size_t row = 0; row < lines.size(); ++row) {
      if (std::string reason = reader_.Read(lines[row].text); !reason.empty()) {
        builder_.RefuseRow(row, std::move(reason));
      }
      SetRow(row);
    }
    return builder_.Finish([&](std::size_t row, BadRow& bad) {
      bad.line = lines[row].number;
      bad.text = lines[row].text;
    });
  }

 private:
  void SetRow(std::size_t row) {
    is_set_.assign(is_set_.size(), false);
    for (const JsonMember& member : reader_.members()) {
      const auto found = requested_.find(member.name);
      if (found == requested_.end()) {
        continue;
      }
      if (is_set_[found->second]) {
        builder_.RefuseRow(row, fmt::format("The object has {} twice.", Quoted(member.name)));
      }
      is_set_[found->second] = true;
      SetValue(found->second, row, member);
    }
    for (std::size_t column = 0; column < is_set_.size(); ++column) {
      if (!is_set_[column]) {
        builder_.SetNull(column, row);
      }
    }
  }

  void SetValue(std::size_t column, std::size_t row, const JsonMember& member) {
    if (member.kind == JsonKind::kNull ||
        (member.kind == JsonKind::kString && member.text == null_text_)) {
      builder_.SetNull(column, row);
    } else if (member.kind == JsonKind::kNumber && builder_.column(column).type().is_number() &&
               conventions_.tidy_point(column) != '.' &&
               member.text.find('.') != member.text.npos &&
               conventions_.FindDecimalMark(column) == DecimalMark::kComma) {
      // A JSON number has a decimal point, whatever the strings beside it have.
      std::string text(member.text);
      std::ranges::replace(text, '.', ',');
      builder_.SetFromText(column, row, text);
    } else {
      builder_.SetFromText(column, row, member.text);
    }
  }

  Conventions& conventions_;
  const std::optional<std::string>& null_text_;
  PieceBuilder builder_;
  absl::flat_hash_map<std::string_view, std::size_t> requested_;
  std::vector<bool> is_set_;
  ObjectReader reader_;
};

class JsonLinesSource : public Source {
 public:
  JsonLinesSource(TextFile text, SourceOptions options)
      : text_(std::move(text)), options_(std::move(options)) {
    text_.MakeSeekable();
    FindColumns();
  }

  [[nodiscard]] std::string name() const override { return text_.file().name(); }
  [[nodiscard]] const std::vector<SourceColumn>& columns() const override { return columns_; }
  [[nodiscard]] std::string_view line_word() const override { return "line"; }
  [[nodiscard]] std::uint64_t extent() const override { return text_.file().size(); }

  PieceReader Read(const std::vector<ColumnRequest>& requests) override {
    const auto look_ahead = [this](const std::vector<ColumnRequest>& as_text) {
      return Parse(std::make_shared<Conventions>(as_text, options_.values));
    };
    notes_.clear();
    for (const ColumnRequest& request : requests) {
      if (nested_.contains(request.position)) {
        notes_.push_back(
            fmt::format("The objects and arrays in {} were loaded as JSON text.", request.name));
      }
    }
    return Parse(std::make_shared<Conventions>(requests, options_.values, look_ahead));
  }

  [[nodiscard]] std::vector<std::string> Notes() const override { return notes_; }

 private:
  [[nodiscard]] PieceReader ForEachChunk(const std::function<Piece(const Chunk&)>& read) const {
    return [read, chunks = text_.LookAhead(0, WholeLineBytes)]() -> PieceTask {
      std::optional<Chunk> chunk = chunks();
      return chunk ? [read, chunk] { return read(*chunk); } : PieceTask();
    };
  }

  [[nodiscard]] PieceReader Parse(const std::shared_ptr<Conventions>& conventions) const {
    return ForEachChunk([this, conventions](const Chunk& chunk) -> Piece {
      if (std::optional<BadRow> fault = FindFatalFault(chunk)) {
        return {.bad_rows = {std::move(*fault)}};
      }
      std::uint64_t line_count = 0;
      const std::vector<Line> lines = SplitLines(chunk.text, line_count);
      Piece piece =
          ChunkParser(*conventions, options_.null_text, columns_, lines.size()).Parse(lines);
      piece.line_count = line_count;
      piece.progress = chunk.file_bytes;
      return piece;
    });
  }

  void FindColumns() {
    absl::flat_hash_map<std::string, std::size_t> positions;
    std::string first_fault;
    std::uint64_t line = first_line();
    const auto add = [&](const Piece& survey) {
      for (const BadRow& bad : survey.bad_rows) {
        if (bad.fatal || first_fault.empty()) {
          first_fault = fmt::format("{}, line {}: {}", name(), line + bad.line, bad.reason);
        }
        if (bad.fatal) {
          Fail(ErrorCode::kBadValue, "{}", first_fault);
        }
      }
      line += survey.line_count;
      for (std::size_t row = 0; row < survey.rows.row_count; ++row) {
        const std::string member(survey.rows.columns[0].values<std::string_view>()[row]);
        const auto kind = static_cast<JsonKind>(survey.rows.columns[1].values<std::int64_t>()[row]);
        AddColumn(positions.try_emplace(member, positions.size()).first->second, member, kind);
      }
    };
    ReadInOrder(ForEachChunk(SurveyChunk), ReaderThreads(),
                [&](Piece survey) { return [&add, survey = std::move(survey)] { add(survey); }; });
    if (columns_.empty()) {
      Fail(ErrorCode::kInvalidArgument, "{}",
           first_fault.empty() ? name() + " is empty: no object has a member." : first_fault);
    }
  }

  void AddColumn(std::size_t position, const std::string& member, JsonKind kind) {
    if (position == kMaxColumns) {
      Fail(ErrorCode::kInvalidArgument, "{} has more than {} columns, which is the limit.", name(),
           kMaxColumns);
    }
    if (position == columns_.size()) {
      columns_.push_back({.name = member});
    }
    if (kind == JsonKind::kString) {
      columns_[position].holds_strings = true;
    } else if (kind == JsonKind::kNested) {
      nested_.insert(position);
    }
  }

  TextFile text_;
  SourceOptions options_;
  std::vector<SourceColumn> columns_;
  std::set<std::size_t> nested_;
  std::vector<std::string> notes_;
};

}  // namespace

bool LooksLikeJson(std::string_view head) {
  const auto take = [&](std::string_view marks) {
    head.remove_prefix(std::min(head.find_first_not_of(kSpace), head.size()));
    const bool found = head.find_first_of(marks) == 0;
    head.remove_prefix(found ? 1 : 0);
    return found;
  };
  take("[");
  // A CSV file may start with a GUID in braces.
  return take("{") && take("\"}");
}

std::unique_ptr<Source> OpenJsonLines(TextFile text, const SourceOptions& options) {
  return std::make_unique<JsonLinesSource>(std::move(text), options);
}

}  // namespace orrery::sources
