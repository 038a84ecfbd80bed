#pragma once

#include <memory>
#include <string>

#include "client/sources/source.h"
#include "client/sources/source_options.h"

namespace orrery::sources {

/// `location` is a path, `-` for standard input, `postgresql://...` or `odbc:...`.
/// A file's format and compression are told from its first bytes. Throws: Error.
[[nodiscard]] std::unique_ptr<Source> OpenSource(const std::string& location,
                                                 const SourceOptions& options);

}  // namespace orrery::sources
