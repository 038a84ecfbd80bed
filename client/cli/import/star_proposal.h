#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/import/imported_enums.h"
#include "client/cli/import/imported_table.h"

namespace orrery::cli {

/// A larger table goes on disk, unless the user says otherwise.
inline constexpr std::uint64_t kMaxDimensionRows = 5'000'000;

/// Gives each new target its columns.
void ProposeColumns(ImportedEnums& enums, std::vector<ImportedTable>& tables);

/// Then its kind, keys and order. `stored` are the tables that Orrery has, which new ones may
/// reference too.
void ProposeStar(const std::shared_ptr<sources::SourceDatabase>& database,
                 const ImportCommand& command, std::vector<TableDescription> stored,
                 std::vector<ImportedTable>& tables);

/// The source's key as Orrery declares it. Nothing unless it leads to the primary key.
[[nodiscard]] std::optional<ForeignKeyDescription> ForeignKeyTo(
    const TableDescription& referenced, const ForeignKeyDescription& declared);

inline constexpr std::string_view kNotToPrimaryKey = "it does not reference the primary key";

/// A note for the user.
[[nodiscard]] std::string LeftOutKey(const ImportedTable& table,
                                     const ForeignKeyDescription& declared, std::string_view why);

}  // namespace orrery::cli
