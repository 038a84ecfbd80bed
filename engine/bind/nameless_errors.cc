#include "engine/bind/nameless_errors.h"

#include <re2/re2.h>

#include <string>

namespace orrery {

Error WithoutNames(const Error& error) {
  // A name may hold quotes itself.
  static const RE2 kName(R"re((?s)".*?"([ .,:]|$))re");
  std::string message = error.what();
  RE2::GlobalReplace(&message, kName, R"((hidden)\1)");
  return {error.kind(), message};
}

}  // namespace orrery
