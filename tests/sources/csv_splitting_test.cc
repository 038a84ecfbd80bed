// The fast ways to cut CSV, against the byte-at-a-time one.

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "client/sources/csv/csv_syntax.h"
#include "client/sources/csv/field_table.h"
#include "client/sources/input/chunk_reader.h"

namespace orrery::sources {
namespace {

using Fields = std::vector<std::string_view>;

std::string_view Pick(std::mt19937& random, const Fields& choices) {
  return choices[random() % choices.size()];
}

/// RFC 4180, and then in every other text one byte that may break it.
std::string RandomCsv(std::mt19937& random, std::size_t field_count) {
  const Fields fields = {"",         "a",          "12345678", "\"\"",   "\"a,b\"", " ",
                         "\"\"\"\"", "\"x\r\ny\"", "\"x\ny\"", "\"\n\"", "é語"};
  const std::string_view line_end = Pick(random, {"\n", "\r\n"});
  std::string text;
  for (std::size_t rows = 1 + random() % 30; rows > 0; --rows) {
    for (std::size_t field = 0; field < field_count; ++field) {
      text.append(Pick(random, fields)).append(field + 1 < field_count ? "," : line_end);
    }
  }
  if (random() % 2 == 0) {
    text.insert(random() % text.size(), Pick(random, {"\"", ",", "\n", "\r", " "}));
  }
  return text;
}

Fields FieldsOf(const FieldTable& table, std::size_t field_count) {
  Fields fields;
  for (std::size_t i = 0; i < table.row_count * field_count; ++i) {
    fields.push_back(table.Field(i / field_count, i % field_count));
  }
  return fields;
}

TEST(CsvSplitting, VectorsAgreeWithBytesOnEveryTarget) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    std::mt19937 random(1);
    int regular_count = 0;
    for (int trial = 0; trial < 2000; ++trial) {
      const CsvShape shape{.field_count = 1 + random() % 6, .keep_blank_rows = random() % 2 == 0};
      const std::string csv = RandomCsv(random, shape.field_count);
      const std::string padded =
          csv + std::string(kChunkPadding, Pick(random, {"\"", ",", "\n"})[0]);
      const std::string_view text(padded.data(), csv.size());
      if (const std::optional<FieldTable> fast = SplitRegularChunk(text, shape)) {
        const FieldTable plain = SplitAnyChunk(text, shape);
        ASSERT_EQ(FieldsOf(*fast, shape.field_count), FieldsOf(plain, shape.field_count)) << csv;
        ASSERT_EQ(fast->line_count, plain.line_count) << csv;
        ASSERT_EQ(plain.bad_rows.size() + plain.blank_rows + plain.short_rows, 0) << csv;
        ++regular_count;
      }
    }
    EXPECT_GT(regular_count, 500);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(CsvSplitting, ChunksEndOnlyWhereRowsDo) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 300; ++trial) {
    const std::string csv = RandomCsv(random, 1 + random() % 4);
    std::string_view rest = csv;
    std::size_t row_start = 0;
    for (RawRow row; !rest.empty(); row_start = csv.size() - rest.size()) {
      TakeRow(rest, ',', row);
      for (std::size_t size = row_start + 1; size < csv.size() - rest.size(); ++size) {
        ASSERT_EQ(WholeRowBytes(std::string_view(csv).substr(0, size), ','), row_start)
            << size << " bytes of " << csv;
      }
    }
  }
}

}  // namespace
}  // namespace orrery::sources
