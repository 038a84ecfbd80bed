#pragma once

#include <string>

namespace orrery {

/// What all the texts that a condition wants have in common. Any part may be empty.
struct TextClue {
  std::string prefix;
  /// Lies anywhere in the text.
  std::string inner;
  std::string suffix;
};

}  // namespace orrery
