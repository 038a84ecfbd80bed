#include "server/access/text_file.h"

#include <cerrno>
#include <cstring>
#include <fstream>

#include "proto/types/error.h"

namespace orrery {

std::string ReadTextFile(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::string text;
  std::getline(file, text, '\0');
  if (!file.is_open() || file.bad()) {
    Fail(ErrorCode::kIo, "Cannot read {}: {}.", path.string(), std::strerror(errno));
  }
  if (!file.eof()) {
    Fail(ErrorCode::kIo, "{} is not ASCII or UTF-8 text.", path.string());
  }
  return text;
}

}  // namespace orrery
