#pragma once

#include <string_view>

#include "engine/bind/bind_query.h"

namespace orrery::binder {

inline constexpr std::string_view kSeriesFunction = "generate_series";

/// `generate_series(first, last [, step])`, over numbers or times that are constant.
[[nodiscard]] BoundQuery BindSeries(Binding& binding, const Environment& environment,
                                    const ast::Expr& call);

}  // namespace orrery::binder
