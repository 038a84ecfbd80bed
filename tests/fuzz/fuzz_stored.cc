// The input is a list of edits to the files of a data folder: 2 bytes for a place among all their
// bytes, and a byte to add there. Opening and checking the folder must end cleanly, and so must
// reading it if the check passes.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <iterator>
#include <map>
#include <string>

#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/sample_folder.h"

/// The linker puts it in place of the checksum, which would otherwise stop every edit at the door.
extern "C" std::uint64_t __wrap_XXH3_64bits(const void* /*bytes*/, std::size_t /*size*/) {
  return 0;
}

namespace orrery {
namespace {

using Files = std::map<std::filesystem::path, std::string>;

Files ReadFiles(const std::filesystem::path& folder) {
  Files files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    std::ifstream file(entry.path(), std::ios::binary);
    files[entry.path()].assign(std::istreambuf_iterator<char>(file), {});
  }
  return files;
}

void WriteEdited(const Files& files, std::string_view edits) {
  std::string all;
  for (const auto& [path, bytes] : files) {
    all += bytes;
  }
  for (; edits.size() >= 3; edits.remove_prefix(3)) {
    const auto* edit = reinterpret_cast<const std::uint8_t*>(edits.data());
    char& byte = all[(edit[0] << 8 | edit[1]) % all.size()];
    byte = static_cast<char>(byte + edit[2]);
  }
  std::size_t offset = 0;
  for (const auto& [path, bytes] : files) {
    std::ofstream(path, std::ios::binary) << std::string_view(all).substr(offset, bytes.size());
    offset += bytes.size();
  }
}

}  // namespace

void Fuzz(std::string_view input) {
  static const SampleFolder folder;
  static const Files files = ReadFiles(folder.path());
  WriteEdited(files, input);
  Engine engine(folder.options());
  Activity activity(engine.activities(), {{"fuzz", Role::kAdmin}}, "fuzz",
                    Cancellation::Clock::now() + std::chrono::seconds(2));
  if (!engine.Check(activity).problems.empty()) {
    return;
  }
  for (const char* sql : {"SELECT * FROM kind, item_history", "SELECT * FROM sale",
                          "SELECT sale.s, item.kind.rate, sum(n) FROM line GROUP BY 1, 2",
                          "SELECT j ->> 'plan', sum((j ->> 'n')::numeric) FROM visit GROUP BY 1",
                          "SELECT t ->> 'n', j #> '{at,os}' FROM visit GROUP BY 1, 2",
                          "SELECT * FROM hit WHERE visitor > 5000000000000000000 AND page < 5000",
                          "SELECT page FROM hit WHERE visitor = 5000000000000000000",
                          R"(SELECT * FROM visit WHERE j @> '{"plan": "pro"}' OR j ? 'n')"}) {
    RunStatement(engine, PreparedStatement(sql), activity);
  }
}

}  // namespace orrery
