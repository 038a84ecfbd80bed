#pragma once

#include <filesystem>
#include <string_view>

#include "engine/api/engine.h"

namespace orrery {

/// A temporary data folder with a small table of every kind.
class SampleFolder {
 public:
  SampleFolder();
  SampleFolder(const SampleFolder&) = delete;
  SampleFolder& operator=(const SampleFolder&) = delete;
  ~SampleFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] EngineOptions options() const;

 private:
  std::filesystem::path path_;
};

/// Runs a statement, and reads the start of its result.
void RunStatement(Engine& engine, const PreparedStatement& statement, Activity& activity);

}  // namespace orrery
