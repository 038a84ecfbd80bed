#include "client/sources/open_source.h"

#include <utility>

#include "client/sources/csv/csv_source.h"
#include "client/sources/database/connect.h"
#include "client/sources/database/row_source.h"
#include "client/sources/input/input_file.h"
#include "client/sources/json/json_source.h"
#include "client/sources/parquet/parquet_source.h"
#include "proto/types/error.h"

namespace orrery::sources {
namespace {

/// Such a file is read as JSON even if its first line is not, so that the error says what is wrong.
bool IsNamedAsJson(const std::string& location) {
  return location.ends_with(".jsonl") || location.ends_with(".ndjson");
}

}  // namespace

std::unique_ptr<Source> OpenSource(const std::string& location, const SourceOptions& options) {
  if (IsDatabaseLocation(location)) {
    const auto database = Connect(location, Consistency::kEachQuery);
    return MakeQuerySource(database->name(), database, options);
  }
  if (!options.query.empty()) {
    Fail(ErrorCode::kInvalidArgument, "--query needs a database: postgresql://... or odbc:...");
  }
  auto file = std::make_shared<InputFile>(location);
  if (options.format == FileFormat::kParquet ||
      (options.format == FileFormat::kDetect && IsParquet(file->magic()))) {
    return OpenParquet(file, options);
  }
  if (options.read_twice) {
    file->MakeSeekable();
  }
  TextFile text(file, options);
  const bool has_csv_flags = options.delimiter || !options.has_header || options.skip_lines;
  if (options.format == FileFormat::kJsonLines ||
      (options.format == FileFormat::kDetect && !has_csv_flags &&
       (IsNamedAsJson(location) || LooksLikeJson(text.head())))) {
    return OpenJsonLines(std::move(text), options);
  }
  return OpenCsv(std::move(text), options);
}

}  // namespace orrery::sources
