#include "proto/wire/utf8.h"

#include <simdjson.h>

#include "proto/types/error.h"

namespace orrery::wire {

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

std::string Utf8(std::string_view text, std::string_view what) {
  if (!IsUtf8(text)) {
    Fail(ErrorCode::kInvalidArgument, "{} is not valid UTF-8.", what);
  }
  return std::string(text);
}

}  // namespace orrery::wire
