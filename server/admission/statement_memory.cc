#include "server/admission/statement_memory.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "engine/parse/sql_limits.h"

namespace orrery {
namespace {

// Measured peaks, rounded up. Long chains of operators cost the most.
constexpr std::size_t kCopiesOfText = 8;
constexpr std::size_t kScanBytesPerToken = 160;
constexpr std::size_t kTreeBytesPerToken = 400;

std::size_t CountWordsAndSymbols(std::string_view sql) {
  std::size_t count = 0;
  bool in_word = false;
  for (const char c : sql) {
    const bool is_letter = absl::ascii_isalnum(c) || c == '_' || !absl::ascii_isascii(c);
    count += (is_letter ? !in_word : !absl::ascii_isspace(c)) ? 1 : 0;
    in_word = is_letter;
  }
  return count;
}

}  // namespace

std::size_t StatementMemoryBytes(std::string_view sql) {
  if (sql.size() > kMaxSqlBytes) {
    return 0;  // It is refused unread.
  }
  const std::size_t tokens = CountWordsAndSymbols(sql);
  return kCopiesOfText * sql.size() + kScanBytesPerToken * tokens +
         kTreeBytesPerToken * std::min(tokens, kMaxStatementTokens);
}

}  // namespace orrery
