#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <grpcpp/grpcpp.h>
#include <sys/file.h>
#include <unistd.h>
// So that programs which use this library need not link another.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <map>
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

File OpenToRead(const fs::path& path) { return {std::fopen(path.c_str(), "re"), std::fclose}; }

/// The files of a backup that a later one builds on. Their checksums go to the server, so whatever
/// has become of it, only bytes that are right are used again.
class EarlierBackup {
 public:
  EarlierBackup() = default;
  EarlierBackup(fs::path path, const std::stop_token& stop)
      : path_(std::move(path)), folder_(OpenToRead(path_)) {
    std::error_code error;
    if (!folder_ || !fs::exists(path_ / "manifest", error)) {
      Refuse(ErrorCode::kNotFound, "there is no backup there");
    }
    if (fs::exists(path_ / kUnfinishedBackupMarker, error)) {
      Refuse(ErrorCode::kInvalidArgument, "it is unfinished");
    }
    if (flock(fileno(folder_.get()), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      Refuse(ErrorCode::kInvalidArgument, "a server is using the folder");
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(path_, error)) {
      if (entry.is_regular_file(error) && !entry.is_symlink(error) && IsNumbered(entry.path())) {
        Describe(entry.path(), stop);
      }
    }
  }

  [[nodiscard]] const v1::BackupRequest& request() const { return request_; }

  /// Gives `target` the first `bytes` of the file of its name. Only a file that `stays_as_it_is`
  /// may become a link. A server that later appends to a link makes its own copy first.
  void Supply(const fs::path& target, std::uint64_t bytes, bool stays_as_it_is) const {
    const auto held = lengths_.find(target.filename());
    Require(held != lengths_.end() && held->second == bytes, "the server keeps only what is held");
    const fs::path source = path_ / target.filename();
    std::error_code error;
    if (stays_as_it_is && link(source.c_str(), target.c_str()) == 0) {
      return;
    }
    if (!fs::copy_file(source, target, error)) {
      Fail(ErrorCode::kIo, "Cannot copy {} to {}: {}.", source.string(), target.string(),
           error.message());
    }
    fs::permissions(target, fs::perms::owner_read | fs::perms::owner_write, error);
  }

 private:
  [[noreturn]] void Refuse(ErrorCode code, std::string_view reason) const {
    Fail(code, "Cannot build on {}: {}. Name another backup, or take a whole one.", path_.string(),
         reason);
  }

  static bool IsNumbered(const fs::path& file) {
    const std::string name = file.filename();
    return absl::ascii_isdigit(name.front()) && std::ranges::all_of(name, absl::ascii_isgraph);
  }

  /// A file that cannot be read is left out, and so comes from the server.
  void Describe(const fs::path& path, const std::stop_token& stop) {
    constexpr std::size_t kBufferBytes = std::size_t{256} << 10;
    std::ifstream input(path, std::ios::binary);
    std::vector<char> buffer(kBufferBytes);
    XXH3_state_t hash;
    XXH3_INITSTATE(&hash);
    XXH3_64bits_reset(&hash);
    std::uint64_t length = 0;
    while (input) {
      if (stop.stop_requested()) {
        Fail(ErrorCode::kCancelled, "The request was cancelled.");
      }
      input.read(buffer.data(), kBufferBytes);
      XXH3_64bits_update(&hash, buffer.data(), input.gcount());
      length += input.gcount();
    }
    if (input.eof() && !input.bad()) {
      v1::BackupRequest::File& file = *request_.add_files();
      file.set_name(path.filename());
      file.set_length(lengths_[file.name()] = length);
      file.set_checksum(XXH3_64bits_digest(&hash));
    }
  }

  fs::path path_;
  File folder_{nullptr, std::fclose};  ///< Holds the lock.
  v1::BackupRequest request_;
  std::map<std::string, std::uint64_t> lengths_;
};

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
    folder_ = OpenToRead(path_);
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

  void Take(const v1::BackupResponse& piece, const EarlierBackup& earlier) {
    const std::string& name = piece.file_name();
    const std::string& data = piece.data();
    if (name.empty()) {
      return;
    }
    if (names_.empty() || names_.back() != name) {
      Start(name);
      if (piece.offset() > 0) {
        earlier.Supply(path_ / name, piece.offset(), data.empty());
        reused_byte_count_ += piece.offset();
        // It may be a link, which must not be written to.
        file_ = data.empty() ? OpenToRead(path_ / name) : OpenToAppend(path_ / name, 0);
        CheckIo(file_ != nullptr, path_ / name);
      } else {
        file_ = OpenToAppend(path_ / name, O_EXCL);
      }
    }
    CheckIo(std::fwrite(data.data(), 1, data.size(), file_.get()) == data.size(), path_ / name);
    byte_count_ += data.size();
  }

  BackupReport Finish() {
    Close();
    Sync(folder_, path_);
    Sync(OpenToRead(path_ / ".."), path_ / "..");
    marker_.reset();
    CheckIo(std::remove(marker_path_.c_str()) == 0, marker_path_);
    const BackupReport report{.file_count = std::exchange(names_, {}).size(),
                              .byte_count = byte_count_ + reused_byte_count_,
                              .reused_byte_count = reused_byte_count_};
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

  void Start(const std::string& name) {
    Require(name.find_first_of("/\n") == std::string::npos,
            "the files of a backup have plain names");
    Close();
    CheckIo(
        std::fprintf(marker_.get(), "%s\n", name.c_str()) > 0 && std::fflush(marker_.get()) == 0,
        marker_path_);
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
  std::uint64_t reused_byte_count_ = 0;
};

BackupReport CopySnapshot(const std::shared_ptr<const transport::Connection>& connection,
                          const EarlierBackup& earlier, const fs::path& folder,
                          const CallOptions& options) {
  BackupFolder copy(folder);
  transport::StreamingCall<grpc::ClientReader<v1::BackupResponse>> call(
      transport::RouteToPrimary(connection, options));
  call.stream = call.stub().Backup(call.context(), earlier.request());
  for (v1::BackupResponse piece; call.Read(piece);) {
    copy.Take(piece, earlier);
  }
  return copy.Finish();
}

}  // namespace

BackupReport Client::Backup(const std::filesystem::path& folder, const CallOptions& options) const {
  return CopySnapshot(connection_, EarlierBackup(), folder, options);
}

BackupReport Client::BackupSince(const std::filesystem::path& earlier,
                                 const std::filesystem::path& folder,
                                 const CallOptions& options) const {
  if (std::error_code error; fs::equivalent(earlier, folder, error)) {
    Fail(ErrorCode::kInvalidArgument,
         "Cannot back up into {}: it is the earlier backup, which stays as it is. Name a new "
         "folder.",
         folder.string());
  }
  return CopySnapshot(connection_, EarlierBackup(earlier, options.stop), folder, options);
}

}  // namespace orrery
