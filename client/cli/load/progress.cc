#include "client/cli/load/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

#include "client/cli/terminal/display_text.h"
#include "client/cli/terminal/messages.h"
#include "proto/types/utf8.h"

namespace orrery::cli {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval(100);

}  // namespace

Progress::Progress(std::uint64_t extent, Display display)
    : on_terminal_(display == Display::kOnTerminal && isatty(STDERR_FILENO) != 0),
      extent_(extent) {}

void Progress::Advance(const std::string& label, std::uint64_t rows, std::uint64_t work) {
  rows_ += rows;
  work_ += work;
  const Clock::time_point now = Clock::now();
  if (!on_terminal_ || now - drawn_ < kRedrawInterval) {
    return;
  }
  drawn_ = now;
  const double seconds = std::chrono::duration<double>(now - started_).count();
  std::string line =
      fmt::format("{}: {} rows, {} rows/s", label, RoughCount(rows_), RoughCount(rows_ / seconds));
  if (extent_ > 0 && work_ > 0) {
    const double done = std::min(1.0, static_cast<double>(work_) / extent_);
    const long left = std::lround(seconds / done - seconds);
    line += fmt::format(", {:.0f}%, {}:{:02} left", done * 100, left / 60, left % 60);
  }
  Show(line);
}

void Progress::Show(const std::string& line) {
  if (!on_terminal_) {
    return;
  }
  // A line that wraps cannot be rewritten.
  const std::size_t columns = SizeOfTerminal(STDERR_FILENO).columns;
  std::string text = Printable(line);
  while (DisplayWidth(text) >= columns) {
    text.resize(FirstCharacters(text, CountCharacters(text) - 1).size());
  }
  std::fputs(("\r" + text + "\x1b[K").c_str(), stderr);
  shown_ = true;
}

void Progress::Clear() {
  if (std::exchange(shown_, false)) {
    std::fputs("\r\x1b[K", stderr);
  }
}

}  // namespace orrery::cli
