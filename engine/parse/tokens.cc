#include "engine/parse/tokens.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_replace.h>
#include <pg_query.h>
#include <pg_query/pg_query.pb-c.h>

#include <span>

#include "engine/parse/fail_at.h"
#include "engine/parse/keywords.h"
#include "engine/parse/message_arena.h"
#include "engine/parse/names.h"
#include "proto/types/qualified_name.h"
#include "proto/types/sql_states.h"

namespace orrery::parser {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

TokenKind KindOf(const PgQuery__ScanToken& token) {
  switch (token.token) {
    case PG_QUERY__TOKEN__IDENT:
    case PG_QUERY__TOKEN__UIDENT:
      return TokenKind::kIdentifier;
    case PG_QUERY__TOKEN__ICONST:
    case PG_QUERY__TOKEN__FCONST:
    case PG_QUERY__TOKEN__SCONST:
    case PG_QUERY__TOKEN__USCONST:
    case PG_QUERY__TOKEN__BCONST:
    case PG_QUERY__TOKEN__XCONST:
      return TokenKind::kLiteral;
    case PG_QUERY__TOKEN__PARAM:
      return TokenKind::kParameter;
    default:
      break;
  }
  if (token.keyword_kind == PG_QUERY__KEYWORD_KIND__NO_KEYWORD) {
    return TokenKind::kSymbol;
  }
  return token.keyword_kind == PG_QUERY__KEYWORD_KIND__RESERVED_KEYWORD ? TokenKind::kReservedWord
                                                                        : TokenKind::kKeyword;
}

KeywordUse UseOf(const PgQuery__ScanToken& token) {
  switch (token.keyword_kind) {
    case PG_QUERY__KEYWORD_KIND__COL_NAME_KEYWORD:
      return KeywordUse::kColumn;
    case PG_QUERY__KEYWORD_KIND__TYPE_FUNC_NAME_KEYWORD:
      return KeywordUse::kTypeOrFunction;
    case PG_QUERY__KEYWORD_KIND__RESERVED_KEYWORD:
      return KeywordUse::kNothing;
    default:
      return KeywordUse::kAnything;
  }
}

[[noreturn]] void FailToScan(std::string_view text, const PgQueryError& error) {
  // The message goes on to quote all the rest of the text.
  std::string_view message = error.message;
  message = message.substr(0, message.find(" at or near "));
  FailAt(ByteOfCursor(text, error.cursorpos), sqlstate::kSyntaxError, "Syntax error: {}.", message);
}

}  // namespace

bool Token::Is(std::string_view word) const { return SameName(text, word); }

std::string Token::Spelling() const {
  if (!text.starts_with('"')) {
    return std::string(text);
  }
  return absl::StrReplaceAll({text.data() + 1, text.size() - 2}, {{"\"\"", "\""}});
}

std::vector<Token> Tokenize(std::string_view text) {
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    Reject(zero, "SQL cannot hold a zero byte. If this is UTF-16, save it as UTF-8.");
  }
  std::string terminated(text);
  if (text.starts_with(kByteOrderMark)) {
    terminated.replace(0, kByteOrderMark.size(), kByteOrderMark.size(), ' ');
  }
  const PgQueryScanResult result = pg_query_scan(terminated.c_str());
  const absl::Cleanup free_result = [&] { pg_query_free_scan_result(result); };
  if (result.error != nullptr) {
    FailToScan(terminated, *result.error);
  }
  MessageArena arena;
  const PgQuery__ScanResult& scan =
      arena.Unpack(pg_query__scan_result__unpack, result.pbuf.data, result.pbuf.len);

  std::vector<Token> tokens;
  tokens.reserve(scan.n_tokens);
  for (const PgQuery__ScanToken* scanned : std::span(scan.tokens, scan.n_tokens)) {
    if (scanned->token == PG_QUERY__TOKEN__SQL_COMMENT ||
        scanned->token == PG_QUERY__TOKEN__C_COMMENT) {
      continue;
    }
    const auto position = static_cast<std::size_t>(scanned->start);
    if (scanned->token == PG_QUERY__TOKEN__UIDENT || scanned->token == PG_QUERY__TOKEN__USCONST) {
      Refuse(position, "The U& prefix", "Write the characters themselves, or use E'\\u00e9'.");
    }
    Token token{KindOf(*scanned), position, text.substr(position, scanned->end - scanned->start),
                UseOf(*scanned)};
    if (token.is_word() && !tokens.empty() && tokens.back().Is(".")) {
      token.kind = TokenKind::kIdentifier;
    }
    tokens.push_back(token);
  }
  return tokens;
}

std::size_t ByteOfCursor(std::string_view text, int cursor) {
  for (std::size_t byte = 0; byte < text.size(); ++byte) {
    const bool starts_character = (static_cast<unsigned char>(text[byte]) & 0xC0) != 0x80;
    if (starts_character && --cursor <= 0) {
      return byte;
    }
  }
  return text.size();
}

std::string QuoteUnlessPlain(const std::string& name) {
  const bool is_word =
      !name.empty() && (name[0] < '0' || name[0] > '9') &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
  const auto keyword = Keywords().find(name);
  const bool is_free = keyword == Keywords().end() || keyword->second == KeywordUse::kAnything;
  return is_word && is_free ? name : QuoteIdentifier(name);
}

}  // namespace orrery::parser
