#include "engine/parse/question_marks.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace orrery::parser {
namespace {

/// False past either end.
bool IsAnyOf(std::span<const Token> tokens, std::size_t index,
             std::initializer_list<std::string_view> words) {
  return index < tokens.size() &&
         std::ranges::any_of(words, [&](std::string_view word) { return tokens[index].Is(word); });
}

/// A keyword that is not reserved is a name, except in the few phrases that lead up to a value.
bool KeywordIsName(std::span<const Token> tokens, std::size_t index) {
  if (IsAnyOf(tokens, index, {"first", "next"})) {
    return !IsAnyOf(tokens, index - 1, {"fetch"});
  }
  if (IsAnyOf(tokens, index, {"zone"})) {
    return !IsAnyOf(tokens, index - 1, {"time"});
  }
  if (IsAnyOf(tokens, index, {"rows", "range", "groups"})) {
    // What follows the offset of a frame cannot begin an operand.
    if (index + 2 >= tokens.size() || IsAnyOf(tokens, index + 2, {"preceding", "following"})) {
      return false;
    }
    return tokens[index + 2].kind != TokenKind::kSymbol || IsAnyOf(tokens, index + 2, {"(", "?"});
  }
  return !IsAnyOf(tokens, index, {"between", "by", "escape", "ilike", "is", "like", "similar"});
}

}  // namespace

std::vector<std::size_t> FindParameterMarks(std::span<const Token> tokens) {
  std::vector<std::size_t> marks;
  bool after_operand = false;
  // For each open parenthesis, whether it holds an operand; that of DISTINCT ON does not.
  std::vector<bool> open;
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    const Token& token = tokens[index];
    if (token.kind == TokenKind::kKeyword) {
      after_operand = KeywordIsName(tokens, index);
    } else if (token.kind != TokenKind::kSymbol) {
      after_operand = token.kind != TokenKind::kReservedWord || token.Is("end") || token.Is("null");
    } else if (token.Is("(")) {
      open.push_back(
          !IsAnyOf(tokens, index - 1, {"operator"}) &&
          !(IsAnyOf(tokens, index - 1, {"on"}) && IsAnyOf(tokens, index - 2, {"distinct"})));
      after_operand = false;
    } else if (token.Is(")") && !open.empty()) {
      after_operand = open.back();
      open.pop_back();
    } else if (after_operand && token.Is("@?")) {
      after_operand = false;
    } else {
      // To the scanner `?` is part of an operator, as in `a=?`.
      for (std::size_t offset = 0; offset < token.text.size(); ++offset) {
        const bool is_mark = token.text[offset] == '?' && !after_operand;
        if (is_mark) {
          marks.push_back(token.position + offset);
        }
        after_operand = is_mark || token.text[offset] == ']';
      }
    }
  }
  return marks;
}

}  // namespace orrery::parser
