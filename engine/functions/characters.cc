#include "engine/functions/characters.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <locale>
#include <utility>

#include "engine/expression/work_meter.h"
#include "proto/types/text_cursor.h"
#include "proto/types/utf8.h"

namespace orrery {
namespace {

const std::ctype<wchar_t>& Unicode() {
  static const std::locale locale("C.UTF-8");
  static const auto& facet = std::use_facet<std::ctype<wchar_t>>(locale);
  return facet;
}

template <typename Map>
std::string MapCharacters(std::string_view text, Map map) {
  std::string result;
  while (!text.empty()) {
    AppendCodePoint(map(static_cast<wchar_t>(CodePointOf(TakeCharacter(text)))), result);
  }
  return result;
}

template <typename Map>
std::string MapBytes(std::string_view text, Map map) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), map);
  return result;
}

}  // namespace

bool IsAscii(std::string_view text) {
  constexpr std::size_t kWordBytes = sizeof(std::uint64_t);
  if (text.size() < kWordBytes) {
    return std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; });
  }
  const auto word_at = [&](std::size_t place) {
    std::uint64_t word = 0;
    std::memcpy(&word, text.data() + place, kWordBytes);
    return word;
  };
  std::uint64_t bits = word_at(text.size() - kWordBytes);
  for (std::size_t word = 0; word < text.size() / kWordBytes; ++word) {
    bits |= word_at(word * kWordBytes);
  }
  return (bits & 0x8080'8080'8080'8080) == 0;
}

bool AreAscii(std::span<const std::string_view> texts) {
  WorkMeter meter;
  std::string_view stretch;
  for (const std::string_view text : texts) {
    if (text.data() == stretch.data() + stretch.size()) {
      stretch = {stretch.data(), stretch.size() + text.size()};
    } else if (!text.empty()) {
      meter.Add(stretch.size());
      if (!IsAscii(std::exchange(stretch, text))) {
        return false;
      }
    }
  }
  return IsAscii(stretch);
}

std::string_view TakeCharacter(std::string_view& text) {
  const std::string_view character = FirstCharacters(text, 1);
  text.remove_prefix(character.size());
  return character;
}

char32_t CodePointOf(std::string_view character) {
  const auto first = static_cast<unsigned char>(character.front());
  char32_t code = character.size() == 1 ? first : first & (0x7FU >> character.size());
  for (const char byte : character.substr(1)) {
    code = code << 6 | (byte & 0x3F);
  }
  return code;
}

std::string ToLowerCase(std::string_view text) {
  return IsAscii(text) ? MapBytes(text, LowerAscii)
                       : MapCharacters(text, [](wchar_t c) { return Unicode().tolower(c); });
}

std::string ToUpperCase(std::string_view text) {
  return IsAscii(text) ? MapBytes(text, [](char c) { return IsLetter(c) ? c & ~0x20 : c; })
                       : MapCharacters(text, [](wchar_t c) { return Unicode().toupper(c); });
}

std::string TitleCase(std::string_view text) {
  bool in_word = false;
  return MapCharacters(text, [&](wchar_t c) {
    const wchar_t mapped = in_word ? Unicode().tolower(c) : Unicode().toupper(c);
    in_word = Unicode().is(std::ctype_base::alnum, c);
    return mapped;
  });
}

}  // namespace orrery
