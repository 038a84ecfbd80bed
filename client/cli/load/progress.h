#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace orrery::cli {

/// One line on standard error that is rewritten as work goes on, if that is a terminal.
class Progress {
 public:
  enum class Display { kOnTerminal, kNever };

  /// `extent` is the whole work, or 0 if that is unknown.
  explicit Progress(std::uint64_t extent, Display display = Display::kOnTerminal);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { Clear(); }

  void Advance(const std::string& label, std::uint64_t rows, std::uint64_t work);
  /// Replaces the line at once.
  void Show(const std::string& line);
  void Clear();

 private:
  using Clock = std::chrono::steady_clock;

  bool on_terminal_;
  bool shown_ = false;
  std::uint64_t extent_;
  std::uint64_t work_ = 0;
  std::uint64_t rows_ = 0;
  Clock::time_point started_ = Clock::now();
  Clock::time_point drawn_;
};

}  // namespace orrery::cli
