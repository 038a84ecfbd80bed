#include "server/postgres/setting_reports.h"

#include <array>
#include <string_view>

#include "engine/system/setting_definitions.h"
#include "server/postgres/messages.h"

namespace orrery::postgres {
namespace {

constexpr auto kReportedSettings = std::to_array<std::string_view>(
    {"application_name", "client_encoding", "DateStyle", kDefaultReadOnlySetting,
     "integer_datetimes", "IntervalStyle", "server_encoding", "server_version",
     "standard_conforming_strings", kTimeZoneSetting});

void WriteStatus(std::string_view name, std::string_view value, std::string& out) {
  Reply(out, 'S').String(name).String(value);
}

}  // namespace

void SettingReports::WriteAll(const Caller& caller, const Settings& in_force, std::string& out) {
  for (const std::string_view name : kReportedSettings) {
    WriteStatus(name, in_force.Get(name), out);
  }
  WriteStatus(kStandbySetting, in_force.Get(kStandbySetting), out);
  WriteStatus(kSuperuserSetting, caller.role == Role::kAdmin ? "on" : "off", out);
  WriteStatus(kUserSetting, caller.name, out);
  reported_ = in_force;
}

void SettingReports::WriteChanges(const Settings& in_force, std::string& out) {
  if (in_force.values() == reported_.values()) {
    return;
  }
  for (const std::string_view name : kReportedSettings) {
    if (in_force.Get(name) != reported_.Get(name)) {
      WriteStatus(name, in_force.Get(name), out);
    }
  }
  reported_ = in_force;
}

}  // namespace orrery::postgres
