#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace orrery::cli {

/// The orreryd beside this program, on a socket that only this user can reach. It stops when this
/// object or this process ends. There is at most one at a time.
class PrivateDaemon {
 public:
  /// Returns once it is ready. Throws: kUnavailable, after the daemon has said why.
  PrivateDaemon(const std::string& data, const std::vector<std::string>& flags);
  PrivateDaemon(const PrivateDaemon&) = delete;
  PrivateDaemon& operator=(const PrivateDaemon&) = delete;
  ~PrivateDaemon() { Stop(); }

  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  void Stop();

  std::string address_;
  pid_t process_ = 0;
  int lifeline_ = -1;  ///< The daemon's standard input and output.
};

}  // namespace orrery::cli
