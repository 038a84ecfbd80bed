#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace orrery {

/// The settings that have been given a value. A name with a dot is the user's own, and holds any
/// text. Copies are cheap.
class Settings {
 public:
  using Values = std::map<std::string, std::string, std::less<>>;

  /// By their declared names, and the user's own in lower case.
  [[nodiscard]] const Values& values() const;
  /// Null unless it has been given a value.
  [[nodiscard]] const std::string* Find(std::string_view declared_name) const;
  /// Its value, or else its default. Requires: it has a definition.
  [[nodiscard]] std::string_view Get(std::string_view declared_name) const;

  /// No `value` takes the setting back to its default. Returns the name under which it is kept.
  /// Throws: kNotFound, kInvalidArgument and kUnsupported, changing nothing.
  std::string Set(std::string_view name, const std::optional<std::string>& value);
  /// Checks nothing.
  void Put(std::string_view declared_name, std::string_view value);

 private:
  /// Null while there are none.
  std::shared_ptr<const Values> values_;
};

/// What SET changes. Outside a transaction the two are alike.
struct SettingLayers {
  /// What outlasts the transaction, if that commits.
  Settings lasting;
  /// The same with what SET LOCAL has done.
  Settings local;
};

}  // namespace orrery
