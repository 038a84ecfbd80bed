// The input is a text file. It is read into columns of several types, and as text.

#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/read_source.h"

void orrery::Fuzz(std::string_view input) {
  ReadSource(input, {.piece_bytes = 64},
             {kIntegerType, kTextType, Type::Numeric(9, 2), kDateType, kDoubleType,
              kTimestampTzType, kBooleanType, Type::Numeric(30, 4)});
  ReadSource(input, {.piece_bytes = 4096},
             {kTextArrayType, kJsonbType, kUuidType, kTimeType, Type::ArrayOf(kDateType)});
  ReadSource(input, {.header_rows = 0, .piece_bytes = 4096}, {kTextType});
}
