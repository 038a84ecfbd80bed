#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// A value of regclass, regtype, regproc, regnamespace or regrole is held as its OID in ten digits
// and then its name. So it sorts as its number, and is shown without a catalog at hand.

namespace orrery {

/// Without a name it is shown as its number, or as `-` for 0.
[[nodiscard]] std::string ObjectNameValue(std::uint32_t oid, std::string_view name);
[[nodiscard]] std::uint32_t OidOf(std::string_view value);
[[nodiscard]] std::string_view ShownNameOf(std::string_view value);

/// As in PostgreSQL, a negative integer of 32 bits is the OID with the same bits. Nothing for a
/// number out of range.
[[nodiscard]] std::optional<std::uint32_t> OidOfInteger(std::int64_t number);
/// Nothing unless `text` is digits or `-`.
[[nodiscard]] std::optional<std::uint32_t> OidInPlaceOfName(std::string_view text);

}  // namespace orrery
