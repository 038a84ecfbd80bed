#include "client/cli/import/watermark.h"

#include <fmt/format.h>

#include "client/cli/import/remedy.h"

namespace orrery::cli {
namespace {

/// Empty if nothing is wrong.
std::string WhyNoWatermark(const ImportCommand& command, const ImportedTable& table) {
  const sources::ResultColumn* source = table.FindColumn(table.watermark);
  const ColumnDescription* target = table.TargetOf(table.watermark);
  if (source == nullptr || target == nullptr) {
    return source == nullptr ? "the source has no such column"
                             : "the table in Orrery has no such column";
  }
  const Type type = target->type;
  if ((!type.is_exact_number() && !type.is_time()) || source->form == sources::TextForm::kMoney) {
    return fmt::format("it is {}, not an integer, numeric, date or timestamp",
                       type.is_exact_number() ? "money" : TypeSql(*target));
  }
  const bool same_kind = type.is_time() ? source->type && source->type->id == type.id
                                        : !source->type || source->type->is_exact_number();
  if (!same_kind) {
    return fmt::format("it is {} in Orrery, but another type in the source", type.ToString());
  }
  if (command.round &&
      (!source->type || source->type->scale > type.scale || source->finer_than_microseconds ||
       source->type->dropped_digits < type.dropped_digits)) {
    return "--round could change its values";
  }
  return {};
}

}  // namespace

void CheckWatermark(const ImportCommand& command, ImportedTable& table) {
  const std::string why = table.watermark.empty() ? "" : WhyNoWatermark(command, table);
  if (why.empty()) {
    return;
  }
  const std::string message =
      fmt::format("{}.{} cannot be the watermark: {}.", table.label, table.watermark, why);
  if (!SameName(table.watermark, table.record.watermark)) {
    Fail(ErrorCode::kInvalidArgument, "{}", message);
  }
  if (table.deletes != Deletes::kMirror && !table.discards) {
    Stop(ErrorCode::kInvalidArgument,
         message + " Name another with --watermark, or have the table mirror the source whole:",
         {{ImportAgain(command, {{"--deletes", table.label + "=mirror"}})}});
  }
  table.notes.push_back(message + " The table is read whole from now on.");
  table.watermark.clear();
}

}  // namespace orrery::cli
