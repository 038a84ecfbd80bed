#include "client/sources/database/source_database.h"

#include <algorithm>

namespace orrery::sources {

std::optional<Type> DeclaredNumeric(int precision, int scale) {
  // A negative scale stands for zeros before the point.
  const int digits = scale < 0 ? precision - scale : std::max(precision, scale);
  if (precision <= 0 || digits > kMaxNumericDigits) {
    return std::nullopt;
  }
  return Type::Numeric(digits, std::max(scale, 0));
}

}  // namespace orrery::sources
