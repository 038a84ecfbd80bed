#include "client/sources/database/odbc/utf16.h"

#include <iconv.h>

#include <cstddef>
#include <memory>
#include <utility>

#include "proto/types/error.h"

namespace orrery::sources::odbc {
namespace {

using Converter = std::unique_ptr<void, int (*)(iconv_t)>;

template <typename To, typename From>
std::optional<std::basic_string<To>> Convert(const Converter& converter,
                                             std::basic_string_view<From> text) {
  constexpr std::size_t kMaxGrowth = 3;
  std::basic_string<To> converted(text.size() * kMaxGrowth, To{});
  auto* input = const_cast<char*>(reinterpret_cast<const char*>(text.data()));
  auto* output = reinterpret_cast<char*>(converted.data());
  std::size_t input_left = text.size() * sizeof(From);
  std::size_t output_left = converted.size() * sizeof(To);
  iconv(converter.get(), &input, &input_left, &output, &output_left);
  converted.resize(converted.size() - output_left / sizeof(To));
  return input_left == 0 ? std::optional(std::move(converted)) : std::nullopt;
}

}  // namespace

std::u16string ToUtf16(std::string_view text) {
  thread_local const Converter converter(iconv_open("UTF-16LE", "UTF-8"), iconv_close);
  std::optional<std::u16string> converted = Convert<char16_t>(converter, text);
  if (!converted) {
    Fail(ErrorCode::kInvalidArgument, "The connection string and the query must be UTF-8.");
  }
  return std::move(*converted);
}

std::optional<std::string> ToUtf8(std::u16string_view text) {
  thread_local const Converter converter(iconv_open("UTF-8", "UTF-16LE"), iconv_close);
  return Convert<char>(converter, text);
}

}  // namespace orrery::sources::odbc
