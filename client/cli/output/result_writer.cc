#include "client/cli/output/result_writer.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <set>

namespace orrery::cli {

std::unique_ptr<ResultWriter> MakeResultWriter(const ResultStyle& style) {
  switch (style.format) {
    case Format::kTable:
    case Format::kMarkdown:
      return MakeTableWriter(style);
    case Format::kCsv:
    case Format::kSpreadsheet:
      return MakeCsvWriter(style);
    case Format::kJson:
    case Format::kJsonLines:
      return MakeJsonWriter(style);
    case Format::kParquet:
      return MakeParquetWriter(style);
    case Format::kChart:
      break;
  }
  return MakeChartWriter(style);
}

Schema WithDistinctNames(Schema schema, NameCase name_case) {
  const auto key = [&](const std::string& name) {
    return name_case == NameCase::kIgnored ? absl::AsciiStrToLower(name) : name;
  };
  std::set<std::string> taken;
  for (const Field& field : schema) {
    taken.insert(key(field.name));
  }
  std::set<std::string> seen;
  for (Field& field : schema) {
    if (!seen.insert(key(field.name)).second) {
      int number = 2;
      while (!taken.insert(fmt::format("{}_{}", key(field.name), number)).second) {
        ++number;
      }
      field.name += fmt::format("_{}", number);
    }
  }
  return schema;
}

}  // namespace orrery::cli
