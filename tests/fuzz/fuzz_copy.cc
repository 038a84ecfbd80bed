// The first byte chooses a format of COPY, and the second a type. The rest is data for two columns.
// It must read alike whole and byte by byte, and what is written of it must read back the same.

#include <optional>
#include <string>

#include "proto/types/error.h"
#include "proto/types/postgres_oids.h"
#include "server/postgres/copy/copy_reader.h"
#include "server/postgres/copy/copy_writer.h"
#include "server/postgres/values/big_endian.h"
#include "tests/fuzz/fuzz.h"

namespace orrery {
namespace {

CopyOptions OptionsNumbered(unsigned char number) {
  using enum CopyOptions::Form;
  const std::vector<CopyOptions> all = {
      {.form = kText},
      {.form = kCsv, .delimiter = ',', .null = ""},
      {.form = kCsv, .delimiter = ';', .null = "-", .escape = '\\'},
      {.form = kBinary}};
  return all[number % all.size()];
}

Type TypeNumbered(unsigned char number) {
  const BuiltInType& row = BuiltInTypes()[number / 2 % BuiltInTypes().size()];
  const Type type = row.oid == type_oid::kNumeric
                        ? Type::Numeric(30, 5)
                        : row.type.value_or(kTextType).element().ordinary();
  return number % 2 == 0 ? type : Type::ArrayOf(type);
}

std::string BodiesOf(std::string_view messages) {
  std::string bodies;
  while (!messages.empty()) {
    messages.remove_prefix(1);
    const std::size_t bytes = postgres::TakeBigEndian<std::uint32_t>(messages) - 4;
    bodies += messages.substr(0, bytes);
    messages.remove_prefix(bytes);
  }
  return bodies;
}

/// Nothing if the data is refused.
std::optional<std::string> Rewritten(std::string_view data, std::size_t piece_bytes,
                                     const CopyOptions& options, const Schema& columns) {
  const absl::TimeZone zone = absl::UTCTimeZone();
  MemoryBudget memory(std::size_t{1} << 30);
  std::string messages;
  postgres::CopyWriter writer(options, columns, zone);
  postgres::CopyReader reader(
      options,
      {"t", columns, {true, true}, [&](const Batch& rows) { writer.Write(rows, messages); }}, zone,
      memory);
  try {
    for (std::size_t start = 0; start < data.size(); start += piece_bytes) {
      reader.Read(data.substr(start, piece_bytes));
    }
    reader.Finish();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInternal) {
      throw;
    }
    return std::nullopt;
  }
  writer.End(messages);
  return BodiesOf(messages);
}

}  // namespace

void Fuzz(std::string_view input) {
  if (input.size() < 2) {
    return;
  }
  const CopyOptions options = OptionsNumbered(input[0]);
  const Schema columns = {{"a", TypeNumbered(input[1])}, {"b", kTextType}};
  input.remove_prefix(2);
  const std::optional<std::string> written = Rewritten(input, input.size(), options, columns);
  Require(Rewritten(input, 1, options, columns) == written, "data reads alike however it is cut");
  Require(!written || Rewritten(*written, written->size(), options, columns) == written,
          "what COPY writes reads back the same");
}

}  // namespace orrery
