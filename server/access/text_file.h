#pragma once

#include <filesystem>
#include <string>

namespace orrery {

/// The whole of a small file that the operator names. Throws: kIo.
[[nodiscard]] std::string ReadTextFile(const std::filesystem::path& path);

}  // namespace orrery
