#include "storage/segment/row_set.h"

#include <bit>
#include <cstring>
#include <string_view>

#include "storage/files/frames.h"

namespace orrery {
namespace {

constexpr std::size_t kWords = kMaxBlockRows / 64;

}  // namespace

void RowSet::InsertWord(std::size_t block, std::size_t word, std::uint64_t bits) {
  if (bits == 0) {
    return;
  }
  if (block >= blocks_.size()) {
    blocks_.resize(block + 1);
  }
  std::shared_ptr<Bitmap>& bitmap = blocks_[block];
  if (bitmap.use_count() != 1) {
    bitmap = bitmap ? std::make_shared<Bitmap>(*bitmap) : std::make_shared<Bitmap>();
  }
  size_ += std::popcount(bits & ~(*bitmap)[word]);
  (*bitmap)[word] |= bits;
}

void RowSet::Insert(std::size_t block, std::size_t row) {
  InsertWord(block, row / 64, std::uint64_t{1} << (row % 64));
}

void RowSet::InsertAll(const RowSet& other) {
  for (std::size_t block = 0; block < other.block_limit(); ++block) {
    const std::uint64_t* added = other.bits(block);
    for (std::size_t word = 0; added != nullptr && word < kWords; ++word) {
      InsertWord(block, word, added[word]);
    }
  }
}

RowSet RowSet::Without(const RowSet& other) const {
  RowSet rest;
  for (std::size_t block = 0; block < block_limit(); ++block) {
    const std::uint64_t* own = bits(block);
    const std::uint64_t* removed = other.bits(block);
    for (std::size_t word = 0; own != nullptr && own != removed && word < kWords; ++word) {
      rest.InsertWord(block, word, own[word] & ~(removed != nullptr ? removed[word] : 0));
    }
  }
  return rest;
}

FilePrefix RowSet::Save(DataFolder& folder) const {
  FrameWriter frame;
  for (std::size_t block = 0; block < block_limit(); ++block) {
    if (const std::uint64_t* words = bits(block)) {
      const std::string_view bytes(reinterpret_cast<const char*>(words), sizeof(Bitmap));
      frame.AddNumber(block);
      frame.AddBytes(bytes.substr(0, bytes.find_last_not_of('\0') + 1));
    }
  }
  LogWriter writer({}, FileKind::kDeletions, folder);
  writer.Append(frame);
  return writer.Finish();
}

RowSet RowSet::Load(const FilePrefix& file, std::size_t block_limit) {
  RowSet rows;
  ReadLog(file, [&](FrameReader& frame) {
    while (!frame.at_end()) {
      const std::uint64_t block = frame.TakeNumber();
      const std::string_view bytes = frame.TakeBytes();
      frame.Expect(block < block_limit && bytes.size() <= sizeof(Bitmap));
      Bitmap words{};
      std::memcpy(words.data(), bytes.data(), bytes.size());
      for (std::size_t word = 0; word < kWords; ++word) {
        rows.InsertWord(block, word, words[word]);
      }
    }
  });
  return rows;
}

}  // namespace orrery
