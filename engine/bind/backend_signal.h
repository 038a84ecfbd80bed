#pragma once

namespace orrery {

/// What one session may ask of a PostgreSQL client's connection.
enum class BackendSignal {
  kCancel,     ///< What it is doing, if anything.
  kTerminate,  ///< Its connection.
};

}  // namespace orrery
