#pragma once

#include <string>

#include "engine/system/session.h"

namespace orrery::postgres {

/// Tells a client, by ParameterStatus, the settings that drivers follow.
class SettingReports {
 public:
  /// At the start of a session.
  void WriteAll(const Caller& caller, const Settings& in_force, std::string& out);
  void WriteChanges(const Settings& in_force, std::string& out);

 private:
  Settings reported_;
};

}  // namespace orrery::postgres
