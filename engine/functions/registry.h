#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/expression/row_kernel.h"
#include "engine/functions/calls.h"

namespace orrery {

struct Parameter {
  enum class Role {
    kValue,
    /// A pattern, format or unit: nearly always a constant, and worth preparing once.
    kSetting,
    kAnyType,
    /// A quoted literal is taken for an array of text, if no other signature fits.
    kAnyArray,
  };

  /// `kNumeric` takes any numeric as it is, and bigint any integer.
  Type type;
  Role role = Role::kValue;
};

struct Preparation {
  std::span<const Value> settings;  ///< None is NULL.
  Type subject;                     ///< Of the first argument that is not a setting.
  absl::TimeZone zone;
};

struct Prepared {
  /// Sees only the arguments that are not settings.
  Kernel kernel;
  Dependence dependence;
  /// Replaces the declared type of the result if the settings are constants.
  std::optional<Type> type;
};

using Preparer = Prepared (*)(const Preparation&);
/// Builds the expression itself, from arguments that fit the parameters.
using Expander = std::function<ExpressionPtr(ExpressionList, const ExpressionContext&)>;

/// Completes a call that has its name and zone, arguments that fit the parameters, and any columns
/// that FROM declares.
using SetBinder = std::function<void(SetCall&, const ExpressionContext&)>;

/// One signature of a function or an operator. It has a kernel, a preparer, an expander or, if it
/// gives a set of rows, a binder.
struct Function {
  std::vector<Parameter> parameters;
  /// `kWidenedIntegerType` gives way to bigint if an argument is one.
  Type result;
  Kernel kernel;
  Preparer prepare = nullptr;
  Expander expand = nullptr;
  SetBinder bind_set;
  /// FROM must declare its columns: `AS t (a integer, b text)`.
  bool gives_records = false;
  /// The values of the last parameters, where a call leaves them out.
  std::vector<Value> defaults;
  /// PostgreSQL's names of the parameters, for `name => value`. Most functions have none.
  std::vector<std::string_view> names;
  /// The last parameter may be repeated.
  bool variadic = false;
  bool strict = true;
  bool is_volatile = false;
};

class FunctionRegistry {
 public:
  using Parameters = std::initializer_list<Parameter>;
  using Entries = std::multimap<std::string_view, Function>;

  /// Of signatures that fit a call equally well, the first one added is taken.
  /// `row_function` is a function, or a lambda without captures, as `RowKernel` takes.
  template <typename RowFunction>
  Function& Add(std::string_view name, Parameters parameters, Type result,
                RowFunction row_function) {
    return AddKernel(name, parameters, result, RowKernel(+row_function));
  }
  Function& AddKernel(std::string_view name, Parameters parameters, Type result, Kernel kernel);
  Function& AddPrepared(std::string_view name, Parameters parameters, Type result,
                        Preparer prepare);
  Function& AddExpanded(std::string_view name, Parameters parameters, Expander expand);
  Function& AddSet(std::string_view name, Parameters parameters, Schema columns, SetKernel kernel);
  /// For columns that depend on the call.
  Function& AddBoundSet(std::string_view name, Parameters parameters, SetBinder bind);
  /// Gives `alias` all the signatures that `name` has so far.
  void AddAlias(std::string_view alias, std::string_view name);

  [[nodiscard]] const Entries& entries() const { return entries_; }

 private:
  Entries entries_;
};

/// Short names for signatures.
namespace parameters {
inline constexpr Parameter kBoolean{kBooleanType};
inline constexpr Parameter kInteger{kBigIntType};
inline constexpr Parameter kNumeric{Type::Numeric(kMaxNumericDigits, 9)};
inline constexpr Parameter kFloatingDecimal{kFloatingDecimalType};
inline constexpr Parameter kDouble{kDoubleType};
inline constexpr Parameter kText{kTextType};
inline constexpr Parameter kDate{kDateType};
inline constexpr Parameter kTimestamp{kTimestampType};
inline constexpr Parameter kTimestampTz{kTimestampTzType};
inline constexpr Parameter kInterval{kIntervalType};
inline constexpr Parameter kTime{kTimeType};
inline constexpr Parameter kUuid{kUuidType};
inline constexpr Parameter kBytea{kByteaType};
inline constexpr Parameter kChar{kCharType};
inline constexpr Parameter kJson{kJsonType};
inline constexpr Parameter kJsonb{kJsonbType};
inline constexpr Parameter kTextArray{kTextArrayType};
inline constexpr Parameter kOid{kOidType};
inline constexpr Parameter kRegClass{kRegClassType};
inline constexpr Parameter kAny{kTextType, Parameter::Role::kAnyType};
inline constexpr Parameter kAnyArray{kTextArrayType, Parameter::Role::kAnyArray};
inline constexpr Parameter kTextSetting{kTextType, Parameter::Role::kSetting};
constexpr Parameter Setting(Parameter parameter) {
  return {parameter.type, Parameter::Role::kSetting};
}
}  // namespace parameters

// One for each file of functions.
void AddGeneralFunctions(FunctionRegistry& registry);
void AddArrayFunctions(FunctionRegistry& registry);
void AddArraySearches(FunctionRegistry& registry);
void AddArrayStringFunctions(FunctionRegistry& registry);
void AddSetFunctions(FunctionRegistry& registry);
void AddMathFunctions(FunctionRegistry& registry);
void AddRoundingFunctions(FunctionRegistry& registry);
void AddTextFunctions(FunctionRegistry& registry);
void AddCharacterSetFunctions(FunctionRegistry& registry);
void AddLikeFunctions(FunctionRegistry& registry);
void AddRegexFunctions(FunctionRegistry& registry);
void AddByteFunctions(FunctionRegistry& registry);
void AddPaddedFunctions(FunctionRegistry& registry);
void AddCatalogFunctions(FunctionRegistry& registry);
void AddClockFunctions(FunctionRegistry& registry);
void AddEnumFunctions(FunctionRegistry& registry);
void AddTimeArithmetic(FunctionRegistry& registry);
void AddTimeConstructors(FunctionRegistry& registry);
void AddTimeFields(FunctionRegistry& registry);
void AddTimeBuckets(FunctionRegistry& registry);
void AddTimeFormatting(FunctionRegistry& registry);
void AddTimeParsing(FunctionRegistry& registry);
void AddNumberFormatting(FunctionRegistry& registry);
void AddNumberParsing(FunctionRegistry& registry);
void AddOverlaps(FunctionRegistry& registry);
void AddJsonFunctions(FunctionRegistry& registry);
void AddQuotingFunctions(FunctionRegistry& registry);
void AddToolFunctions(FunctionRegistry& registry);
void AddTypeModifierFunctions(FunctionRegistry& registry);

}  // namespace orrery
