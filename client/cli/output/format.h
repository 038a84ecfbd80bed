#pragma once

#include <string>
#include <utility>
#include <vector>

namespace orrery::cli {

enum class Format { kTable, kCsv, kJson, kJsonLines, kMarkdown, kSpreadsheet, kChart, kParquet };

inline std::vector<std::pair<std::string, Format>> FormatNames() {
  return {{"table", Format::kTable},       {"csv", Format::kCsv},
          {"json", Format::kJson},         {"jsonl", Format::kJsonLines},
          {"markdown", Format::kMarkdown}, {"spreadsheet", Format::kSpreadsheet},
          {"chart", Format::kChart},       {"parquet", Format::kParquet}};
}

inline std::vector<std::pair<std::string, Format>> FormatSuffixes() {
  return {{".csv", Format::kCsv},         {".json", Format::kJson},
          {".jsonl", Format::kJsonLines}, {".ndjson", Format::kJsonLines},
          {".md", Format::kMarkdown},     {".parquet", Format::kParquet},
          {".txt", Format::kTable}};
}

}  // namespace orrery::cli
