#include "tests/fuzz/read_source.h"

#include <sys/mman.h>
#include <unistd.h>

#include <memory>

#include "client/sources/open_source.h"
#include "proto/types/error.h"
#include "tests/fuzz/fuzz.h"

namespace orrery {
namespace {

/// Compression lets a short input hold any number of rows.
constexpr std::size_t kMaxRows = 10'000;

std::string PathHolding(std::string_view bytes) {
  static const int file = memfd_create("input", 0);
  const auto size = static_cast<off_t>(bytes.size());
  Require(ftruncate(file, size) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) == size,
          "the input can be written");
  return fmt::format("/proc/self/fd/{}", file);
}

}  // namespace

std::string ReadSource(std::string_view file, const sources::SourceOptions& options,
                       const std::vector<Type>& types) {
  const std::unique_ptr<sources::Source> source = sources::OpenSource(PathHolding(file), options);
  std::vector<sources::ColumnRequest> requests;
  for (std::size_t position = 0; position < source->columns().size(); ++position) {
    const sources::SourceColumn& column = source->columns()[position];
    if (column.refusal.empty()) {
      requests.push_back(
          {position, column.name, column.type.value_or(types[position % types.size()])});
    }
  }
  const sources::PieceReader reader = source->Read(requests);
  std::string text;
  std::size_t row_count = 0;
  while (const sources::PieceTask task = reader()) {
    const sources::Piece piece = task();
    row_count += piece.rows.row_count + piece.bad_rows.size();
    if (row_count > kMaxRows) {
      Fail(ErrorCode::kResourceExhausted, "The input has too many rows to be worth reading.");
    }
    text += TextOf(piece.rows);
  }
  return text;
}

}  // namespace orrery
