#include "client/sources/json/json_source.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "client/sources/json/member_survey.h"
#include "client/sources/json/object_reader.h"
#include "client/sources/json/records.h"
#include "client/sources/read_in_order.h"
#include "client/sources/values/piece_builder.h"
#include "client/sources/values/value_reader.h"
#include "proto/types/error.h"

namespace orrery::sources {
namespace {

/// The position of the column that each member fills.
using MemberColumns = absl::flat_hash_map<std::string, std::size_t>;

/// Gives a piece of no rows, with the first bad one.
Piece SurveyRecords(const std::vector<JsonRecord>& records, MemberSurvey& survey) {
  survey = {};
  Piece piece;
  ObjectReader reader;
  for (const JsonRecord& record : records) {
    if (std::string reason = reader.Read(record.text); !reason.empty() && piece.bad_rows.empty()) {
      piece.bad_rows.push_back({.line = record.line, .reason = std::move(reason)});
    }
    for (std::size_t i = 0; i < reader.members().size() && survey.members().size() <= kMaxColumns;
         ++i) {
      survey.Find(reader.members()[i].name).Add(reader.members()[i]);
    }
  }
  return piece;
}

class ChunkParser {
 public:
  ChunkParser(Conventions& conventions, const std::optional<std::string>& null_text,
              const MemberColumns& members, std::size_t row_count)
      : null_text_(null_text), builder_(conventions, row_count) {
    absl::flat_hash_map<std::size_t, std::size_t> request_of_column;
    for (const ColumnRequest& request : conventions.requests()) {
      request_of_column.emplace(request.position, is_set_.size());
      is_set_.push_back(false);
    }
    for (const auto& [name, position] : members) {
      if (const auto found = request_of_column.find(position); found != request_of_column.end()) {
        requested_.emplace(name, found->second);
      }
    }
  }

