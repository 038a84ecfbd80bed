#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "proto/types/jsonb.h"

namespace orrery::sources {

struct JsonMember {
  std::string_view name;
  JsonKind kind = JsonKind::kNull;
  /// A number keeps every digit. An object or array has not been checked.
  std::string_view written;
  /// The same, but a string is without its quotes and escapes.
  std::string_view text = written;
};

/// Splits JSON objects into their members.
class ObjectReader {
 public:
  ObjectReader();
  ~ObjectReader();

  /// Returns the empty string, or else a sentence that says why `line` is not one object.
  /// Requires: `line` is part of a Chunk.
  [[nodiscard]] std::string Read(std::string_view line);
  /// Valid until the next `Read`, and empty if the last one failed.
  [[nodiscard]] const std::vector<JsonMember>& members() const { return members_; }

 private:
  struct Parser;

  std::unique_ptr<Parser> parser_;
  std::vector<JsonMember> members_;
};

}  // namespace orrery::sources
