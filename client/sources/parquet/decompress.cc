#include "client/sources/parquet/decompress.h"

#define ZLIB_CONST
#include <brotli/decode.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include <iterator>

namespace orrery::sources::parquet {
namespace {

/// A page may hold several gzip members, one after the other.
bool Gunzip(std::string_view stored, std::span<char> plain) {
  constexpr int kGzipOrZlib = 32 + MAX_WBITS;
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(stored.data()),
                  .avail_in = static_cast<uInt>(stored.size()),
                  .next_out = reinterpret_cast<Bytef*>(plain.data()),
                  .avail_out = static_cast<uInt>(plain.size())};
  bool sound = inflateInit2(&stream, kGzipOrZlib) == Z_OK;
  while (sound && stream.avail_out > 0) {
    sound = inflate(&stream, Z_FINISH) == Z_STREAM_END && inflateReset(&stream) == Z_OK;
  }
  inflateEnd(&stream);
  return sound;
}

bool UnpackLz4(std::string_view stored, std::span<char> plain) {
  return LZ4_decompress_safe(stored.data(), plain.data(), static_cast<int>(stored.size()),
                             static_cast<int>(plain.size())) == std::ssize(plain);
}

/// Hadoop puts two big-endian sizes, plain and stored, before each block.
bool UnpackHadoopLz4(std::string_view stored, std::span<char> plain) {
  ByteReader frames(stored);
  while (frames.rest().size() >= 2 * sizeof(std::uint32_t)) {
    const std::uint32_t plain_bytes = __builtin_bswap32(frames.Read<std::uint32_t>());
    const std::uint32_t stored_bytes = __builtin_bswap32(frames.Read<std::uint32_t>());
    if (plain_bytes > plain.size() || stored_bytes > frames.rest().size() ||
        !UnpackLz4(frames.Take(stored_bytes), plain.first(plain_bytes))) {
      return false;
    }
    plain = plain.subspan(plain_bytes);
  }
  return plain.empty();
}

bool Unpack(Codec codec, std::string_view stored, std::span<char> plain) {
  std::size_t size = plain.size();
  switch (codec) {
    case Codec::kSnappy:
      return snappy_uncompress(stored.data(), stored.size(), plain.data(), &size) == SNAPPY_OK &&
             size == plain.size();
    case Codec::kGzip:
      return Gunzip(stored, plain);
    case Codec::kBrotli:
      return BrotliDecoderDecompress(
                 stored.size(), reinterpret_cast<const std::uint8_t*>(stored.data()), &size,
                 reinterpret_cast<std::uint8_t*>(plain.data())) == BROTLI_DECODER_RESULT_SUCCESS &&
             size == plain.size();
    case Codec::kHadoopLz4:
      // Early versions of Arrow wrote bare blocks under this name.
      return UnpackHadoopLz4(stored, plain) || UnpackLz4(stored, plain);
    case Codec::kZstd:
      return ZSTD_decompress(plain.data(), size, stored.data(), stored.size()) == size;
    case Codec::kLz4:
      return UnpackLz4(stored, plain);
    default:
      return false;
  }
}

}  // namespace

bool IsSupported(Codec codec) {
  return codec >= Codec::kNone && codec <= Codec::kLz4 && codec != Codec::kLzo;
}

void Decompress(Codec codec, std::string_view stored, std::span<char> plain) {
  Expect(plain.empty() || Unpack(codec, stored, plain), "a page cannot be decompressed");
}

}  // namespace orrery::sources::parquet
