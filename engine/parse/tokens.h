#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace orrery::parser {

enum class TokenKind { kIdentifier, kKeyword, kReservedWord, kLiteral, kParameter, kSymbol };

/// What a word may name without quotes.
enum class KeywordUse { kAnything, kColumn, kTypeOrFunction, kNothing };

struct Token {
  TokenKind kind = TokenKind::kSymbol;
  std::size_t position = 0;
  /// With its quotes, if any.
  std::string_view text;
  KeywordUse use = KeywordUse::kAnything;

  /// Whether it is this symbol, or this word without quotes.
  [[nodiscard]] bool Is(std::string_view word) const;
  [[nodiscard]] bool is_word() const { return kind <= TokenKind::kReservedWord; }
  [[nodiscard]] std::size_t end() const { return position + text.size(); }
  /// The name that a word stands for.
  [[nodiscard]] std::string Spelling() const;
};

/// Leaves out comments. A keyword after a dot is an identifier. The tokens point into `text`.
[[nodiscard]] std::vector<Token> Tokenize(std::string_view text);

/// libpg_query places its errors by character, from 1.
[[nodiscard]] std::size_t ByteOfCursor(std::string_view text, int cursor);

/// `name` as `quote_ident` gives it: in quotes only if it needs them, or has a capital.
[[nodiscard]] std::string QuoteUnlessPlain(const std::string& name);

}  // namespace orrery::parser
