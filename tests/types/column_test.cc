#include "proto/types/column.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "proto/types/batch.h"

namespace orrery {
namespace {

std::vector<std::string> Texts(const Column& column) {
  std::vector<std::string> texts;
  texts.reserve(column.size());
  for (std::size_t row = 0; row < column.size(); ++row) {
    texts.emplace_back(column.IsNull(row) ? "NULL" : column.values<std::string_view>()[row]);
  }
  return texts;
}

Column Sample() {
  Column column(kTextType);
  column.Append(std::string_view(std::string(40, 'a')));
  column.AppendNull();
  column.Append(std::string_view("c"));
  return column;
}

TEST(Column, AChangeLeavesCopiesAlone) {
  const Column original = Sample();
  Column copy = original;
  copy.mutable_nulls()[0] = 1;
  copy.Append(std::string_view("d"));
  EXPECT_EQ(Texts(original), Texts(Sample()));
  EXPECT_EQ(Texts(copy), (std::vector<std::string>{"NULL", "NULL", "c", "d"}));
}

TEST(Column, TakenTextOutlivesItsSource) {
  const Column taken = Sample().Take(std::vector<std::uint32_t>{2, Column::kNoRow, 1, 0});
  EXPECT_EQ(Texts(taken), (std::vector<std::string>{"c", "NULL", "NULL", std::string(40, 'a')}));
}

TEST(Batch, AppendsNullsToAColumnThatHadNone) {
  Batch batch;
  batch.Append({2, {Column::Repeat(Value::Text("x"), 2)}});
  batch.Append(Batch{3, {Sample()}}.Slice(1, 2));
  EXPECT_EQ(batch.row_count, 4);
  EXPECT_EQ(Texts(batch.columns[0]), (std::vector<std::string>{"x", "x", "NULL", "c"}));
}

}  // namespace
}  // namespace orrery
