// What SQL test files cannot see: the positions of errors, and parameters.

#include <gtest/gtest.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "engine/bind/bind.h"
#include "engine/parse/parser.h"
#include "proto/types/error.h"

namespace orrery {
namespace {

/// The text from the position of its error on.
std::string_view AtError(std::string_view sql) {
  try {
    for (const ParsedStatement& statement : ParseSql(sql)) {
      static_cast<void>(Bind(statement, {.rights = Rights::ToAdminister()}));
    }
  } catch (const Error& error) {
    return sql.substr(error.position().value());
  }
  return "no error";
}

std::vector<Type> ParameterTypes(std::string_view sql) {
  return Describe(ParseSql(sql).at(0), {.rights = Rights::ToAdminister()}).parameter_types;
}

TEST(ErrorPosition, CountsBytesOfTheWholeText) {
  EXPECT_EQ(AtError("SELECT 'é€'; SELECT /* é */ 1,, 2"), ", 2");
  EXPECT_EQ(AtError("SELECT 'é€';\r\nSELECT 1 + missing -- note"), "missing -- note");
  EXPECT_EQ(AtError("\xEF\xBB\xBFSELECT missing"), "missing");
  EXPECT_EQ(AtError("SELECT 'é', 'open"), "'open");
}

TEST(ErrorPosition, SurvivesTheTranslationForTheGrammar) {
  EXPECT_EQ(AtError("SELECT 1 FROM (SELECT 1), (SELECT 2) WHERE missing"), "missing");
  EXPECT_EQ(AtError("SELECT 1 AS " + std::string(100, 'n') + ", missing"), "missing");
}

TEST(ErrorPosition, IsThePartAtFault) {
  EXPECT_EQ(AtError("SELECT t.b FROM (SELECT 1 AS a) t"), "b FROM (SELECT 1 AS a) t");
  EXPECT_EQ(AtError("SELECT 1, 2 + true"), "+ true");
  EXPECT_EQ(AtError("SELECT 1, DATE 'never'"), "'never'");
  EXPECT_EQ(AtError("SELECT count(*), 1 + a FROM (SELECT 1 a)"), "a FROM (SELECT 1 a)");
  EXPECT_EQ(AtError("VALUES (1), ('x'), (3)"), "'x'), (3)");
}

TEST(ParseSql, SplitsOnlyAtSemicolonsOutsideQuotesAndComments) {
  const std::string_view sql = ";SELECT ';' AS \";\" /* ; */;; -- ;\nDELETE FROM t";
  const std::vector<ParsedStatement> statements = ParseSql(sql);
  ASSERT_EQ(statements.size(), 2);
  EXPECT_EQ(sql.substr(statements[0].offset, statements[0].length), "SELECT ';' AS \";\"");
  EXPECT_FALSE(statements[0].writes);
  EXPECT_TRUE(statements[1].writes);
}

TEST(ParseExpression, TakesNothingMore) {
  EXPECT_NE(ParseExpression("day = '2024-01-01' -- today"), nullptr);
  for (const char* text : {"", "true; DROP TABLE t", "true RETURNING 1", "true) OR (true"}) {
    EXPECT_THROW(static_cast<void>(ParseExpression(text)), Error) << text;
  }
}

TEST(Parameters, TakeTheTypeOfWhatTheyMeet) {
  EXPECT_EQ(
      ParameterTypes("SELECT ?, '?' FROM (SELECT current_date AS d) WHERE d>=? AND ? LIMIT ?"),
      (std::vector{kTextType, kDateType, kBooleanType, kBigIntType}));
  EXPECT_EQ(ParameterTypes("SELECT $2::real WHERE 1 IN ($1, $3)"),
            (std::vector{kIntegerType, kRealType, kIntegerType}));
  EXPECT_EQ(ParameterTypes("SELECT current_date UNION SELECT $1"), std::vector{kDateType});
}

TEST(Parameters, HaveOneStyle) { EXPECT_EQ(AtError("SELECT ?, $1"), "$1"); }

}  // namespace
}  // namespace orrery
