#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/bind/backend_signal.h"

namespace orrery {

struct ShownSetting {
  std::string name;
  std::string value;
  std::string description;
};

/// What a statement may ask of its session while it is bound.
class SessionAccess {
 public:
  virtual ~SessionAccess() = default;

  [[nodiscard]] virtual std::vector<ShownSetting> settings() const = 0;
  /// Returns the value as SHOW will give it. No `value` means the default.
  virtual std::string SetConfig(std::string_view name, const std::optional<std::string>& value,
                                bool is_local) = 0;
  /// The schema of its temporary tables, which it may not have had until now.
  virtual std::string ClaimTemporarySchema() = 0;

  [[nodiscard]] virtual std::int32_t process_id() const = 0;
  /// Takes a process id, on any thread. It gives false unless the caller oversees such a client.
  [[nodiscard]] virtual std::function<bool(std::int32_t)> SenderOf(BackendSignal signal) const = 0;
};

}  // namespace orrery
