#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/system/activity.h"
#include "runtime/mutex.h"

namespace orrery {

/// Named tokens, from a file with a line `NAME ROLE sha256:HEX` for each. Tokens are long and
/// random, so a fast hash without salt is enough.
///
/// Thread safety: safe.
class TokenFile {
 public:
  /// Throws: Error, naming the file and line.
  explicit TokenFile(std::filesystem::path path);

  /// Returns the number of tokens. Throws as the constructor does, and then keeps the old ones.
  std::size_t Reload();

  /// Takes the same time wherever `token` differs from a real one.
  [[nodiscard]] std::optional<Caller> Find(std::string_view token) const;

  /// Ignores letter case.
  [[nodiscard]] bool HasLimited(std::string_view name) const;

  /// Makes a token, appends its hash to the file, which it creates if need be, and returns it.
  static std::string Add(const std::filesystem::path& path, std::string_view name,
                         std::string_view role);

 private:
  struct Entry {
    Caller caller;
    std::string hash;
  };

  static Entry ParseLine(std::string_view line);
  static std::vector<Entry> Parse(const std::filesystem::path& path, std::string text);

  const std::filesystem::path path_;
  mutable Mutex mutex_;
  std::vector<Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery
