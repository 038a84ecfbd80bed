#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>

#include <optional>
#include "proto/types/error.h"
#include "storage/files/file_system.h"
#include "storage/files/mapping_guard.h"

namespace orrery {
namespace {

[[noreturn]] void FailOn(std::string_view action, const std::string& path, int error = errno) {
  const bool is_full = error == ENOSPC || error == EDQUOT;
  Fail(is_full ? ErrorCode::kResourceExhausted : ErrorCode::kIo, "Cannot {} {}: {}.", action, path,
       std::generic_category().message(error));
}

class Descriptor {
 public:
  Descriptor(std::string path, int flags)
      : path_(std::move(path)), number_(open(path_.c_str(), flags | O_CLOEXEC, 0600)) {
    Check(number_ >= 0, "open");
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::uint64_t Measure() const {
    struct stat status{};
    Check(fstat(number_, &status) == 0, "measure");
    return status.st_size;
  }

  void Check(bool succeeded, std::string_view action) const {
    if (!succeeded) {
      FailOn(action, path_);
    }
  }

 private:
  std::string path_;
  int number_;
};

class LocalMapping final : public MappedFile {
 public:
  explicit LocalMapping(const Descriptor& file) : size_(file.Measure()) {
    if (size_ > 0) {
      start_ = mmap(nullptr, size_, PROT_READ, MAP_SHARED, file.number(), 0);
      file.Check(start_ != MAP_FAILED, "map");
      guard_.emplace(std::span(static_cast<char*>(start_), size_));
    }
  }
  LocalMapping(const LocalMapping&) = delete;
  LocalMapping& operator=(const LocalMapping&) = delete;
  ~LocalMapping() override {
    if (size_ > 0) {
      guard_.reset();
      munmap(start_, size_);
    }
  }

  [[nodiscard]] std::string_view bytes() const override {
    return {static_cast<const char*>(start_), size_};
  }
  [[nodiscard]] bool has_failed() const override { return guard_ && guard_->has_failed(); }

 private:
  void* start_ = nullptr;
  std::size_t size_ = 0;
  std::optional<MappingGuard> guard_;
};

class LocalFile final : public OpenFile {
 public:
  LocalFile(std::string path, std::uint64_t keep_bytes)
      : file_(std::move(path), keep_bytes == 0 ? O_RDWR | O_CREAT : O_RDWR) {
    if (keep_bytes > 0 && file_.Measure() < keep_bytes) {
      Fail(ErrorCode::kDataLoss, "{} has been cut short.", file_.path());
    }
    file_.Check(ftruncate(file_.number(), static_cast<off_t>(keep_bytes)) == 0, "resize");
  }

  void Write(std::uint64_t offset, std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t count = pwrite(file_.number(), bytes.data(), bytes.size(), offset);
      file_.Check(count > 0, "write");
      bytes.remove_prefix(count);
      offset += count;
    }
  }

  void Read(std::uint64_t offset, std::span<char> bytes) override {
    while (!bytes.empty()) {
      const ssize_t count = pread(file_.number(), bytes.data(), bytes.size(), offset);
      file_.Check(count >= 0, "read");
      if (count == 0) {
        Fail(ErrorCode::kIo, "Cannot read {}: it ends at byte {}.", file_.path(), offset);
      }
      bytes = bytes.subspan(count);
      offset += count;
    }
  }

  void Sync() override { file_.Check(fdatasync(file_.number()) == 0, "sync"); }
  void ExpectSync(std::uint64_t offset, std::uint64_t bytes) override {
    // `Sync` reports any failure.
    sync_file_range(file_.number(), offset, bytes, SYNC_FILE_RANGE_WRITE);
  }
  std::shared_ptr<const MappedFile> Map() override { return std::make_shared<LocalMapping>(file_); }

 private:
  Descriptor file_;
};

class LocalFolder final : public FileSystem {
 public:
  explicit LocalFolder(const std::string& path) : folder_(path, O_RDONLY | O_DIRECTORY) {
    if (flock(folder_.number(), LOCK_EX | LOCK_NB) != 0) {
      folder_.Check(errno == EWOULDBLOCK, "lock");
      Fail(ErrorCode::kUnavailable,
           "The data folder {} is locked: another orreryd is using it. Stop that one, or connect "
           "to it with --server.",
           path);
    }
  }

  [[nodiscard]] std::string location() const override { return folder_.path(); }

  std::vector<std::string> List() override {
    std::vector<std::string> names;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(folder_.path(), error)) {
      names.push_back(entry.path().filename());
    }
    if (error) {
      FailOn("list", folder_.path(), error.value());
    }
    return names;
  }

  std::optional<FileStamp> Stamp(const std::string& name) override {
    struct stat status{};
    if (fstatat(folder_.number(), name.c_str(), &status, 0) == 0) {
      return FileStamp{static_cast<std::uint64_t>(status.st_size),
                       status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec};
    }
    if (const int error = errno; error != ENOENT) {
      FailOn("measure", PathOf(name), error);
    }
    return std::nullopt;
  }

  std::unique_ptr<OpenFile> Open(const std::string& name, std::uint64_t keep_bytes) override {
    if (struct stat status{};
        fstatat(folder_.number(), name.c_str(), &status, 0) == 0 && status.st_nlink > 1) {
      MakeOwnCopy(name);
    }
    return std::make_unique<LocalFile>(PathOf(name), keep_bytes);
  }

  std::shared_ptr<const MappedFile> Map(const std::string& name) override {
    return std::make_shared<LocalMapping>(Descriptor(PathOf(name), O_RDONLY));
  }

  void Rename(const std::string& from, const std::string& to) override {
    if (renameat(folder_.number(), from.c_str(), folder_.number(), to.c_str()) != 0) {
      const int error = errno;
      FailOn("rename", PathOf(from), error);
    }
  }

  void Remove(const std::string& name) override {
    if (unlinkat(folder_.number(), name.c_str(), 0) != 0) {
      const int error = errno;
      FailOn("remove", PathOf(name), error);
    }
  }

  void SyncFolder() override { folder_.Check(fsync(folder_.number()) == 0, "sync"); }

 private:
  void MakeOwnCopy(const std::string& name) {
    const std::string draft = name + std::string(kDraftEnding);
    std::error_code error;
    std::filesystem::remove(PathOf(draft), error);
    if (!std::filesystem::copy_file(PathOf(name), PathOf(draft), error)) {
      const int cause = error.value();
      std::filesystem::remove(PathOf(draft), error);
      FailOn("copy", PathOf(name), cause);
    }
    const Descriptor copy(PathOf(draft), O_RDONLY);
    copy.Check(fsync(copy.number()) == 0, "sync");
    Rename(draft, name);
    SyncFolder();
  }

  [[nodiscard]] std::string PathOf(const std::string& name) const {
    return folder_.path() + "/" + name;
  }

  Descriptor folder_;
};

}  // namespace

std::shared_ptr<FileSystem> OpenLocalFolder(const std::string& path) {
  std::error_code error;
  if (std::filesystem::create_directories(path, error)) {
    // Some file systems have no modes, so a failure is none.
    std::filesystem::permissions(path, std::filesystem::perms::owner_all, error);
    const Descriptor parent(path + "/..", O_RDONLY | O_DIRECTORY);
    parent.Check(fsync(parent.number()) == 0, "sync");
  } else if (error) {
    FailOn("create the data folder", path, error.value());
  }
  return std::make_shared<LocalFolder>(path);
}

}  // namespace orrery
