// The input is a file of JSON objects. Scalar members are read into columns of several types.

#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/read_source.h"

void orrery::Fuzz(std::string_view input) {
  ReadSource(input, {.format = sources::FileFormat::kJsonLines, .piece_bytes = 64},
             {kJsonbType, Type::ArrayOf(kIntegerType), kUuidType, kTimeType, kIntervalType,
              kByteaType, Type::ArrayOf(kJsonbType), kTextType});
}
