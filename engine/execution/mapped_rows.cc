#include "engine/execution/mapped_rows.h"

#include <algorithm>
#include <string>
#include <string_view>
#include "engine/execution/batch_store.h"
#include "proto/types/error.h"
#include "runtime/row_list.h"

namespace orrery {

void CheckMapping(const MappedFile* mapping) {
  if (mapping != nullptr && mapping->has_failed()) {
    Fail(ErrorCode::kIo,
         "A spill file of the query could not be read. Check the data folder's disk.");
  }
}

void MappedRows::Append(const Batch& rows) {
  CheckHeldRows(row_count_ += rows.row_count);
  for (std::size_t position = 0; position < rows.columns.size(); ++position) {
    const Column& column = rows.columns[position];
    if (position == columns_.size()) {
      columns_.push_back(
          {column.type(), MappedArray<std::byte>(space_), MappedArray<std::uint8_t>(space_)});
      if (column.type().holds_views()) {
        columns_.back().text.emplace(space_);
        columns_.back().lengths.emplace(space_);
      }
    }
    Files& files = columns_[position];
    files.has_nulls |= column.may_have_nulls();
    const std::vector<std::uint8_t> none(column.may_have_nulls() ? 0 : rows.row_count);
    files.nulls.Append(column.may_have_nulls() ? column.nulls() : std::span(none));
    VisitPhysical(column.type(), [&]<typename T>() {
      if constexpr (std::is_same_v<T, std::string_view>) {
        std::string text;
        RowList lengths;
        for (const std::string_view value : column.values<T>()) {
          text += value;
          lengths.push_back(value.size());
        }
        files.text->Append(text);
        files.lengths->Append(lengths);
      } else {
        files.values.Append(std::as_bytes(column.values<T>()));
      }
    });
  }
}

void MappedRows::PointAtText(Files& files) {
  const char* next = files.text->Map().data();
  std::vector<std::string_view> views;
  const auto flush = [&] {
    files.values.Append(std::as_bytes(std::span(views)));
    views.clear();
  };
  for (const std::uint32_t length : files.lengths->Map()) {
    views.emplace_back(next, length);
    next += length;
    if (views.size() == kStretchRows) {
      flush();
    }
  }
  flush();
  files.lengths->Check();
  files.lengths.reset();
}

Batch MappedRows::Map() {
  Batch rows{row_count_};
  for (Files& files : columns_) {
    if (files.text) {
      PointAtText(files);
    }
    const std::uint8_t* nulls = files.has_nulls ? files.nulls.Map().data() : nullptr;
    const std::byte* values = files.values.Map().data();
    rows.columns.push_back(
        Column::Borrow(files.type, row_count_, values, nulls, files.values.mapping()));
  }
  return rows;
}

void MappedRows::Check() const {
  for (const Files& files : columns_) {
    files.values.Check();
    files.nulls.Check();
    if (files.text) {
      files.text->Check();
    }
  }
}

}  // namespace orrery
