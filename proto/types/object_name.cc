#include "proto/types/object_name.h"

#include <fmt/core.h>

#include <charconv>
#include <limits>

namespace orrery {
namespace {

constexpr std::size_t kOidDigits = 10;

}  // namespace

std::string ObjectNameValue(std::uint32_t oid, std::string_view name) {
  const std::string unnamed = oid == 0 ? "-" : std::to_string(oid);
  return fmt::format("{:0{}}{}", oid, kOidDigits, name.empty() ? unnamed : name);
}

std::uint32_t OidOf(std::string_view value) {
  return OidInPlaceOfName(value.substr(0, kOidDigits)).value_or(0);
}

std::string_view ShownNameOf(std::string_view value) { return value.substr(kOidDigits); }

std::optional<std::uint32_t> OidOfInteger(std::int64_t number) {
  const bool fits = number >= std::numeric_limits<std::int32_t>::min() &&
                    number <= std::numeric_limits<std::uint32_t>::max();
  return fits ? std::optional(static_cast<std::uint32_t>(number)) : std::nullopt;
}

std::optional<std::uint32_t> OidInPlaceOfName(std::string_view text) {
  std::uint32_t oid = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), oid);
  const bool is_number = error == std::errc{} && end == text.data() + text.size();
  return is_number || text == "-" ? std::optional(oid) : std::nullopt;
}

}  // namespace orrery
