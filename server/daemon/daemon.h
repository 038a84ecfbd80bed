#pragma once

#include <memory>
#include <string>

#include "server/daemon/daemon_options.h"

namespace orrery {

/// An open data folder and the services on it.
class Daemon {
 public:
  /// Returns once it is listening. Throws: Error.
  explicit Daemon(const DaemonOptions& options);
  /// Turns unready, gives running requests the grace period, and cancels the rest.
  ~Daemon();

  /// With the real port in place of 0.
  [[nodiscard]] std::string address() const;

  void ReloadTokens();

 private:
  struct Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace orrery
