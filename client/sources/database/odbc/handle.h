#pragma once

#include <sql.h>
#include <sqlext.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "client/sources/database/odbc/connection_string.h"
#include "client/sources/database/odbc/utf16.h"

namespace orrery::sources::odbc {

/// Owns an environment, a connection or a statement. Its parent must outlive it.
class Handle {
 public:
  /// An environment. `target` must outlive it.
  explicit Handle(const ConnectionString& target);
  Handle(SQLSMALLINT type, const Handle& parent);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  [[nodiscard]] SQLHANDLE get() const { return handle_; }
  [[nodiscard]] const std::string& source_name() const { return target_.name(); }

  /// Takes the result of a call on this handle. False means that there is no more data.
  /// Throws: Error, with the driver's diagnostics, if the call failed.
  bool Check(SQLRETURN result) const;

 private:
  const ConnectionString& target_;
  SQLSMALLINT type_;
  SQLHANDLE handle_ = nullptr;
};

/// Both give the statement.
[[nodiscard]] std::unique_ptr<Handle> Prepare(const Handle& connection, const std::string& sql);
std::unique_ptr<Handle> Execute(const Handle& connection, const std::string& sql,
                                std::optional<std::size_t> row_limit = std::nullopt);

/// ODBC passes numbers where it declares pointers.
inline SQLPOINTER AsPointer(std::uintptr_t number) {
  return reinterpret_cast<SQLPOINTER>(number);  // NOLINT(performance-no-int-to-ptr)
}

inline SQLWCHAR* AsWide(std::u16string& text) { return reinterpret_cast<SQLWCHAR*>(text.data()); }

/// The text that `fill(buffer, characters)` writes, with a terminator, into a large enough buffer.
template <typename Fill>
std::string ReadWideText(Fill fill) {
  constexpr SQLSMALLINT kCharacters = 2048;
  std::u16string text(kCharacters, u'\0');
  fill(AsWide(text), kCharacters);
  return ToUtf8(text.c_str()).value_or("");
}

}  // namespace orrery::sources::odbc
