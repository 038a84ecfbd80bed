#include "client/sources/open_source.h"

#include <absl/strings/match.h>

#include <utility>

#include "client/sources/csv/csv_source.h"
#include "client/sources/database/connect.h"
#include "client/sources/database/row_source.h"
#include "client/sources/folders.h"
#include "client/sources/input/input_file.h"
#include "client/sources/json/json_source.h"
#include "client/sources/parquet/parquet_source.h"
#include "client/sources/xlsx/workbook_source.h"
#include "proto/types/error.h"

namespace orrery::sources {
namespace {

/// Such a file is read as JSON even if its first line is not, so that the error says what is wrong.
bool IsNamedAsJson(const std::string& location) {
  return absl::EndsWithIgnoreCase(location, ".json") ||
         absl::EndsWithIgnoreCase(location, ".jsonl") ||
         absl::EndsWithIgnoreCase(location, ".ndjson");
}

std::unique_ptr<Source> OpenFile(const std::string& location, const SourceOptions& options) {
  auto file = std::make_shared<InputFile>(location);
  if (options.format == FileFormat::kWorkbook ||
      (options.format == FileFormat::kDetect && IsZipArchive(file->magic()))) {
    return OpenWorkbook(*file, options);
  }
  if (!options.sheet.empty()) {
    Fail(ErrorCode::kInvalidArgument, "--sheet needs an xlsx workbook, which {} is not.",
         file->name());
  }
  if (options.format == FileFormat::kParquet ||
      (options.format == FileFormat::kDetect && IsParquet(file->magic()))) {
    return OpenParquet(file, options);
  }
  if (options.read_twice) {
    file->MakeSeekable();
  }
  TextFile text(file, options);
  const bool has_csv_flags = options.delimiter || options.header_rows || options.skip_lines;
  if (options.format == FileFormat::kJsonLines ||
      (options.format == FileFormat::kDetect && !has_csv_flags &&
       (IsNamedAsJson(location) || LooksLikeJson(text.head())))) {
    return OpenJson(std::move(text), options);
  }
  return OpenCsv(std::move(text), options);
}

}  // namespace

std::unique_ptr<Source> OpenSource(const std::string& location, const SourceOptions& options) {
  if (IsDatabaseLocation(location)) {
    const auto database = Connect(location);
    return MakeQuerySource(database->name(), database, options);
  }
  if (!options.query.empty()) {
    Fail(ErrorCode::kInvalidArgument, "--query needs a database: postgresql://... or odbc:...");
  }
  return WithAddedColumns(OpenFile(location, options), PartitionColumns(location), options);
}

}  // namespace orrery::sources
