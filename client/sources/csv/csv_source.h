#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "client/sources/input/text_file.h"
#include "client/sources/source.h"
#include "client/sources/source_options.h"

namespace orrery::sources {

[[nodiscard]] std::unique_ptr<Source> OpenCsv(TextFile text, const SourceOptions& options);

/// Reads text with commas that stands for a workbook's sheet; see `CsvShape::is_sheet`. The clock
/// readings in the fields at `durations` are lengths of time.
[[nodiscard]] std::unique_ptr<Source> OpenSheetText(std::shared_ptr<InputFile> file,
                                                    SourceOptions options,
                                                    const std::set<std::size_t>& durations,
                                                    std::vector<std::string> notes);

}  // namespace orrery::sources
