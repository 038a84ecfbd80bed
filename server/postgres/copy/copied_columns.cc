#include "server/postgres/copy/copied_columns.h"

#include <algorithm>

#include "engine/parse/names.h"
#include "proto/types/sql_states.h"

namespace orrery::postgres {

std::vector<bool> ColumnsListed(const Schema& columns, std::string_view option,
                                const std::vector<std::string>& names) {
  std::vector<bool> listed(columns.size());
  for (const std::string& name : names) {
    const auto found = std::ranges::find_if(
        columns, [&](const Field& field) { return SameName(field.name, name); });
    if (found == columns.end()) {
      Fail(sqlstate::kUndefinedColumn, "{} names \"{}\", which is not a column of this COPY.",
           option, name);
    }
    listed[found - columns.begin()] = true;
  }
  return listed;
}

}  // namespace orrery::postgres
