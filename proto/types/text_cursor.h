#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace orrery {

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsLetter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
constexpr bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr char LowerAscii(char c) { return IsLetter(c) ? static_cast<char>(c | 0x20) : c; }

constexpr bool EqualsIgnoringCase(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, LowerAscii, LowerAscii);
}

constexpr std::string_view TrimSpaces(std::string_view text) {
  while (!text.empty() && IsSpace(text.front())) {
    text.remove_prefix(1);
  }
  while (!text.empty() && IsSpace(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

/// Reads text from left to right. A call that finds nothing consumes nothing.
class TextCursor {
 public:
  explicit TextCursor(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  [[nodiscard]] std::string_view rest() const { return rest_; }
  /// Zero past the end.
  [[nodiscard]] char Peek(std::size_t ahead = 0) const {
    return ahead < rest_.size() ? rest_[ahead] : '\0';
  }

  std::string_view Take(std::size_t bytes) {
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  template <typename Predicate>
  std::string_view TakeWhile(Predicate matches, std::size_t most = std::string_view::npos) {
    std::size_t count = 0;
    while (count < std::min(most, rest_.size()) && matches(rest_[count])) {
      ++count;
    }
    return Take(count);
  }
  bool Accept(char c) { return !at_end() && rest_.front() == c && !Take(1).empty(); }
  /// In any case.
  bool AcceptWord(std::string_view word) {
    return EqualsIgnoringCase(rest_.substr(0, word.size()), word) && !Take(word.size()).empty();
  }
  /// Consumes a sign, if there is one. True for a minus.
  bool AcceptSign() { return !Accept('+') && Accept('-'); }
  void SkipSpaces() { TakeWhile(IsSpace); }

  /// Reads up to `most` digits, no more than 18, into `value`. Returns how many there were.
  std::size_t ReadDigits(std::int64_t& value, std::size_t most) {
    const std::string_view digits = TakeWhile(IsDigit, most);
    value = 0;
    for (const char digit : digits) {
      value = value * 10 + (digit - '0');
    }
    return digits.size();
  }

 private:
  std::string_view rest_;
};

}  // namespace orrery
