#pragma once

#include <absl/time/time.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "engine/expression/operand.h"

namespace orrery {

/// One function applied to one batch.
struct Call {
  std::span<const Operand> arguments;
  std::size_t rows = 0;  ///< Never zero.
  Type type;             ///< Of the result.
  absl::TimeZone zone;   ///< The request's.
};

/// Must be safe to call from several threads at once.
using Kernel = std::function<Column(const Call&)>;

/// How a function depends on its one argument that is not a constant. The defaults promise nothing.
struct Dependence {
  /// It sees a finite argument only through `floor(argument / resolution)`, on `zone`'s clock.
  std::int64_t resolution = 1;
  /// A greater argument never gives a lesser result, except near a change of `zone`'s offset.
  bool rising = false;
  absl::TimeZone zone = absl::UTCTimeZone();
};

/// What a `kCall` runs. In one statement, the name, arguments and type determine the result.
struct BoundFunction {
  std::string name;
  Kernel kernel;
  absl::TimeZone zone = absl::UTCTimeZone();
  Dependence dependence;
  /// A NULL argument always makes the result NULL.
  bool strict = true;
  bool is_volatile = false;
};

}  // namespace orrery
