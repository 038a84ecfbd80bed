#include "engine/functions/registry.h"

#include <utility>

namespace orrery {

Function& FunctionRegistry::AddKernel(std::string_view name, Parameters parameters, Type result,
                                      Kernel kernel) {
  return entries_.emplace(name, Function{parameters, result, std::move(kernel)})->second;
}

Function& FunctionRegistry::AddPrepared(std::string_view name, Parameters parameters, Type result,
                                        Preparer prepare) {
  Function& function = AddKernel(name, parameters, result, nullptr);
  function.prepare = prepare;
  return function;
}

Function& FunctionRegistry::AddExpanded(std::string_view name, Parameters parameters,
                                        Expander expand) {
  Function& function = AddKernel(name, parameters, {}, nullptr);
  function.expand = std::move(expand);
  return function;
}

Function& FunctionRegistry::AddSet(std::string_view name, Parameters parameters, Schema columns,
                                   SetKernel kernel) {
  return AddBoundSet(name, parameters,
                     [columns = std::move(columns), kernel = std::move(kernel)](
                         SetCall& call, const ExpressionContext& /*context*/) {
                       call.columns = columns;
                       call.kernel = kernel;
                     });
}

Function& FunctionRegistry::AddBoundSet(std::string_view name, Parameters parameters,
                                        SetBinder bind) {
  Function& function = AddKernel(name, parameters, {}, nullptr);
  function.bind_set = std::move(bind);
  return function;
}

void FunctionRegistry::AddAlias(std::string_view alias, std::string_view name) {
  for (auto entry = entries_.lower_bound(name); entry != entries_.end() && entry->first == name;
       ++entry) {
    entries_.emplace(alias, entry->second);
  }
}

}  // namespace orrery
