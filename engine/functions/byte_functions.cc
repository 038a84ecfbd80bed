#include <absl/strings/escaping.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <algorithm>
#include <array>
#include <string>

#include "engine/functions/registry.h"
#include "engine/functions/text_search.h"
#include "proto/types/bytea.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "proto/types/text_cursor.h"
#include "proto/types/utf8.h"
#include "proto/types/uuid.h"

namespace orrery {
namespace {

using Bytes = std::string_view;

template <const EVP_MD* (*kAlgorithm)()>
std::string Digest(Bytes bytes) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  Require(EVP_Digest(bytes.data(), bytes.size(), digest.data(), &size, kAlgorithm(), nullptr) == 1,
          "OpenSSL computes a digest");
  return {digest.begin(), digest.begin() + size};
}

std::string Md5(Bytes bytes) {
  std::string hex;
  AppendHex(Digest<EVP_md5>(bytes), hex);
  return hex;
}

[[noreturn]] void FailByteFormat(std::string_view format) {
  Fail(ErrorCode::kBadValue, "\"{}\" is no format of bytes. There are hex, base64 and escape.",
       FirstCharacters(format, 80));
}

std::string EncodeBytes(Bytes bytes, std::string_view format) {
  CheckTextSize(bytes.size());
  std::string text;
  if (EqualsIgnoringCase(format, "hex")) {
    AppendHex(bytes, text);
  } else if (EqualsIgnoringCase(format, "base64")) {
    constexpr std::size_t kLineBytes = 57;
    for (std::size_t first = 0; first < bytes.size(); first += kLineBytes) {
      const Bytes line = bytes.substr(first, kLineBytes);
      text += absl::Base64Escape({line.data(), line.size()});
      text += line.size() == kLineBytes ? "\n" : "";
    }
  } else if (EqualsIgnoringCase(format, "escape")) {
    for (const unsigned char byte : bytes) {
      text += byte == 0 || byte > 127 ? fmt::format("\\{:03o}", byte)
                                      : std::string(byte == '\\' ? 2 : 1, static_cast<char>(byte));
    }
  } else {
    FailByteFormat(format);
  }
  return text;
}

std::string DecodeBytes(std::string_view text, std::string_view format) {
  std::optional<std::string> bytes;
  if (EqualsIgnoringCase(format, "hex")) {
    bytes = ParseHex(text);
  } else if (EqualsIgnoringCase(format, "escape")) {
    bytes = ParseOctalEscapes(text);
  } else if (!EqualsIgnoringCase(format, "base64")) {
    FailByteFormat(format);
  } else if (!absl::Base64Unescape({text.data(), text.size()}, &bytes.emplace())) {
    bytes.reset();
  }
  if (!bytes) {
    Fail(ErrorCode::kBadValue, "\"{}\" is not valid {}.", FirstCharacters(text, 80), format);
  }
  return *bytes;
}

Bytes InUtf8(Bytes bytes, std::string_view encoding) {
  if (!EqualsIgnoringCase(encoding, "utf8") && !EqualsIgnoringCase(encoding, "utf-8")) {
    Fail(ErrorCode::kUnsupported, "The encoding \"{}\" is not supported. Use UTF8.",
         FirstCharacters(encoding, 80));
  }
  if (!IsUtf8(bytes)) {
    Fail(sqlstate::kInvalidEncoding, "The bytes are not valid UTF-8. Show them with encode.");
  }
  return bytes;
}

/// From 1, and up to but without `end`.
Bytes BytesBetween(Bytes bytes, Int128 start, Int128 end) {
  const Int128 first = std::clamp<Int128>(start - 1, 0, bytes.size());
  return bytes.substr(
      static_cast<std::size_t>(first),
      static_cast<std::size_t>(std::clamp<Int128>(end - 1, first, bytes.size()) - first));
}

std::size_t ByteIndex(Bytes bytes, std::int64_t index) {
  if (index < 0 || index >= std::ssize(bytes)) {
    Fail(ErrorCode::kBadValue, "There is no byte {} among {}. The first is 0.", index,
         bytes.size());
  }
  return index;
}

Int128 RandomUuid() {
  std::array<unsigned char, sizeof(UuidBytes)> bytes{};
  Require(RAND_bytes(bytes.data(), bytes.size()) == 1, "OpenSSL makes random bytes");
  // The version and the variant of RFC 9562.
  bytes[6] = 0x40 | (bytes[6] & 0x0F);
  bytes[8] = 0x80 | (bytes[8] & 0x3F);
  return UuidFromBytes({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

void AddByteParts(FunctionRegistry& registry) {
  using namespace parameters;
  using Number = std::int64_t;
  for (const char* name : {"length", "octet_length"}) {
    registry.Add(name, {kBytea}, kIntegerType, [](Bytes bytes) { return std::ssize(bytes); });
  }
  registry.Add("bit_length", {kBytea}, kBigIntType,
               [](Bytes bytes) { return 8 * std::ssize(bytes); });
  for (const char* name : {"substr", "substring"}) {
    registry.Add(name, {kBytea, kInteger}, kByteaType, [](Bytes bytes, Number start) {
      return BytesBetween(bytes, start, bytes.size() + 1);
    });
    registry.Add(name, {kBytea, kInteger, kInteger}, kByteaType,
                 [](Bytes bytes, Number start, Number count) {
                   if (count < 0) {
                     Fail(sqlstate::kSubstringError,
                          "The length of a substring cannot be negative.");
                   }
                   return BytesBetween(bytes, start, Int128{start} + count);
                 });
  }
  registry.Add("position", {kBytea, kBytea}, kIntegerType, [](Bytes bytes, Bytes part) {
    return static_cast<Number>(FindText(bytes, part) + 1);
  });
  registry.Add("get_byte", {kBytea, kInteger}, kIntegerType, [](Bytes bytes, Number index) {
    return Number{static_cast<unsigned char>(bytes[ByteIndex(bytes, index)])};
  });
  registry.Add("set_byte", {kBytea, kInteger, kInteger}, kByteaType,
               [](Bytes bytes, Number index, Number value) {
                 std::string changed(bytes);
                 changed[ByteIndex(bytes, index)] = static_cast<char>(value);
                 return changed;
               });
}

}  // namespace

void AddByteFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  AddByteParts(registry);
  registry.Add("md5", {kText}, kTextType, Md5);
  registry.Add("md5", {kBytea}, kTextType, Md5);
  registry.Add("sha224", {kBytea}, kByteaType, Digest<EVP_sha224>);
  registry.Add("sha256", {kBytea}, kByteaType, Digest<EVP_sha256>);
  registry.Add("sha384", {kBytea}, kByteaType, Digest<EVP_sha384>);
  registry.Add("sha512", {kBytea}, kByteaType, Digest<EVP_sha512>);
  registry.Add("encode", {kBytea, kText}, kTextType, EncodeBytes);
  registry.Add("decode", {kText, kText}, kByteaType, DecodeBytes);
  registry.Add("convert_from", {kBytea, kText}, kTextType, InUtf8);
  registry.Add("convert_to", {kText, kText}, kByteaType, InUtf8);
  registry.Add("gen_random_uuid", {}, kUuidType, RandomUuid).is_volatile = true;
}

}  // namespace orrery
