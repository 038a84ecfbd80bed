#include "proto/types/column.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>
#include "proto/types/text_meter.h"

namespace orrery {
namespace {

std::size_t ValueBytes(Type type) {
  return VisitPhysical(type, []<typename T>() { return sizeof(T); });
}

std::shared_ptr<std::byte[]> AllocateValues(std::size_t bytes) {
  // Allocated as Int128 for its alignment.
  auto words = std::make_shared_for_overwrite<Int128[]>(bytes / sizeof(Int128) + 1);
  auto* first = reinterpret_cast<std::byte*>(words.get());
  return {std::move(words), first};
}

/// Only short texts do, so that a column's size still tells roughly what writing it out takes.
bool SharesCopy(std::string_view previous, std::string_view text) {
  constexpr std::size_t kMaxSharedBytes = 48;
  return text.data() == previous.data() && text.size() == previous.size() &&
         text.size() <= kMaxSharedBytes;
}

/// Requires: between `kBytes` and twice as many.
template <std::size_t kBytes>
void CopyBothEnds(std::string_view text, char* to) {
  std::memcpy(to, text.data(), kBytes);
  std::memcpy(to + text.size() - kBytes, text.data() + text.size() - kBytes, kBytes);
}

/// For a short text, this beats a call.
void CopyBytes(std::string_view text, char* to) {
  if (text.size() > 32) {
    std::memcpy(to, text.data(), text.size());
  } else if (text.size() >= 16) {
    CopyBothEnds<16>(text, to);
  } else if (text.size() >= 8) {
    CopyBothEnds<8>(text, to);
  } else if (text.size() >= 4) {
    CopyBothEnds<4>(text, to);
  } else if (!text.empty()) {
    to[0] = text.front();
    to[text.size() / 2] = text[text.size() / 2];
    to[text.size() - 1] = text.back();
  }
}

}  // namespace

/// An arena, and the foreign memory that values point into.
class Column::TextStore {
 public:
  char* Allocate(std::size_t bytes) {
    if (bytes > free_bytes_) {
      const std::size_t size =
          std::max(bytes, std::clamp(total_bytes_, kFirstChunkBytes, kLastChunkBytes));
      if (TextMeter* meter = TextMeter::current()) {
        meter->Charge(size);
      }
      free_bytes_ = size;
      chunks_.push_back(std::make_unique_for_overwrite<char[]>(free_bytes_));
      next_ = chunks_.back().get();
      total_bytes_ += free_bytes_;
    }
    free_bytes_ -= bytes;
    next_ += bytes;
    return next_ - bytes;
  }

  void KeepAlive(std::shared_ptr<const void> owner) {
    if (owners_.empty() || owners_.back() != owner) {
      owners_.push_back(std::move(owner));
    }
  }

  [[nodiscard]] std::size_t total_bytes() const { return total_bytes_; }

 private:
  static constexpr std::size_t kFirstChunkBytes = 256;
  static constexpr std::size_t kLastChunkBytes = std::size_t{256} << 10;

