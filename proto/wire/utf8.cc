#include "proto/wire/utf8.h"

#include "proto/types/error.h"
#include "proto/types/utf8.h"

namespace orrery::wire {

std::string Utf8(std::string_view text, std::string_view what) {
  if (!IsUtf8(text)) {
    Fail(ErrorCode::kInvalidArgument, "{} is not valid UTF-8.", what);
  }
  return std::string(text);
}

}  // namespace orrery::wire
