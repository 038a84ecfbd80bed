#include "client/sources/open_source.h"

#include <utility>

#include "client/sources/csv/csv_source.h"
#include "client/sources/input/input_file.h"
#include "client/sources/json/json_source.h"
#include "client/sources/parquet/parquet_source.h"

namespace orrery::sources {

std::unique_ptr<Source> OpenSource(const std::string& location, const SourceOptions& options) {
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
      (options.format == FileFormat::kDetect && !has_csv_flags && LooksLikeJson(text.head()))) {
    return OpenJsonLines(std::move(text), options);
  }
  return OpenCsv(std::move(text), options);
}

}  // namespace orrery::sources
