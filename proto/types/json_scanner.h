#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace orrery {

/// Arrays and objects within one another, in json and jsonb alike.
inline constexpr std::size_t kMaxJsonDepth = 256;
/// Throws: kBadValue past that.
void CheckJsonDepth(std::size_t depth);

/// Reads and checks JSON a token at a time. Unlike a library's parser it keeps what SQL can see:
/// every digit of a number, repeated keys, and the text of each value.
class JsonScanner {
 public:
  enum class Token : std::uint8_t {
    kNull,
    kFalse,
    kTrue,
    kNumber,
    kString,
    kKey,
    kBeginArray,
    kEndArray,
    kBeginObject,
    kEndObject,
    kEnd,    ///< After the whole value, and ever after.
    kFault,  ///< Likewise final.
  };

  explicit JsonScanner(std::string_view text) : text_(text) {}

  Token Next();
  /// Reads on to the end of the value whose first token was just read, and returns all its text.
  std::string_view FinishValue();

  /// The last token as it was written, with its quotes.
  [[nodiscard]] std::string_view written() const { return text_.substr(start_, next_ - start_); }
  /// The characters of the last string or key, until the next call. Half of a surrogate pair, and
  /// `\u0000`, are faults only here, as in PostgreSQL.
  std::string_view Characters();
  /// The arrays and objects that are open.
  [[nodiscard]] std::size_t depth() const { return open_.size(); }
  /// A sentence, or empty.
  [[nodiscard]] const std::string& fault() const { return fault_; }
  /// Ends the scan at the last token. `cause` goes after "At byte 7,".
  Token Fault(std::string_view cause);

 private:
  enum class Expected : std::uint8_t { kValue, kFirst, kColon, kSeparator };

  [[nodiscard]] char Peek() const { return next_ < text_.size() ? text_[next_] : '\0'; }
  bool Accept(char c);
  bool AcceptDigits();
  void StartToken();
  Token ReadValue();
  Token ReadString(Token token);
  Token ReadNumber();

  std::string_view text_;
  std::size_t start_ = 0;
  std::size_t next_ = 0;
  Expected expected_ = Expected::kValue;
  /// The closing bracket of each.
  std::string open_;
  bool has_escapes_ = false;
  std::string characters_;
  std::string fault_;
};

/// A sentence, or empty for valid JSON.
[[nodiscard]] std::string WhyNotJson(std::string_view text);
/// In quotes, with the escapes that PostgreSQL writes.
void AppendJsonString(std::string_view characters, std::string& text);

}  // namespace orrery
