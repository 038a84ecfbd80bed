#pragma once

#include <cstddef>
#include <cstdio>
#include <exception>
#include <memory>
#include <string>
#include <string_view>

namespace orrery::cli {

/// The reader has left, as `head` does.
class OutputClosed : public std::exception {};

enum class Paging { kNever, kIfLarge };

/// A file, or a pager once the text proves too large for the terminal. Destroying it
/// waits for the pager.
class Output {
 public:
  explicit Output(Paging paging = Paging::kNever, std::FILE* file = stdout);

  /// These throw OutputClosed, or kIo.
  void Write(std::string_view text);
  void Flush();

 private:
  void Send(std::string_view text);
  [[nodiscard]] bool HeldTextFits() const;

  std::FILE* file_;
  bool holding_;
  std::string held_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> pager_{nullptr, pclose};
};

}  // namespace orrery::cli
