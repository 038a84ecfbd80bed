#include "engine/system/settings.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/parse/names.h"
#include "engine/system/setting_definitions.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"

namespace orrery {
namespace {

/// They travel in a header of each request.
constexpr std::size_t kMaxSettingsBytes = 2048;

void CheckUsersOwnName(std::string_view name) {
  const auto is_allowed = [](char c) {
    return absl::ascii_isalnum(c) || !absl::ascii_isascii(c) || c == '_' || c == '.' || c == '$';
  };
  if (const auto parts = SplitAtDots(name);
      parts && parts->size() > 1 && std::ranges::all_of(name, is_allowed)) {
    return;
  }
  std::vector<std::string> known;
  for (const SettingDefinition& setting : SettingDefinitions()) {
    known.emplace_back(setting.name);
  }
  Fail(ErrorCode::kNotFound, "There is no setting \"{}\".{} SHOW ALL lists them.", name,
       Suggestion(name, known));
}

void CheckSettingsSize(std::size_t bytes) {
  if (bytes > kMaxSettingsBytes) {
    Fail(ErrorCode::kInvalidArgument,
         "The names and values of a session's settings may take {} bytes together.",
         kMaxSettingsBytes);
  }
}

}  // namespace

const Settings::Values& Settings::values() const {
  static const Values none;
  return values_ ? *values_ : none;
}

const std::string* Settings::Find(std::string_view declared_name) const {
  const auto found = values().find(declared_name);
  return found == values().end() ? nullptr : &found->second;
}

std::string_view Settings::Get(std::string_view declared_name) const {
  const std::string* value = Find(declared_name);
  return value != nullptr ? *value : FindSettingDefinition(declared_name)->default_value;
}

std::string Settings::Set(std::string_view name, const std::optional<std::string>& value) {
  CheckSettingsSize(name.size() + (value ? value->size() : 0));
  const SettingDefinition* definition = FindSettingDefinition(name);
  std::string key = definition != nullptr ? std::string(definition->name) : LowerCase(name);
  Values changed = values();
  if (value && value->find('\0') != std::string::npos) {
    Fail(ErrorCode::kInvalidArgument, "The value of {} cannot hold a zero byte.", name);
  }
  if (definition == nullptr) {
    CheckUsersOwnName(name);
    changed[key] = value.value_or("");
  } else if (!value) {
    changed.erase(key);
  } else if (definition->accept != nullptr) {
    changed[key] = definition->accept(*definition, *value);
  } else {
    Fail(sqlstate::kFixedSetting, "The setting {} cannot be changed.", key);
  }
  std::size_t bytes = 0;
  for (const auto& [other, text] : changed) {
    bytes += other.size() + text.size();
  }
  CheckSettingsSize(bytes);
  values_ = std::make_shared<const Values>(std::move(changed));
  return key;
}

void Settings::Put(std::string_view declared_name, std::string_view value) {
  Values changed = values();
  changed[std::string(declared_name)] = value;
  values_ = std::make_shared<const Values>(std::move(changed));
}

}  // namespace orrery
