#pragma once

#include "engine/bind/binding.h"
#include "engine/parse/ast.h"

// Views, and dropping. Nothing that a view reads may be dropped.

namespace orrery::binder {

[[nodiscard]] Statement BindRefreshView(const BindContext& context, const ast::RefreshView& syntax);
[[nodiscard]] Statement BindCreateView(Binding& binding, const ast::CreateView& syntax);
[[nodiscard]] Statement BindDrop(const BindContext& context, const ast::Drop& syntax);
[[nodiscard]] Statement BindAlterView(const BindContext& context, const ast::AlterTable& syntax);

[[nodiscard]] std::string AlterCommand(bool names_view, bool says_materialized);
/// For a statement that starts with `verb`, and then says VIEW or MATERIALIZED VIEW.
void CheckKindOfView(const ViewDefinition& view, bool says_materialized, std::string_view verb,
                     std::size_t position);

}  // namespace orrery::binder
