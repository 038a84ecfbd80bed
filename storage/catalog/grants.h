#pragma once

#include <compare>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>

namespace orrery {

/// Files hold these numbers. `kUsage` is for schemas, and the first three are also for columns.
enum class Privilege : std::uint8_t { kSelect, kInsert, kUpdate, kDelete, kTruncate, kUsage };

/// As SQL writes it, such as `SELECT`.
[[nodiscard]] std::string_view PrivilegeName(Privilege privilege);

/// The grantee that stands for every caller.
inline constexpr std::string_view kEveryone = "public";

struct Grant {
  /// A caller's name in lower case, or `kEveryone`.
  std::string grantee;
  Privilege privilege = Privilege::kSelect;

  friend auto operator<=>(const Grant&, const Grant&) = default;
};

using Grants = std::set<Grant>;

}  // namespace orrery
