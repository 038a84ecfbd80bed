#pragma once

#include <memory>
#include <string_view>

#include "client/sources/input/input_file.h"
#include "client/sources/source.h"
#include "client/sources/source_options.h"

namespace orrery::sources {

/// Whether a file that starts with these bytes is Parquet.
[[nodiscard]] bool IsParquet(std::string_view magic);

/// The schema is at the end, so a pipe is first copied to a temporary file.
[[nodiscard]] std::unique_ptr<Source> OpenParquet(std::shared_ptr<InputFile> file,
                                                  const SourceOptions& options);

}  // namespace orrery::sources
