#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>

namespace orrery {

/// As `text.find(part)`, but in linear time whatever the two hold.
inline std::size_t FindText(std::string_view text, std::string_view part) {
  if (part.size() <= 1 || text.empty()) {
    return text.find(part);
  }
  const void* found = memmem(text.data(), text.size(), part.data(), part.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

}  // namespace orrery
