// The input is a Parquet file.

#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/read_source.h"

void orrery::Fuzz(std::string_view input) {
  ReadSource(input, {.format = sources::FileFormat::kParquet}, {kTextType});
}
