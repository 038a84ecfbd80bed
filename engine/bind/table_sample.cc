#include "engine/bind/table_sample.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>

#include "engine/bind/bind_expression.h"
#include "engine/bind/scan_route.h"
#include "engine/expression/folding.h"
#include "engine/expression/row_kernel.h"
#include "engine/parse/fail_at.h"
#include "storage/table/table.h"

namespace orrery::binder {
namespace {

/// SYSTEM draws runs of rows: whole blocks of a large table, and at least this many of any.
constexpr std::uint64_t kLeastSampledRuns = 256;
constexpr std::uint64_t kLongestSampledRun = 16'384;

double BindSampleNumber(Binding& binding, const Environment& environment, const ast::Expr& syntax,
                        std::string_view clause_name) {
  const Value number = Locating(syntax.position, [&] {
    return ValueOf(MakeAssignmentCast(BindRowless(binding, environment, syntax, clause_name),
                                      kDoubleType, binding.expressions),
                   syntax.position);
  });
  if (number.is_null() && binding.parameter_types.empty()) {
    Reject(syntax.position, "The argument of {} cannot be NULL.", clause_name);
  }
  return number.is_null() ? 0 : number.As<double>() + 0.0;
}

template <typename T>
std::uint64_t SampleHash(T value, std::uint64_t seed) {
  return XXH3_64bits_withSeed(&value, sizeof(value), seed);
}

Column IsDrawn(const Call& call) {
  const auto seed = call.arguments[2].column.values<std::int64_t>()[0];
  const double share = call.arguments[1].column.values<double>()[0] / 100;
  const int shift = std::countr_zero(
      static_cast<std::uint64_t>(call.arguments[3].column.values<std::int64_t>()[0]));
  return MapRows<std::int64_t>(call, [&](std::int64_t row_id) {
    return static_cast<double>(SampleHash(row_id >> shift, seed) >> 11) * 0x1p-53 < share;
  });
}

}  // namespace

void AddSample(Binding& binding, const Environment& environment, const ast::TableSample& sample,
               PlanPtr& table) {
  const auto& [method, position] = sample.method;
  const auto* filter = std::get_if<FilterNode>(&table->node);
  const bool is_policed =
      filter != nullptr && filter->is_fence && !binding.view_steps.contains(table.get());
  ScanNode* scan = is_policed ? FirstScan(*table) : std::get_if<ScanNode>(&table->node);
  if (scan == nullptr) {
    Reject(position, "TABLESAMPLE takes only a stored table. Filter others with random() < 0.01.");
  }
  if ((method != "system" && method != "bernoulli") || sample.arguments.size() != 1) {
    Reject(position, "TABLESAMPLE takes SYSTEM (percent) or BERNOULLI (percent).");
  }
  const double percent = BindSampleNumber(binding, environment, sample.arguments[0], "TABLESAMPLE");
  if (!(percent >= 0 && percent <= 100)) {
    Reject(sample.arguments[0].position, "A sample's percentage must be between 0 and 100.");
  }
  // Each use of a WITH query is bound afresh, and must draw the same rows.
  const auto seed = static_cast<std::int64_t>(
      sample.seed
          ? SampleHash(BindSampleNumber(binding, environment, *sample.seed, "REPEATABLE"), 0)
          : SampleHash(binding.context.now, position));
  const auto run = static_cast<std::int64_t>(
      method == "system" ? std::bit_floor(std::clamp<std::uint64_t>(
                               scan->table->row_count() / kLeastSampledRuns, 1, kLongestSampledRun))
                         : 1);
  const ExpressionPtr row_id = ScanRoute::Find(*table, *scan)->Expose(binding, ScanColumn::kRowId);
  AddFilter(table, {FoldCall({.name = "sample", .kernel = IsDrawn, .dependence = {run}},
                             {row_id, MakeConstant(Value::Double(percent)),
                              MakeConstant(Value::BigInt(seed)), MakeConstant(Value::BigInt(run))},
                             kBooleanType)});
}

}  // namespace orrery::binder
