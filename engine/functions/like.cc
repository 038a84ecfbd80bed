#include "engine/functions/like.h"

#include <algorithm>
#include <vector>

#include "engine/functions/characters.h"
#include "engine/functions/registry.h"
#include "engine/functions/text_search.h"
#include "proto/types/error.h"
#include "proto/types/utf8.h"

namespace orrery {
namespace {

using Text = std::string_view;

constexpr Text kLikeOperator = "~~";

/// A pattern as the pieces between its `%` signs. Each piece has a fixed number of characters, so
/// the earliest place for it is the best, and matching never goes back.
class LikePattern {
 public:
  explicit LikePattern(Text pattern) : pieces_(1) {
    for (std::size_t i = 0; i < pattern.size(); ++i) {
      if (pattern[i] == '%') {
        // `%%` is `%`.
        if (pieces_.size() == 1 || !pieces_.back().bytes.empty()) {
          pieces_.emplace_back();
        }
      } else if (pattern[i] == '_') {
        pieces_.back().bytes += kAnyCharacter;
        pieces_.back().is_literal = false;
      } else if (pattern[i] != '\\') {
        pieces_.back().bytes += pattern[i];
      } else if (i + 1 < pattern.size()) {
        pieces_.back().bytes += pattern[++i];
      } else {
        Fail(ErrorCode::kInvalidArgument, "A LIKE pattern must not end with its escape character.");
      }
    }
  }

  [[nodiscard]] bool Matches(Text text, WorkMeter& meter) const {
    if (!SkipPrefix(pieces_.front(), text)) {
      return false;
    }
    if (pieces_.size() == 1) {
      return text.empty();
    }
    return std::all_of(pieces_.begin() + 1, pieces_.end() - 1,
                       [&](const Piece& piece) { return SkipPast(piece, text, meter); }) &&
           IsSuffix(pieces_.back(), text);
  }

  /// Bytes that every match holds, and that `Matches` has to search for. May be empty.
  [[nodiscard]] Text LongestInnerLiteral() const {
    Text longest;
    for (std::size_t index = 1; index + 1 < pieces_.size(); ++index) {
      if (pieces_[index].is_literal && pieces_[index].bytes.size() > longest.size()) {
        longest = pieces_[index].bytes;
      }
    }
    return longest;
  }

  [[nodiscard]] TextClue Clue() const {
    const std::string& first = pieces_.front().bytes;
    const std::string& last = pieces_.back().bytes;
    return {.prefix = first.substr(0, first.find(kAnyCharacter)),
            .inner = std::string(LongestInnerLiteral()),
            .suffix = last.substr(last.rfind(kAnyCharacter) + 1)};
  }

 private:
  /// Stands for `_`. It is never a byte of UTF-8.
  static constexpr char kAnyCharacter = '\xFF';

  struct Piece {
    std::string bytes;
    bool is_literal = true;
  };

  static bool SkipPrefix(const Piece& piece, Text& text) {
    for (const char byte : piece.bytes) {
      if (text.empty() || (byte != kAnyCharacter && byte != text.front())) {
        return false;
      }
      text.remove_prefix(byte == kAnyCharacter ? FirstCharacters(text, 1).size() : 1);
    }
    return true;
  }

  static bool SkipPast(const Piece& piece, Text& text, WorkMeter& meter) {
    if (piece.is_literal) {
      const std::size_t found = FindText(text, piece.bytes);
      text.remove_prefix(found == Text::npos ? 0 : found + piece.bytes.size());
      return found != Text::npos;
    }
    for (; text.size() >= piece.bytes.size(); TakeCharacter(text)) {
      Text rest = text;
      if (SkipPrefix(piece, rest)) {
        text = rest;
        return true;
      }
      meter.Add(text.size() - rest.size());
    }
    return false;
  }

  static bool IsSuffix(const Piece& piece, Text text) {
    if (piece.is_literal) {
      return text.ends_with(piece.bytes);
    }
    if (text.size() < piece.bytes.size()) {
      return false;
    }
    const std::size_t length = CountCharacters(text);
    text.remove_prefix(
        FirstCharacters(text, length - std::min(length, CountCharacters(piece.bytes))).size());
    return SkipPrefix(piece, text);
  }

  std::vector<Piece> pieces_;
};

Prepared PrepareLike(const Preparation& preparation) {
  return {[pattern = LikePattern(preparation.settings[0].As<Text>())](const Call& call) {
    WorkMeter meter;
    const Text literal = pattern.LongestInnerLiteral();
    if (literal.empty() || call.arguments[0].constant) {
      return MapRows<Text>(call, [&](Text text) { return pattern.Matches(text, meter); });
    }
    const auto texts = call.arguments[0].column.values<Text>();
    const std::vector<std::uint8_t> may_match = FlagTextsWith(texts, literal);
    ResultWriter writer(call, ResultWriter::Nulls::kFromArguments);
    for (std::size_t row = 0; row < texts.size(); ++row) {
      meter.Add(texts[row].size());
      writer.Write(row, may_match[row] != 0 && pattern.Matches(texts[row], meter));
    }
    return writer.Finish();
  }};
}

Prepared PrepareLikeInAnyCase(const Preparation& preparation) {
  return {
      [pattern = LikePattern(ToLowerCase(preparation.settings[0].As<Text>()))](const Call& call) {
        WorkMeter meter;
        return MapRows<Text>(call,
                             [&](Text text) { return pattern.Matches(ToLowerCase(text), meter); });
      }};
}

/// Rewrites a pattern with an ESCAPE clause to use the backslash.
std::string WithBackslashes(Text pattern, Text escape) {
  if (CountCharacters(escape) > 1) {
    Fail(ErrorCode::kBadValue, "ESCAPE takes one character, or none.");
  }
  std::string result;
  for (bool escaped = false; !pattern.empty();) {
    const Text character = TakeCharacter(pattern);
    const bool escapes = !escaped && character == escape;
    result += escapes ? "\\" : (character == "\\" && !escaped ? "\\\\" : character);
    escaped = escapes;
  }
  return result;
}

}  // namespace

std::optional<TextClue> ClueOfLike(const Expression& call) {
  if (call.kind != ExpressionKind::kCall || call.function->name != kLikeOperator) {
    return std::nullopt;
  }
  const Expression& pattern = *call.arguments[1];
  if (pattern.kind != ExpressionKind::kConstant || pattern.constant.is_null()) {
    return std::nullopt;
  }
  return LikePattern(pattern.constant.As<Text>()).Clue();
}

void AddLikeFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  registry.AddPrepared(kLikeOperator, {kText, kTextSetting}, kBooleanType, PrepareLike);
  registry.AddPrepared("~~*", {kText, kTextSetting}, kBooleanType, PrepareLikeInAnyCase);
  registry.Add("like_escape", {kText, kText}, kTextType, WithBackslashes);
}

}  // namespace orrery
