#include "proto/types/error.h"

namespace orrery {

void FailFormatted(ErrorCode code, fmt::string_view format, fmt::format_args arguments) {
  throw Error(code, fmt::vformat(format, arguments));
}

}  // namespace orrery
