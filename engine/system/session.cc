#include "engine/system/session.h"

#include <array>

#include "engine/system/setting_definitions.h"
#include "proto/types/error.h"

namespace orrery {

std::string_view RoleName(Role role) {
  constexpr std::array kNames = {"limited", "read", "replica", "write", "admin"};
  return kNames.at(static_cast<std::size_t>(role));
}

void Caller::RequireRole(Role needed, std::string_view action) const {
  if (role < needed || (needed == Role::kReplica && role == Role::kWrite)) {
    Fail(ErrorCode::kPermissionDenied, "{} needs the {} role, but \"{}\" has the {} role.", action,
         RoleName(needed), name, RoleName(role));
  }
}

void Caller::RequireWriter(std::string_view action) const {
  if (role != Role::kLimited) {
    RequireRole(Role::kWrite, action);
  }
}

void Session::SetDefaultZone(const std::string& name) {
  if (!name.empty() || defaults.Find(kTimeZoneSetting) != nullptr) {
    defaults.Set(kTimeZoneSetting, name.empty() ? std::nullopt : std::optional(name));
  }
}

void Session::RequireState(std::string_view what) const {
  if (!keeps_state) {
    Fail(ErrorCode::kUnsupported,
         "This client keeps no session, so it would lose {} at once. Turn on its cookies, or in "
         "C++ use Client::NewSession.",
         what);
  }
}

}  // namespace orrery
