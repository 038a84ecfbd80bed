#include <grpcpp/grpcpp.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "client/library/call.h"
#include "client/library/client.h"

namespace orrery {
namespace {

namespace fs = std::filesystem;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

void CheckIo(bool succeeded, const fs::path& path) {
  if (!succeeded) {
    Fail(ErrorCode::kIo, "Cannot write {}: {}.", path.string(), std::strerror(errno));
  }
}

void SyncFolder(const fs::path& path) {
  const File folder(std::fopen(path.c_str(), "re"), std::fclose);
  CheckIo(folder && fsync(fileno(folder.get())) == 0, path);
}

/// Files get their names only when all are durable. A copy that fails leaves none behind.
class BackupFolder {
 public:
  explicit BackupFolder(fs::path path) : path_(std::move(path)) {
    std::error_code error;
    fs::create_directories(path_, error);
    if (error || !fs::is_empty(path_, error)) {
      Fail(error ? ErrorCode::kIo : ErrorCode::kAlreadyExists, "Cannot back up into {}: {}.",
           path_.string(), error ? error.message() : "the folder is not empty");
    }
  }
  BackupFolder(const BackupFolder&) = delete;
  BackupFolder& operator=(const BackupFolder&) = delete;
  ~BackupFolder() {
    for (const std::string& name : names_) {
      std::remove(Partial(name).c_str());
    }
  }

  void Append(const std::string& name, const std::string& data) {
    if (names_.empty() || names_.back() != name) {
      Open(name);
    }
    CheckIo(std::fwrite(data.data(), 1, data.size(), file_.get()) == data.size(), path_ / name);
    byte_count_ += data.size();
  }

  BackupReport Finish() {
    Close();
    for (const std::string& name : names_) {
      if (name == names_.back()) {
        SyncFolder(path_);  // The last file names the others.
      }
      CheckIo(std::rename(Partial(name).c_str(), (path_ / name).c_str()) == 0, path_ / name);
    }
    SyncFolder(path_);
    SyncFolder(path_ / "..");
    return {.file_count = std::exchange(names_, {}).size(), .byte_count = byte_count_};
  }

 private:
  [[nodiscard]] fs::path Partial(const std::string& name) const {
    return path_ / (name + ".partial");
  }

  void Open(const std::string& name) {
    Require(!name.empty() && name.find('/') == std::string::npos,
            "the files of a backup have plain names");
    Close();
    file_.reset(std::fopen(Partial(name).c_str(), "wxe"));
    CheckIo(file_ != nullptr, path_ / name);
    names_.push_back(name);
  }

  void Close() {
    if (file_) {
      CheckIo(std::fflush(file_.get()) == 0 && fsync(fileno(file_.get())) == 0,
              path_ / names_.back());
      file_.reset();
    }
  }

  fs::path path_;
  std::vector<std::string> names_;
  File file_{nullptr, std::fclose};
  std::uint64_t byte_count_ = 0;
};

}  // namespace

BackupReport Client::Backup(const std::filesystem::path& folder, const CallOptions& options) const {
  BackupFolder copy(folder);
  transport::StreamingCall<grpc::ClientReader<v1::BackupResponse>> call(connection_, options);
  call.stream = call.stub().Backup(call.context(), {});
  for (v1::BackupResponse piece; call.Read(piece);) {
    copy.Append(piece.file_name(), piece.data());
  }
  return copy.Finish();
}

}  // namespace orrery
