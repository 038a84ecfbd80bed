#include "client/sources/read_in_order.h"

#include <gmock/gmock.h>

#include <cstdint>
#include <numeric>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace orrery::sources {
namespace {

constexpr std::uint64_t kPieces = 500;

/// Numbers its pieces in `line_count`. Each from `first_failure` on throws its number.
PieceReader NumberedPieces(std::uint64_t first_failure) {
  return [first_failure, next = std::uint64_t{0}]() mutable -> PieceTask {
    if (next == kPieces) {
      return {};
    }
    return [first_failure, number = next++] {
      if (number % 3 == 0) {
        std::this_thread::yield();
      }
      if (number >= first_failure) {
        throw std::runtime_error(std::to_string(number));
      }
      return Piece{.line_count = number};
    };
  };
}

void Collect(const PieceReader& reader, std::vector<std::uint64_t>& numbers) {
  ReadInOrder(reader, 4, [&](const Piece& piece) {
    return [&, number = piece.line_count] { numbers.push_back(number); };
  });
}

std::vector<std::uint64_t> NumbersBelow(std::uint64_t end) {
  std::vector<std::uint64_t> numbers(end);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

TEST(ReadInOrder, FinishesPiecesInTheirOrder) {
  std::vector<std::uint64_t> numbers;
  Collect(NumberedPieces(kPieces), numbers);
  EXPECT_EQ(numbers, NumbersBelow(kPieces));
}

TEST(ReadInOrder, ThrowsTheEarliestErrorAndFinishesNothingAfterIt) {
  std::vector<std::uint64_t> numbers;
  EXPECT_THAT([&] { Collect(NumberedPieces(300), numbers); },
              testing::ThrowsMessage<std::runtime_error>(testing::StrEq("300")));
  EXPECT_EQ(numbers, NumbersBelow(300));
}

}  // namespace
}  // namespace orrery::sources
