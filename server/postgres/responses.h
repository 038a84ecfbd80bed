#pragma once

#include <span>
#include <string>
#include <string_view>

#include "proto/types/batch.h"
#include "proto/types/column_source.h"
#include "proto/types/error.h"
#include "server/postgres/values/format.h"

// The server's messages that take more than a line. Each is appended to `out`.

namespace orrery::postgres {

[[nodiscard]] std::string_view SqlStateOf(const Error& error);

/// `sql` is the text that the error's position counts in.
void WriteError(const Error& error, std::string_view sql, std::string& out);
/// For an error that ends the connection.
void WriteFatal(const Error& error, std::string& out);
void WriteNotice(std::string_view message, std::string& out);
void WriteWarning(const Error& error, std::string& out);

/// `formats` has one for each column, or none for text.
void WriteRowDescription(const Schema& schema, const ColumnSources& sources,
                         std::span<const Format> formats, std::string& out);

}  // namespace orrery::postgres
