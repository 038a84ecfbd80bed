#pragma once

#include <absl/time/time.h>

#include <memory>
#include <string>
#include <string_view>

#include "client/cli/output/format.h"
#include "proto/types/batch.h"

namespace orrery::cli {

/// Turns one result into text, or the bytes of a Parquet file. Each call appends what is ready to
/// `text`.
class ResultWriter {
 public:
  virtual ~ResultWriter() = default;

  virtual void Add(const Batch& rows, std::string& text) = 0;
  virtual void Finish(std::string& text) = 0;
};

struct ResultStyle {
  Format format = Format::kTable;
  Schema schema;
  absl::TimeZone zone;
};

[[nodiscard]] std::unique_ptr<ResultWriter> MakeResultWriter(const ResultStyle& style);

[[nodiscard]] std::unique_ptr<ResultWriter> MakeTableWriter(const ResultStyle& style);
[[nodiscard]] std::unique_ptr<ResultWriter> MakeCsvWriter(const ResultStyle& style);
[[nodiscard]] std::unique_ptr<ResultWriter> MakeJsonWriter(const ResultStyle& style);
[[nodiscard]] std::unique_ptr<ResultWriter> MakeChartWriter(const ResultStyle& style);
[[nodiscard]] std::unique_ptr<ResultWriter> MakeParquetWriter(const ResultStyle& style);

enum class NameCase { kMatters, kIgnored };
/// Gives a repeated name `_2`, since a reader would keep only one of the columns.
[[nodiscard]] Schema WithDistinctNames(Schema schema, NameCase name_case);

/// In quotes if it is empty or needs them.
void AppendCsvField(std::string_view value, std::string& text);

}  // namespace orrery::cli
