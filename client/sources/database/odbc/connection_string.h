#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace orrery::sources::odbc {

/// `KEY=VALUE;...`, or the bare name of a data source.
class ConnectionString {
 public:
  /// Adds the password in ORRERY_ODBC_PASSWORD. Throws: kInvalidArgument, without quoting `text`.
  explicit ConnectionString(std::string_view text);

  /// For the driver manager.
  [[nodiscard]] const std::string& text() const { return text_; }
  /// For messages: only the attributes that say which database it is.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// A driver's message may quote the connection string.
  [[nodiscard]] std::string WithoutSecrets(std::string message) const;

 private:
  void Add(const std::string& key, const std::string& value);

  std::string text_;
  std::string name_ = "odbc:";
  std::vector<std::string> keys_;
  std::vector<std::string> secrets_;
};

}  // namespace orrery::sources::odbc
