#include "client/sources/database/odbc/result_columns.h"

#include <algorithm>
#include <string>
#include <utility>

namespace orrery::sources::odbc {
namespace {

/// SQL Server's datetimeoffset.
constexpr SQLSMALLINT kSqlTimestampOffset = -155;
/// Its time.
constexpr SQLSMALLINT kSqlTimeWithFraction = -154;
constexpr std::size_t kShortTextBytes = 64;
constexpr SQLULEN kMaxBoundSize = 4000;

FetchedColumn AsShortText(Type type) { return {{.type = type}, SQL_C_CHAR, kShortTextBytes}; }
FetchedColumn AsRespelledText(Type type) {
  return {{.type = type}, SQL_C_CHAR, kShortTextBytes, true};
}

/// A driver that does not know the digits gives 0 for them too, but then another size.
Type WithDigits(Type type, const Declaration& declared) {
  const SQLULEN whole_size =
      type == kTimeType ? sizeof "10:20:30" - 1 : sizeof "2000-01-01 10:20:30" - 1;
  return DeclaredTime(type,
                      declared.digits > 0 || declared.size == whole_size ? declared.digits : -1);
}

FetchedColumn HowToFetch(const Declaration& declared) {
  const bool is_padded = declared.sql_type == SQL_CHAR || declared.sql_type == SQL_WCHAR;
  const bool is_bounded = declared.size > 0 && declared.size <= kMaxBoundSize;
  if (declared.type_name == "numeric" && declared.sql_type != SQL_NUMERIC) {
    return {{}, SQL_C_CHAR};
  }
  if (declared.type_name == "money" && declared.sql_type == SQL_FLOAT) {
    return AsRespelledText(kTextType);
  }
  switch (declared.sql_type) {
    case SQL_BIT:
      return {{.type = kBooleanType}, SQL_C_BIT, 1};
    case SQL_TINYINT:
      return AsShortText(kSmallIntType);
    case SQL_SMALLINT:
      return AsShortText(declared.is_unsigned ? kIntegerType : kSmallIntType);
    case SQL_INTEGER:
      return AsShortText(declared.is_unsigned ? kBigIntType : kIntegerType);
    case SQL_BIGINT:
      return AsShortText(declared.is_unsigned ? Type::Numeric(20, 0) : kBigIntType);
    // Some drivers round the text of a float, and MariaDB's steps 8 bytes through an array of them.
    case SQL_REAL:
      return {{.type = kRealType}, SQL_C_DOUBLE, sizeof(double), true};
    case SQL_FLOAT:
    case SQL_DOUBLE:
      return {{.type = kDoubleType}, SQL_C_DOUBLE, sizeof(double)};
    case SQL_NUMERIC:
    case SQL_DECIMAL: {
      const auto type =
          DeclaredNumeric(is_bounded ? static_cast<int>(declared.size) : 0, declared.digits);
      return type ? AsShortText(*type) : FetchedColumn{{}, SQL_C_CHAR};
    }
    case SQL_TYPE_DATE:
      return AsRespelledText(kDateType);
    case SQL_TYPE_TIMESTAMP:
      return AsRespelledText(WithDigits(
          declared.type_name == "timestamptz" ? kTimestampTzType : kTimestampType, declared));
    case kSqlTimestampOffset:
      return AsRespelledText(kTimestampTzType);
    case SQL_TYPE_TIME:
    case kSqlTimeWithFraction:
      return AsRespelledText(WithDigits(kTimeType, declared));
    case SQL_GUID:
      return AsRespelledText(kUuidType);
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY:
      return {{.type = kByteaType}, SQL_C_BINARY, is_bounded ? declared.size : 0};
    case SQL_CHAR:
    case SQL_WCHAR:
    case SQL_VARCHAR:
    case SQL_WVARCHAR:
      // A character may take two units.
      return {
          {.type = is_padded ? DeclaredChar(static_cast<std::int64_t>(declared.size)) : kTextType,
           .form = is_padded ? TextForm::kPadded : TextForm::kPlain},
          SQL_C_WCHAR,
          is_bounded ? (2 * declared.size + 1) * sizeof(SQLWCHAR) : 0};
    default:
      return {{.type = kTextType}, SQL_C_WCHAR};
  }
}

}  // namespace

std::vector<FetchedColumn> ResultColumns(const Handle& statement) {
  SQLSMALLINT count = 0;
  statement.Check(SQLNumResultCols(statement.get(), &count));
  std::vector<FetchedColumn> columns;
  for (int number = 1; number <= count; ++number) {
    Declaration declared;
    std::string name = ReadWideText([&](SQLWCHAR* text, SQLSMALLINT size) {
      SQLSMALLINT length = 0;
      statement.Check(SQLDescribeColW(statement.get(), number, text, size, &length,
                                      &declared.sql_type, &declared.size, &declared.digits,
                                      &declared.nullable));
    });
    SQLLEN is_unsigned = 0;
    statement.Check(SQLColAttributeW(statement.get(), number, SQL_DESC_UNSIGNED, nullptr, 0,
                                     nullptr, &is_unsigned));
    declared.is_unsigned = is_unsigned == SQL_TRUE;
    declared.type_name = ReadWideText([&](SQLWCHAR* text, SQLSMALLINT size) {
      SQLSMALLINT length = 0;
      statement.Check(SQLColAttributeW(statement.get(), number, SQL_DESC_TYPE_NAME, text, size,
                                       &length, nullptr));
    });

    ResultColumn& column = columns.emplace_back(HowToFetch(declared)).description;
    column.name = std::move(name);
    column.finer_than_microseconds =
        column.type && column.type->is_timestamp() && declared.digits > kMicrosecondDigits;
    columns.back().declared = std::move(declared);
  }
  return columns;
}

std::vector<ResultColumn> Descriptions(const std::vector<FetchedColumn>& columns) {
  std::vector<ResultColumn> descriptions(columns.size());
  std::ranges::transform(columns, descriptions.begin(), &FetchedColumn::description);
  return descriptions;
}

}  // namespace orrery::sources::odbc
