#include "client/cli/output/result_writer.h"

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
    case Format::kChart:
      break;
  }
  return MakeChartWriter(style);
}

}  // namespace orrery::cli
