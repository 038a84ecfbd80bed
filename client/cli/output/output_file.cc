#include "client/cli/output/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <utility>

#include "proto/types/error.h"

namespace orrery::cli {
namespace {

std::atomic<const char*> unfinished_draft = nullptr;

void RemoveDraft() {
  if (const char* draft = unfinished_draft.exchange(nullptr)) {
    unlink(draft);
  }
}

void RemoveDraftOnSignals() {
  struct sigaction action{};
  action.sa_flags = SA_RESETHAND;
  action.sa_handler = [](int signal) {
    RemoveDraft();
    raise(signal);
  };
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ}) {
    // One that is ignored, as under nohup, stays so.
    if (struct sigaction old{};
        sigaction(signal, nullptr, &old) == 0 && old.sa_handler == SIG_DFL) {
      sigaction(signal, &action, nullptr);
    }
  }
}

}  // namespace

OutputFile::OutputFile(std::string name) : name_(std::move(name)) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::file_status old = fs::status(name_, ignored);
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    file_.reset(std::fopen(name_.c_str(), "we"));
    Check(file_ != nullptr);
    return;
  }
  Check(access(name_.c_str(), W_OK) == 0 || errno == ENOENT);
  path_ = fs::exists(old) ? fs::canonical(name_).string() : name_;
  draft_ = fs::path(path_).parent_path() / ".orrery-XXXXXX";
  RemoveDraftOnSignals();
  unfinished_draft = draft_.c_str();
  const int descriptor = mkostemp(draft_.data(), O_CLOEXEC);
  if (descriptor < 0) {
    unfinished_draft = nullptr;
  }
  Check(descriptor >= 0);
  file_.reset(fdopen(descriptor, "w"));
  if (fs::exists(old)) {
    fs::permissions(draft_, old.permissions(), ignored);
  }
}

OutputFile::~OutputFile() { RemoveDraft(); }

void OutputFile::Commit() {
  Check(std::fflush(get()) == 0 && (draft_.empty() || fsync(fileno(get())) == 0));
  Check(std::fclose(file_.release()) == 0);
  Check(draft_.empty() || std::rename(draft_.c_str(), path_.c_str()) == 0);
  unfinished_draft = nullptr;
}

void OutputFile::Check(bool succeeded) const {
  if (!succeeded) {
    Fail(ErrorCode::kIo, "Cannot write {}: {}.", name_, std::strerror(errno));
  }
}

}  // namespace orrery::cli