  std::vector<std::unique_ptr<char[]>> chunks_;
  std::vector<std::shared_ptr<const void>> owners_;
  char* next_ = nullptr;
  std::size_t free_bytes_ = 0;
  std::size_t total_bytes_ = 0;
};

Column Column::Uninitialized(Type type, std::size_t size) {
  Column column(type);
  column.Reserve(size);
  column.size_ = size;
  return column;
}

Column Column::Borrow(Type type, std::size_t size, const void* values, const std::uint8_t* nulls,
                      const std::shared_ptr<const void>& owner) {
  Column column(type);
  column.size_ = column.capacity_ = size;
  // The store holds the owner too, so the arrays always count as shared and are never written.
  column.KeepAlive(owner);
  column.values_ = {owner, static_cast<std::byte*>(const_cast<void*>(values))};
  if (nulls != nullptr) {
    column.nulls_ = {owner, const_cast<std::uint8_t*>(nulls)};
  }
  return column;
}

Column Column::Repeat(const Value& value, std::size_t size) {
  Column column = Uninitialized(value.type(), size);
  VisitPhysical(value.type(), [&]<typename T>() {
    T repeated = value.is_null() ? T{} : value.As<T>();
    if constexpr (std::is_same_v<T, std::string_view>) {
      repeated = column.StoreText(repeated);
    }
    std::ranges::fill(column.mutable_values<T>(), repeated);
  });
  if (value.is_null()) {
    std::ranges::fill(column.mutable_nulls(), 1);
  }
  return column;
}

void Column::Reallocate(std::size_t rows) {
  const std::size_t capacity = rows > capacity_ ? std::max(rows, capacity_ * 2) : capacity_;
  const bool grows = capacity != capacity_;
  if (grows || values_.use_count() > 1) {
    const std::size_t width = ValueBytes(type_);
    auto values = AllocateValues(capacity * width);
    std::copy_n(values_.get(), size_ * width, values.get());
    values_ = std::move(values);
  }
  if (nulls_ && (grows || nulls_.use_count() > 1)) {
    auto nulls = std::make_shared_for_overwrite<std::uint8_t[]>(capacity + 1);
    std::copy_n(nulls_.get(), size_, nulls.get());
    nulls_ = std::move(nulls);
  }
  capacity_ = capacity;
}

std::span<std::uint8_t> Column::mutable_nulls() {
  if (nulls_.use_count() != 1) {
    auto nulls = std::make_shared<std::uint8_t[]>(capacity_ + 1);
    if (nulls_) {
      std::copy_n(nulls_.get(), size_, nulls.get());
    }
    nulls_ = std::move(nulls);
  }
  return {nulls_.get(), size_};
}

void Column::AddNullsOf(const Column& other) {
  if (!other.nulls_) {
    return;
  }
  std::uint8_t* nulls = mutable_nulls().data();
  const std::uint8_t* added = other.nulls_.get();
  for (std::size_t row = 0, size = size_; row < size; ++row) {
    nulls[row] |= added[row];
  }
}

Column::TextStore& Column::WritableText() {
  if (text_.use_count() != 1) {
    auto store = std::make_shared<TextStore>();
    if (text_) {
      store->KeepAlive(std::move(text_));
    }
    text_ = std::move(store);
  }
  return *text_;
}

char* Column::AllocateText(std::size_t bytes) { return WritableText().Allocate(bytes); }

std::string_view Column::StoreText(std::string_view text) {
  if (text.empty()) {
    return {};
  }
  char* copy = AllocateText(text.size());
  std::memcpy(copy, text.data(), text.size());
  return {copy, text.size()};
}

void Column::KeepAlive(std::shared_ptr<const void> owner) {
  WritableText().KeepAlive(std::move(owner));
}

void Column::ShareTextOf(const Column& other) {
  if (!text_) {
    text_ = other.text_;
  } else if (other.text_ && other.text_ != text_) {
    KeepAlive(other.text_);
  }
}

void Column::AppendNull() {
  VisitPhysical(type_, [&]<typename T>() { Append(T{}); });
  mutable_nulls().back() = 1;
}

void Column::AppendValue(const Value& value) {
  if (value.is_null()) {
    AppendNull();
    return;
  }
  VisitPhysical(type_, [&]<typename T>() { Append(value.As<T>()); });
}

void Column::CopyTextFrom(std::size_t first_row) {
  const auto texts = mutable_values<std::string_view>().subspan(first_row);
  std::size_t bytes = 0;
  std::string_view previous;
  for (const std::string_view text : texts) {
    bytes += SharesCopy(std::exchange(previous, text), text) ? 0 : text.size();
  }
  char* next = AllocateText(bytes);
  previous = {};
  for (std::string_view& text : texts) {
    if (!SharesCopy(std::exchange(previous, text), text)) {
      CopyBytes(text, next);
      next += text.size();
    }
    text = {next - text.size(), text.size()};
  }
}

void Column::AppendColumn(const Column& source) {
  const std::size_t first = size_;
  const std::size_t width = ValueBytes(type_);
  Reserve(first + source.size_);
  size_ += source.size_;
  std::copy_n(source.values_.get(), source.size_ * width, values_.get() + first * width);
  if (source.nulls_) {
    std::ranges::copy(source.nulls(), mutable_nulls().data() + first);
  } else if (nulls_) {
    std::fill_n(nulls_.get() + first, source.size_, 0);
  }
  if (type_.holds_views()) {
    CopyTextFrom(first);
  }
}

void Column::AppendRows(const Column& source, std::span<const std::uint32_t> rows) {
  AppendColumn(source.Take(rows));
}

void Column::Truncate(std::size_t size) { size_ = std::min(size_, size); }

Value Column::ValueAt(std::size_t row) const {
  if (IsNull(row)) {
    return Value::Null(type_);
  }
  return VisitPhysical(type_, [&]<typename T>() { return Value::Of(type_, values<T>()[row]); });
}

Column Column::Take(std::span<const std::uint32_t> rows) const {
  Column taken = Uninitialized(type_, rows.size());
  taken.text_ = text_;
  bool has_gaps = false;
  VisitPhysical(type_, [&]<typename T>() {
    const T* from = values<T>().data();
    T* to = taken.mutable_values<T>().data();
    for (const std::uint32_t row : rows) {
      if (row == kNoRow) [[unlikely]] {
        has_gaps = true;
        *to++ = T{};
      } else {
        *to++ = from[row];
      }
    }
  });
  if (nulls_ || has_gaps) {
    const std::uint8_t* from = nulls_.get();
    std::uint8_t* to = taken.mutable_nulls().data();
    for (const std::uint32_t row : rows) {
      *to++ = row == kNoRow ? 1 : (from == nullptr ? 0 : from[row]);
    }
  }
  return taken;
}

Column Column::Slice(std::size_t first, std::size_t count) const {
  if (count == size_) {
    return *this;
  }
  Column slice = Uninitialized(type_, count);
  slice.text_ = text_;
  const std::size_t width = ValueBytes(type_);
  std::copy_n(values_.get() + first * width, count * width, slice.values_.get());
  if (nulls_) {
    std::copy_n(nulls_.get() + first, count, slice.mutable_nulls().data());
  }
  return slice;
}

Column Column::WithType(Type type) const {
  Column retyped = *this;
  retyped.type_ = type;
  return retyped;
}

std::size_t Column::ByteSize() const {
  return capacity_ * (ValueBytes(type_) + (nulls_ ? 1 : 0)) + (text_ ? text_->total_bytes() : 0);
}

}  // namespace orrery
