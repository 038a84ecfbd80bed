#pragma once

#include <chrono>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace orrery {

inline constexpr std::string_view kTimeZoneSetting = "TimeZone";
inline constexpr std::string_view kSearchPathSetting = "search_path";
inline constexpr std::string_view kStatementTimeoutSetting = "statement_timeout";
inline constexpr std::string_view kMessageLevelSetting = "client_min_messages";
inline constexpr std::string_view kUserSetting = "session_authorization";
inline constexpr std::string_view kSuperuserSetting = "is_superuser";
inline constexpr std::string_view kReadOnlySetting = "transaction_read_only";
inline constexpr std::string_view kDefaultReadOnlySetting = "default_transaction_read_only";
inline constexpr std::string_view kStandbySetting = "in_hot_standby";
inline constexpr std::string_view kDatabaseIdSetting = "database_id";
inline constexpr std::string_view kLastCommitSetting = "last_commit";
inline constexpr std::string_view kMinCommitSetting = "min_commit";

struct SettingDefinition {
  std::string_view name;
  std::string_view default_value;
  /// Gives a value as SHOW prints it. Throws if Orrery cannot honour it. Null if it is read-only.
  std::string (*accept)(const SettingDefinition& setting, std::string_view value);
  std::string_view description;

  /// As in PostgreSQL, these last no longer than the transaction even without LOCAL.
  [[nodiscard]] bool is_always_local() const { return name.starts_with("transaction_"); }
};

/// Every setting, by name.
[[nodiscard]] std::span<const SettingDefinition> SettingDefinitions();
/// Ignores letter case. Null for an unknown name.
[[nodiscard]] const SettingDefinition* FindSettingDefinition(std::string_view name);

/// The one value that SET means by a list. Throws: kInvalidArgument if the setting takes no list.
[[nodiscard]] std::string JoinSettingValues(std::string_view name,
                                            std::span<const std::string> values);

/// These read values of their settings. Throws: kInvalidArgument.
[[nodiscard]] std::vector<std::string> ParseSearchPath(std::string_view value);
[[nodiscard]] std::chrono::milliseconds ParseTimeout(std::string_view value);

}  // namespace orrery
