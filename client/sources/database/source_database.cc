#include "client/sources/database/source_database.h"

#include <algorithm>
#include <utility>

namespace orrery::sources {

void TidyUniqueKeys(TableKeys& keys) {
  std::vector<std::vector<std::string>>& unique = keys.unique_keys;
  std::ranges::sort(unique, {}, [](const auto& key) { return std::pair(key.size(), key); });
  unique.erase(std::unique(unique.begin(), unique.end()), unique.end());
  std::erase(unique, keys.primary_key);
}

std::optional<Type> DeclaredNumeric(int precision, int scale) {
  // A negative scale stands for zeros before the point.
  const int digits = scale < 0 ? precision - scale : std::max(precision, scale);
  if (precision <= 0 || digits > kMaxNumericDigits) {
    return std::nullopt;
  }
  return Type::Numeric(digits, std::max(scale, 0));
}

Type DeclaredChar(std::int64_t length) {
  return length < 1 || length > kMaxPaddedLength
             ? kTextType
             : Type{.id = TypeId::kChar, .max_length = static_cast<std::uint32_t>(length)};
}

Type DeclaredTime(Type type, int digits) {
  type.dropped_digits = digits < 0 ? 0 : std::max(kMicrosecondDigits - digits, 0);
  return type;
}

}  // namespace orrery::sources