  Piece Parse(const std::vector<JsonRecord>& lines) {
    for (std::size_t row = 0; row < lines.size(); ++row) {
      if (std::string reason = reader_.Read(lines[row].text); !reason.empty()) {
        builder_.RefuseRow(row, std::move(reason));
      }
      SetRow(row);
    }
    return builder_.Finish([&](std::size_t row, BadRow& bad) {
      bad.line = lines[row].line;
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
    const Type type = builder_.column(column).type();
    if (member.kind == JsonKind::kNull ||
        (member.kind == JsonKind::kString && member.text == null_text_)) {
      builder_.SetNull(column, row);
    } else if (type.is_json()) {
      builder_.SetFromText(column, row, member.written);
    } else if (type.is_array() && member.kind == JsonKind::kObject) {
      builder_.Refuse(column, row,
                      fmt::format("{} is an object, which {} cannot hold. Make the column jsonb.",
                                  Quoted(member.written), type.ToString()));
    } else {
      builder_.SetFromText(column, row, member.text,
                           member.kind == JsonKind::kNumber ? Spelling::kProgram : Spelling::kAny);
    }
  }

  const std::optional<std::string>& null_text_;
  PieceBuilder builder_;
  absl::flat_hash_map<std::string_view, std::size_t> requested_;
  std::vector<bool> is_set_;
  ObjectReader reader_;
};

class JsonSource : public Source {
 public:
  JsonSource(TextFile text, SourceOptions options)
      : text_(std::move(text)), options_(std::move(options)), framing_(text_.head()) {
    text_.MakeSeekable();
    FindColumns();
  }

  [[nodiscard]] std::string name() const override { return text_.file().name(); }
  [[nodiscard]] const std::vector<SourceColumn>& columns() const override { return columns_; }
  [[nodiscard]] std::string_view line_word() const override { return "line"; }
  [[nodiscard]] std::uint64_t first_line() const override { return framing_.first_line(); }
  [[nodiscard]] std::uint64_t extent() const override { return text_.file().size(); }

  PieceReader Read(const std::vector<ColumnRequest>& requests) override {
    const auto look_ahead = [this](const std::vector<ColumnRequest>& as_text) {
      return Parse(std::make_shared<Conventions>(as_text, options_.values));
    };
    notes_ = naming_notes_;
    for (const ColumnRequest& request : requests) {
      if (columns_[request.position].type && request.type.is_string()) {
        notes_.push_back(
            fmt::format("The objects and arrays in {} were loaded as JSON text.", request.name));
      }
    }
    return Parse(std::make_shared<Conventions>(requests, options_.values, look_ahead));
  }

  [[nodiscard]] std::vector<std::string> Notes() const override { return notes_; }

 private:
  using Member = MemberSurvey::Member;

  [[nodiscard]] PieceReader ForEachChunk(
      const std::function<Piece(const std::vector<JsonRecord>&)>& read) const {
    return [this, read, chunks = framing_.ChunksOf(text_)]() -> PieceTask {
      std::optional<Chunk> chunk = chunks();
      if (!chunk) {
        return {};
      }
      return [this, read, chunk] {
        const JsonRecords split = framing_.Split(*chunk);
        Piece piece = split.fault ? Piece{.bad_rows = {*split.fault}} : read(split.records);
        piece.line_count = split.line_count;
        piece.progress = chunk->file_bytes;
        return piece;
      };
    };
  }

  [[nodiscard]] PieceReader Parse(const std::shared_ptr<Conventions>& conventions) const {
    return ForEachChunk([this, conventions](const std::vector<JsonRecord>& records) {
      return ChunkParser(*conventions, options_.null_text, members_, records.size()).Parse(records);
    });
  }

  void FindColumns() {
    MemberSurvey survey;
    std::string first_fault;
    std::uint64_t line = first_line();
    const auto add = [&](const Piece& piece, const MemberSurvey& part) {
      for (const BadRow& bad : piece.bad_rows) {
        if (bad.fatal || first_fault.empty()) {
          first_fault = fmt::format("{}, line {}: {}", name(), line + bad.line, bad.reason);
        }
        if (bad.fatal) {
          Fail(ErrorCode::kBadValue, "{}", first_fault);
        }
      }
      line += piece.line_count;
      for (const Member& member : part.members()) {
        survey.Find(member.name).Merge(member.evidence);
      }
      if (survey.members().size() > kMaxColumns) {
        Fail(ErrorCode::kInvalidArgument, "{} has more than {} columns, which is the limit.",
             name(), kMaxColumns);
      }
    };
    // A piece is decoded and handled on one thread.
    thread_local MemberSurvey part;
    ReadInOrder(ForEachChunk([](const auto& records) { return SurveyRecords(records, part); }),
                ReaderThreads(), [&](Piece piece) {
                  return [&add, piece = std::move(piece), found = std::exchange(part, {})] {
                    add(piece, found);
                  };
                });
    if (survey.members().empty()) {
      Fail(ErrorCode::kInvalidArgument, "{}",
           first_fault.empty() ? name() + " is empty: no object has a member." : first_fault);
    }
    AddColumns(survey.members());
  }

  /// The names, in lower case, that some object has in two spellings.
  [[nodiscard]] std::set<std::string> FindClashes() const {
    std::set<std::string> clashes;
    ObjectReader reader;
    const PieceReader pieces = ForEachChunk([&](const std::vector<JsonRecord>& records) {
      for (const JsonRecord& record : records) {
        absl::flat_hash_map<std::string, std::string_view> spellings;
        std::ignore = reader.Read(record.text);
        for (const JsonMember& member : reader.members()) {
          const std::string lower = absl::AsciiStrToLower(std::string(member.name));
          if (spellings.try_emplace(lower, member.name).first->second != member.name) {
            clashes.insert(lower);
          }
        }
      }
      return Piece();
    });
    while (const PieceTask task = pieces()) {
      task();
    }
    return clashes;
  }

  /// Columns' names have no case. So `id` and `ID` fill one column, unless an object has both.
  void AddColumns(const std::vector<Member>& members) {
    std::set<std::string> taken;
    for (const Member& member : members) {
      taken.insert(absl::AsciiStrToLower(member.name));
    }
    const auto clashes = taken.size() < members.size() ? FindClashes() : std::set<std::string>();
    std::map<std::string, std::size_t> first_spellings;
    std::vector<MemberEvidence> evidence(members.size());
    for (const Member& member : members) {
      const std::string lower = absl::AsciiStrToLower(member.name);
      const auto [first, is_first] = first_spellings.try_emplace(lower, columns_.size());
      std::size_t position = first->second;
      if (is_first || clashes.contains(lower)) {
        std::string suffix;
        for (int number = 2; !is_first && !taken.insert(lower + suffix).second; ++number) {
          suffix = fmt::format("_{}", number);
        }
        position = columns_.size();
        columns_.push_back({.name = member.name + suffix});
      }
      SourceColumn& column = columns_[position];
      if (!is_first) {
        naming_notes_.push_back(
            fmt::format("The member {} differs from {} only in case, and is the column {}.",
                        Quoted(member.name), Quoted(columns_[first->second].name), column.name));
      }
      members_.emplace(member.name, position);
      evidence[position].Merge(member.evidence);
      column.type = evidence[position].NestedType();
      column.holds_strings = evidence[position].has_strings();
      column.holds_numbers = !column.holds_strings;
    }
  }

  TextFile text_;
  SourceOptions options_;
  JsonFraming framing_;
  MemberColumns members_;
  std::vector<std::string> naming_notes_;
  std::vector<SourceColumn> columns_;
  std::vector<std::string> notes_;
};

}  // namespace

bool LooksLikeJson(std::string_view head) {
  const auto take = [&](std::string_view marks) {
    head.remove_prefix(std::min(head.find_first_not_of(kJsonSpace), head.size()));
    const bool found = head.find_first_of(marks) == 0;
    head.remove_prefix(found ? 1 : 0);
    return found;
  };
  if (take("[") && (head.find_first_not_of(kJsonSpace) == head.npos || take("]"))) {
    return head.find_first_not_of(kJsonSpace) == head.npos;
  }
  // A CSV file may start with a GUID in braces.
  return take("{") && take("\"}");
}

std::unique_ptr<Source> OpenJson(TextFile text, const SourceOptions& options) {
  return std::make_unique<JsonSource>(std::move(text), options);
}

}  // namespace orrery::sources
