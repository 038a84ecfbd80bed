#pragma once

#include <memory>

#include "client/sources/input/text_file.h"
#include "client/sources/source.h"
#include "client/sources/source_options.h"

namespace orrery::sources {

[[nodiscard]] std::unique_ptr<Source> OpenCsv(TextFile text, const SourceOptions& options);

}  // namespace orrery::sources
