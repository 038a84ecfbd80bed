#pragma once

#include <cstdio>
#include <memory>
#include <string>

namespace orrery::cli {

/// A file that is whole or absent: it is written beside its place under a hidden name, which an
/// error or a signal removes. A pipe or a device is written directly. There is at most one at a
/// time.
///
/// Every call throws kIo.
class OutputFile {
 public:
  explicit OutputFile(std::string name);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] std::FILE* get() const { return file_.get(); }
  /// Replaces any old file, whose permissions it keeps.
  void Commit();

 private:
  void Check(bool succeeded) const;

  std::string name_;
  /// With links followed. Both are empty if it is written directly.
  std::string path_;
  std::string draft_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace orrery::cli
