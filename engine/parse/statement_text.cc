#include "engine/parse/statement_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "engine/parse/question_marks.h"
#include "engine/parse/sql_limits.h"

namespace orrery::parser {
namespace {

constexpr std::size_t kLongestPostgresName = 63;
constexpr char kStandInMark = '\x01';

/// The largest number if the digits are too many.
std::size_t NumberAfterMark(std::string_view text) {
  auto number = static_cast<std::size_t>(-1);
  std::from_chars(text.data() + 1, text.data() + text.size(), number);
  return number;
}

/// Its value is what stands between its quotes.
bool IsPlainString(std::string_view literal) {
  return literal.starts_with('\'') && literal.find('\'', 1) + 1 == literal.size();
}

/// The grammar would give it back as it is written.
bool IsPlainNumber(std::string_view literal) {
  return literal.front() >= '1' && literal.front() <= '9';
}

/// Whether what follows is a value, and no part of the syntax, as the length of a type is.
bool IsBeforeOperand(const Token& token) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"=", "<>", "!=", "<", "<=", ">", ">=", "between", "and"});
  return token.kind != TokenKind::kIdentifier &&
         std::ranges::any_of(kWords, [&](std::string_view word) { return token.Is(word); });
}

}  // namespace

StatementText::StatementText(std::span<const Token> tokens)
    : tokens_(tokens), parameter_marks_(FindParameterMarks(tokens)) {
  FindTryCasts();
  FindBlanks();
  Translate();
}

/// A table or a function may have that name, but no AS stands directly in its parentheses.
void StatementText::FindTryCasts() {
  std::vector<const Token*> before_open;
  for (std::size_t index = 1; index < tokens_.size(); ++index) {
    const Token& token = tokens_[index];
    if (token.Is("(")) {
      before_open.push_back(&tokens_[index - 1]);
    } else if (!before_open.empty() && token.Is(")")) {
      before_open.pop_back();
    } else if (!before_open.empty() && token.Is("as") && before_open.back()->Is("try_cast")) {
      try_casts_.insert(before_open.back()->position);
    }
  }
}

/// Other statements have constants that are options, and no expressions.
void StatementText::FindBlanks() {
  is_blanked_.resize(tokens_.size());
  if (!tokens_[0].Is("select") && !tokens_[0].Is("with")) {
    return;
  }
  for (std::size_t index = 1; index < tokens_.size(); ++index) {
    const Token& token = tokens_[index];
    if (token.kind != TokenKind::kLiteral) {
      continue;
    }
    const Token& before = tokens_[index - 1];
    const bool is_operand = IsBeforeOperand(before) ||
                            (before.Is("(") && tokens_[index - 2].Is("in")) ||
                            (before.Is(",") && is_blanked_[index - 2]);
    is_blanked_[index] = IsPlainString(token.text) || (is_operand && IsPlainNumber(token.text));
  }
}

const Token* StatementText::BlankedAt(std::size_t position) const {
  const std::span<const Token> rest = TokensFrom(position);
  return !rest.empty() && is_blanked_[tokens_.size() - rest.size()] ? rest.data() : nullptr;
}

bool StatementText::HasParameterMark(std::size_t begin, std::size_t end) const {
  const auto mark = std::ranges::lower_bound(parameter_marks_, begin);
  return mark != parameter_marks_.end() && *mark < end;
}

std::size_t StatementText::Position(std::size_t translated) const {
  if (translated >= translation_.size()) {
    return tokens_.back().end();
  }
  return tokens_[std::ranges::upper_bound(starts_, translated) - starts_.begin() - 1].position;
}

std::span<const Token> StatementText::TokensFrom(std::size_t position) const {
  return {std::ranges::lower_bound(tokens_, position, {}, &Token::position), tokens_.end()};
}

const Token* StatementText::StandsFor(std::string_view name) const {
  return name.starts_with(kStandInMark) ? &tokens_[NumberAfterMark(name)] : nullptr;
}

std::size_t StatementText::NumberOfGroup(std::size_t position) const {
  if (group_numbers_.empty()) {
    NumberGroups();
  }
  return group_numbers_.lower_bound(position)->second;
}

