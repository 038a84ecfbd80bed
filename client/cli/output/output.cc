#include "client/cli/output/output.h"

#include <absl/strings/str_split.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "client/cli/terminal/display_text.h"
#include "proto/types/error.h"

namespace orrery::cli {
namespace {

const char* PagerCommand() {
  const char* pager = std::getenv("PAGER");
  return pager != nullptr ? pager : "command -v less >/dev/null && exec less -FRSX || exec more";
}

}  // namespace

Output::Output(Paging paging, std::FILE* file)
    : file_(file),
      holding_(paging == Paging::kIfLarge && isatty(STDOUT_FILENO) != 0 &&
               *PagerCommand() != '\0') {}

bool Output::HeldTextFits() const {
  const TerminalSize size = SizeOfTerminal(STDOUT_FILENO);
  std::size_t lines = 0;
  for (const absl::string_view line : absl::StrSplit(held_, '\n')) {
    if (++lines > size.rows || DisplayWidth({line.data(), line.size()}) > size.columns) {
      return false;
    }
  }
  return true;
}

void Output::Write(std::string_view text) {
  if (!holding_) {
    Send(text);
    return;
  }
  held_ += text;
  if (!HeldTextFits()) {
    holding_ = false;
    // NOLINTNEXTLINE(bugprone-command-processor): $PAGER is the user's own shell command.
    pager_.reset(popen(PagerCommand(), "we"));
    Flush();
  }
}

void Output::Flush() { Send(std::exchange(held_, {})); }

void Output::Send(std::string_view text) {
  std::FILE* file = pager_ ? pager_.get() : file_;
  if (std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0) {
    return;
  }
  if (errno == EPIPE || errno == EINTR) {
    throw OutputClosed();
  }
  Fail(ErrorCode::kIo, "Cannot write the result: {}.", std::strerror(errno));
}

}  // namespace orrery::cli
