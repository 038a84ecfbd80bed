#include "proto/types/error.h"

namespace orrery {

void FailFormatted(ErrorKind kind, fmt::string_view format, fmt::format_args arguments) {
  throw Error(kind, fmt::vformat(format, arguments));
}

}  // namespace orrery
