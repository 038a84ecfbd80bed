#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/types/jsonb.h"

namespace orrery {

/// Makes one jsonb value after another, from their parts in order. In an object, `Key` comes before
/// each value; keys may come in any order, and the last of a repeated key wins.
///
/// Throws: kBadValue past `kMaxJsonDepth`, and for a NUL in a string or key.
class JsonbBuilder {
 public:
  void Null();
  void Boolean(bool value);
  void String(std::string_view characters);
  /// False, with nothing added, past the limits of digits. Requires: `text` is a number in JSON.
  [[nodiscard]] bool Number(std::string_view text);
  void Copy(Jsonb value);

  void BeginArray() { Begin(JsonbTag::kArray); }
  void BeginObject() { Begin(JsonbTag::kObject); }
  void Key(std::string_view key);
  void End();

  /// So far.
  [[nodiscard]] std::size_t byte_count() const { return bytes_.size(); }
  /// The whole value, which lasts until the next `Clear`.
  [[nodiscard]] std::string_view Finish();
  void Clear();

 private:
  struct Container {
    JsonbTag tag;
    std::size_t start;
    std::size_t first_member;
    std::size_t count = 0;
  };
  struct Member {
    std::size_t start;
    std::size_t key_size;
    std::size_t end = 0;
  };

  void StartValue();
  void Begin(JsonbTag tag);
  void AppendTerminated(std::string_view characters);
  /// Returns how many are left.
  std::size_t SortMembers(const Container& object);

  std::string bytes_;
  std::string scratch_;
  std::vector<Container> open_;
  std::vector<Member> members_;
  /// Digits that numbers show beyond those that were written, as `1e9` does.
  std::size_t implied_digits_ = 0;
};

/// Nothing for text that is not JSON, or that jsonb cannot hold. The result lasts until this
/// thread's next call.
[[nodiscard]] std::optional<std::string_view> ParseJsonb(std::string_view text);
/// A sentence, or empty.
[[nodiscard]] std::string WhyNotJsonb(std::string_view text);

}  // namespace orrery