/// A group's number stands for it in the text of the one around it, so this takes one pass.
void StatementText::NumberGroups() const {
  std::map<std::string, std::size_t> numbers;
  std::vector<std::pair<std::size_t, std::string>> open(1);
  for (const Token& token : tokens_) {
    if (token.Is("(")) {
      open.emplace_back(token.position, "");
    } else if (token.Is(")")) {
      auto& [position, text] = open.back();
      const std::size_t number = numbers.emplace(std::move(text), numbers.size()).first->second;
      group_numbers_[position] = number;
      open.pop_back();
      open.back().second += fmt::format("({}) ", number);
    } else if (token.kind == TokenKind::kSymbol && HasParameterMark(token.position, token.end())) {
      open.back().second += fmt::format("?{} ", token.position);
    } else {
      open.back().second += token.is_word() ? LowerCase(token.text) : std::string(token.text);
      open.back().second += ' ';
    }
  }
}

void StatementText::NameSubquery(std::size_t position) {
  if (unnamed_subqueries_.size() == kMaxUnnamedSubqueries) {
    Reject(position, "More than {} subqueries in FROM have no alias. Give them aliases.",
           kMaxUnnamedSubqueries);
  }
  int depth = 0;
  for (const Token& token : TokensFrom(position)) {
    depth += static_cast<int>(token.Is("(")) - static_cast<int>(token.Is(")"));
    if (depth == 0) {
      unnamed_subqueries_.push_back(&token);
      break;
    }
  }
  Translate();
}

void StatementText::Translate() {
  translation_.clear();
  starts_.clear();
  parameter_count_ = 0;
  for (std::size_t index = TranslateDescribe(); index < tokens_.size(); ++index) {
    if (index > 0) {
      translation_ += ' ';
    }
    starts_.push_back(translation_.size());
    TranslateToken(index);
  }
}

/// Returns how many tokens it took.
std::size_t StatementText::TranslateDescribe() {
  const auto is = [&](std::size_t index, std::string_view word) {
    return index < tokens_.size() && tokens_[index].Is(word);
  };
  std::size_t taken = 0;
  if (is(0, "describe") || is(0, "desc")) {
    taken = 1;
  } else if (is(0, "show") && is(1, "columns") && (is(2, "from") || is(2, "in"))) {
    taken = 3;
  } else {
    return 0;
  }
  is_describe_ = true;
  starts_.assign(taken, 0);
  if (!is(taken, "select") && !is(taken, "with") && !is(taken, "values") && !is(taken, "table") &&
      !is(taken, "(")) {
    translation_ = "TABLE";
  }
  return taken;
}

void StatementText::TranslateToken(std::size_t index) {
  const Token& token = tokens_[index];
  if (token.kind == TokenKind::kSymbol) {
    for (std::size_t position = token.position; position < token.end(); ++position) {
      if (HasParameterMark(position, position + 1)) {
        CountParameter(token, parameter_count_ + 1, '?');
        translation_ += fmt::format(" ${} ", parameter_count_);
      } else {
        translation_ += token.text[position - token.position];
      }
    }
    if (token.Is(")") && std::ranges::count(unnamed_subqueries_, &token) > 0) {
      translation_ += fmt::format(" \"{}\"", kUnnamedSubquery);
    }
    return;
  }
  if (is_blanked_[index]) {
    translation_ += "''";
    return;
  }
  // The scanner takes the prefix of N'text' for that keyword, which a space after it would undo.
  if (token.kind == TokenKind::kKeyword && token.Is("n")) {
    translation_ += "NCHAR";
    return;
  }
  if (IsTryCast(token.position)) {
    translation_ += "CAST";
    return;
  }
  if (token.kind == TokenKind::kParameter) {
    CountParameter(token, NumberAfterMark(token.text), '$');
  } else if (token.kind == TokenKind::kIdentifier) {
    const std::string name = token.Spelling();
    if (name.size() > kMaxNameBytes) {
      Reject(token.position, "This name is longer than {} bytes.", kMaxNameBytes);
    }
    if (name.size() > kLongestPostgresName || name.starts_with(kStandInMark)) {
      translation_ += fmt::format("\"{}{}\"", kStandInMark, index);
      return;
    }
  }
  translation_ += token.text;
}

void StatementText::CountParameter(const Token& token, std::size_t number, char style) {
  if (parameter_style_.value_or(style) != style) {
    Reject(token.position, "A statement cannot have both ? and $n parameters.");
  }
  if (number == 0 || number > kMaxParameters) {
    Reject(token.position, "Parameters are numbered from 1 to {}.", kMaxParameters);
  }
  parameter_style_ = style;
  parameter_count_ = std::max(parameter_count_, number);
}

}  // namespace orrery::parser
