#include "storage/catalog/grants.h"

#include <array>

namespace orrery {

std::string_view PrivilegeName(Privilege privilege) {
  constexpr std::array kNames = {"SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "USAGE"};
  return kNames.at(static_cast<std::size_t>(privilege));
}

}  // namespace orrery
