#include <fcntl.h>
#include <grpcpp/grpcpp.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "client/library/client.h"
#include "client/library/routing.h"
#include "proto/types/backup_marker.h"

namespace orrery {
namespace {

namespace fs = std::filesystem;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

void CheckIo(bool succeeded, const fs::path& path) {
  if (!succeeded) {
    Fail(ErrorCode::kIo, "Cannot write {}: {}.", path.string(), std::strerror(errno));
  }
}

/// A new file is its owner's alone. `flags` are for `open`, beside those of appending.
File OpenToAppend(const fs::path& path, int flags) {
  const int descriptor =
      open(path.c_str(), flags | O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  CheckIo(descriptor >= 0, path);
  File file(fdopen(descriptor, "a"), std::fclose);
  CheckIo(file != nullptr, path);
  return file;
}

void Sync(const File& file, const fs::path& path) {
  CheckIo(file && std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0, path);
}

File OpenFolder(const fs::path& path) { return {std::fopen(path.c_str(), "re"), std::fclose}; }

/// A copy under way. Its marker lists its files, so that the next attempt can remove those of one
/// that was killed, and no others.
class BackupFolder {
 public:
  explicit BackupFolder(fs::path path)
      : path_(std::move(path)), marker_path_(path_ / kUnfinishedBackupMarker) {
    std::error_code error;
    const bool is_new = fs::create_directories(path_, error);
    if (error) {
      Refuse(ErrorCode::kIo, error.message());
    }
    folder_ = OpenFolder(path_);
    CheckIo(folder_ != nullptr, path_);
    if (flock(fileno(folder_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      Refuse(ErrorCode::kAlreadyExists, "a server or another backup is using the folder");
    }
    RemoveEarlierAttempt();
    marker_ = OpenToAppend(marker_path_, O_TRUNC);
    if (is_new) {
      fs::permissions(path_, fs::perms::owner_all, error);  // Some file systems have no modes.
    }
    Sync(folder_, path_);
  }
  BackupFolder(const BackupFolder&) = delete;
  BackupFolder& operator=(const BackupFolder&) = delete;
  /// The marker stays, or the folder would open as an empty database.
  ~BackupFolder() {
    for (const std::string& name : names_) {
      std::remove((path_ / name).c_str());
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
    Sync(folder_, path_);
    Sync(OpenFolder(path_ / ".."), path_ / "..");
    marker_.reset();
    CheckIo(std::remove(marker_path_.c_str()) == 0, marker_path_);
    const BackupReport report{.file_count = std::exchange(names_, {}).size(),
                              .byte_count = byte_count_};
    Sync(folder_, path_);
    return report;
  }

 private:
  [[noreturn]] void Refuse(ErrorCode code, std::string_view reason) const {
    Fail(code, "Cannot back up into {}: {}.", path_.string(), reason);
  }

  void RemoveEarlierAttempt() const {
    std::set<std::string> listed;
    std::ifstream marker(marker_path_);
    for (std::string name; std::getline(marker, name);) {
      listed.insert(name);
    }
    std::vector<fs::path> leftovers;
    std::error_code error;
    for (const fs::path& file : fs::directory_iterator(path_, error)) {
      if (listed.contains(file.filename())) {
        leftovers.push_back(file);
      } else if (file.filename() != kUnfinishedBackupMarker) {
        Refuse(ErrorCode::kAlreadyExists, "the folder is not empty");
      }
    }
    if (error) {
      Refuse(ErrorCode::kIo, error.message());
    }
    for (const fs::path& file : leftovers) {
      CheckIo(std::remove(file.c_str()) == 0, file);
    }
  }

  void Open(const std::string& name) {
    Require(!name.empty() && name.find_first_of("/\n") == std::string::npos,
            "the files of a backup have plain names");
    Close();
    CheckIo(
        std::fprintf(marker_.get(), "%s\n", name.c_str()) > 0 && std::fflush(marker_.get()) == 0,
        marker_path_);
    file_ = OpenToAppend(path_ / name, O_EXCL);
    names_.push_back(name);
  }

  void Close() {
    if (file_) {
      Sync(file_, path_ / names_.back());
      file_.reset();
    }
  }

  fs::path path_;
  fs::path marker_path_;
  File folder_{nullptr, std::fclose};  ///< Holds the lock.
  File marker_{nullptr, std::fclose};
  std::vector<std::string> names_;
  File file_{nullptr, std::fclose};
  std::uint64_t byte_count_ = 0;
};

}  // namespace

BackupReport Client::Backup(const std::filesystem::path& folder, const CallOptions& options) const {
  BackupFolder copy(folder);
  transport::StreamingCall<grpc::ClientReader<v1::BackupResponse>> call(
      transport::RouteToPrimary(connection_, options));
  call.stream = call.stub().Backup(call.context(), {});
  for (v1::BackupResponse piece; call.Read(piece);) {
    copy.Append(piece.file_name(), piece.data());
  }
  return copy.Finish();
}

}  // namespace orrery
