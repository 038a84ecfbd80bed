#include "client/cli/commands.h"

namespace orrery::cli {

bool Run(const Connection& /*connection*/, const ImportCommand& /*command*/) {
  Fail(ErrorCode::kUnsupported, "import is not supported.");
}

}  // namespace orrery::cli
