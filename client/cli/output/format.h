#pragma once

#include <string>
#include <utility>
#include <vector>

namespace orrery::cli {

enum class Format { kTable, kCsv, kJson, kJsonLines, kMarkdown, kSpreadsheet, kChart };

inline std::vector<std::pair<std::string, Format>> FormatNames() {
  return {{"table", Format::kTable},       {"csv", Format::kCsv},
          {"json", Format::kJson},         {"jsonl", Format::kJsonLines},
          {"markdown", Format::kMarkdown}, {"spreadsheet", Format::kSpreadsheet},
          {"chart", Format::kChart}};
}

}  // namespace orrery::cli
