#include "engine/parse/fail_at.h"

namespace orrery {

void FailFormattedAt(std::size_t position, ErrorKind kind, fmt::string_view format,
                     fmt::format_args arguments) {
  throw Error(kind, fmt::vformat(format, arguments)).At(position);
}

void Refuse(std::size_t position, std::string_view feature, std::string_view remedy) {
  FailAt(position, ErrorCode::kUnsupported, "{} is not supported.{}{}", feature,
         remedy.empty() ? "" : " ", remedy);
}

}  // namespace orrery
