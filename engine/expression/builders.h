#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/expression/context.h"
#include "engine/expression/expression.h"

// The builders hold every type rule and implicit cast. They fold constants, except one that fails:
// that fails when a row needs it. They throw kInvalidArgument for types that do not fit, and
// kBadValue for a quoted literal that is not of the type it must take; the caller adds the place.

namespace orrery {

using ExpressionList = std::vector<ExpressionPtr>;

[[nodiscard]] ExpressionPtr MakeColumn(ColumnId column, Type type);
[[nodiscard]] ExpressionPtr MakeConstant(Value value);
/// `12` is an integer or bigint, `1.50` and `1e3` are numerics, which float past 38 digits.
[[nodiscard]] ExpressionPtr MakeNumberLiteral(std::string_view digits);

/// These take their type from where they are used, and are text otherwise.
[[nodiscard]] ExpressionPtr MakeUntypedLiteral(std::string_view text);
[[nodiscard]] ExpressionPtr MakeUntypedNull();
/// A parameter that lists texts: any array, and `text[]` otherwise.
[[nodiscard]] ExpressionPtr MakeUntypedList(const Value& texts);
/// Stands for a parameter while a statement is described: a NULL that notes the type it takes.
[[nodiscard]] ExpressionPtr MakeUntypedParameter(std::shared_ptr<std::optional<Type>> inferred);
/// Makes an untyped expression text for good, as in a SELECT list. Others are returned as they are.
[[nodiscard]] ExpressionPtr SettleType(ExpressionPtr expression);

/// The result has exactly that type. It also serves to reach a `CommonType`.
[[nodiscard]] ExpressionPtr MakeCast(ExpressionPtr argument, Type type,
                                     const ExpressionContext& context);
/// `CAST(x AS type)`. A cast to `numeric` without a precision keeps the scale that a value has.
[[nodiscard]] ExpressionPtr MakeWrittenCast(ExpressionPtr argument, Type type,
                                            const ExpressionContext& context);
/// As INSERT and UPDATE convert: text is not read as another type, nor cut to fit a varchar(n).
[[nodiscard]] ExpressionPtr MakeAssignmentCast(ExpressionPtr argument, Type type,
                                               const ExpressionContext& context);
/// Checks that it is a boolean. `clause` is for the message, as in "WHERE".
[[nodiscard]] ExpressionPtr MakeCondition(ExpressionPtr argument, std::string_view clause);
/// The type to which all convert. `construct` is for the message, as in "UNION".
[[nodiscard]] Type CommonType(std::span<const ExpressionPtr> expressions,
                              std::string_view construct);

/// A constant goes to the right and takes the other side's type, so a column stays bare. The two
/// sides of the result may be hashed against each other, even if one is integer and one bigint.
[[nodiscard]] ExpressionPtr MakeCompare(CompareOp op, ExpressionPtr left, ExpressionPtr right,
                                        const ExpressionContext& context);

/// Of no terms, AND is true and OR is false. Of one term, they are that term.
[[nodiscard]] ExpressionPtr MakeAnd(ExpressionList terms);
[[nodiscard]] ExpressionPtr MakeOr(ExpressionList terms);
[[nodiscard]] ExpressionPtr MakeNot(ExpressionPtr argument);
[[nodiscard]] ExpressionPtr MakeIsNull(ExpressionPtr argument);
/// `IS TRUE` or `IS FALSE`: never NULL.
[[nodiscard]] ExpressionPtr MakeIsTruth(ExpressionPtr argument, bool truth);
[[nodiscard]] ExpressionPtr MakeIsDistinctFrom(ExpressionPtr left, ExpressionPtr right,
                                               const ExpressionContext& context);
/// The items may be any expressions, NULL included.
[[nodiscard]] ExpressionPtr MakeIn(ExpressionPtr argument, ExpressionList items,
                                   const ExpressionContext& context);

struct CaseBranch {
  ExpressionPtr condition;
  ExpressionPtr result;
};
/// `otherwise` may be null.
[[nodiscard]] ExpressionPtr MakeCase(std::vector<CaseBranch> branches, ExpressionPtr otherwise,
                                     const ExpressionContext& context);
[[nodiscard]] ExpressionPtr MakeCoalesce(ExpressionList arguments,
                                         const ExpressionContext& context);

/// Applies the builders' folding again, for a tree in which `Rewrite` has put constants.
[[nodiscard]] ExpressionPtr Simplify(const ExpressionPtr& expression);

}  // namespace orrery
