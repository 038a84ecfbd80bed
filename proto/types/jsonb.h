#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace orrery {

/// In the order in which they sort.
enum class JsonKind : std::uint8_t { kNull, kString, kNumber, kBoolean, kArray, kObject };
/// As `jsonb_typeof` gives it.
[[nodiscard]] std::string_view KindName(JsonKind kind);

/// The first byte of a value. The bytes of values sort as PostgreSQL's jsonb does.
enum class JsonbTag : char {
  /// An empty array that is the whole value, which PostgreSQL puts before every other.
  kEmptyRoot = 0x08,
  kNull = 0x10,
  kString = 0x20,  ///< Then its characters and a zero.
  kNegative = 0x30,
  kZero = 0x31,
  /// Then the power of ten above the first digit, the digits in pairs and a zero; a negative
  /// number has all three inverted. An idle run has the decimals of one that ends in zeros.
  kPositive = 0x32,
  kFalse = 0x40,
  kTrue = 0x41,
  kArray = 0x50,   ///< Then the count, and the elements.
  kObject = 0x60,  ///< Then the count, and each key, ended by a zero, with its value.
};

/// The order of an object's members: shorter keys first.
[[nodiscard]] constexpr bool KeyPrecedes(std::string_view left, std::string_view right) {
  return left.size() != right.size() ? left.size() < right.size() : left < right;
}

class JsonbItems;

/// Reads a jsonb value, or part of one, in place. Finding the end of a part takes a pass over it.
/// Throws: kDataLoss, for bytes that `JsonbBuilder` did not make.
class Jsonb {
 public:
  using Items = JsonbItems;

  /// `bytes` may go on past the value.
  explicit Jsonb(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] JsonbTag tag() const;
  [[nodiscard]] JsonKind kind() const;
  /// This part as a whole value, for a column: a view of the same bytes, or of static ones.
  [[nodiscard]] std::string_view AsValue() const;
  /// As `->>` gives it: nothing for null, a string's own characters, or else a view of `scratch`.
  [[nodiscard]] std::optional<std::string_view> AsText(std::string& scratch) const;
  /// The arrays and objects within one another; 0 for a scalar.
  [[nodiscard]] std::size_t Depth() const;

  // Each of these requires a value of that kind.
  [[nodiscard]] bool boolean() const { return tag() == JsonbTag::kTrue; }
  [[nodiscard]] std::string_view string() const;
  /// The elements of an array, or the members of an object.
  [[nodiscard]] std::size_t size() const;

  /// Nothing if there is none, or if this is no object.
  [[nodiscard]] std::optional<Jsonb> Member(std::string_view key) const;
  /// From 0, or back from -1. Nothing if there is none, or if this is no array.
  [[nodiscard]] std::optional<Jsonb> Element(std::int64_t index) const;

  /// As PostgreSQL shows it: `{"a": [1.50, null]}`. A number has no exponent.
  /// Throws: kBadValue if that makes it too long.
  void AppendText(std::string& text) const;

 private:
  friend class JsonbItems;

  std::string_view bytes_;
};

/// The elements of an array or the members of an object, in order. A scalar has none.
class JsonbItems {
 public:
  explicit JsonbItems(Jsonb container);

  /// Moves to the first, and then to each other one.
  bool Next();
  /// Empty in an array.
  [[nodiscard]] std::string_view key() const { return key_; }
  [[nodiscard]] Jsonb value() const { return Jsonb(rest_); }

 private:
  std::string_view rest_;
  std::string_view key_;
  std::size_t remaining_ = 0;
  bool has_keys_ = false;
  bool has_started_ = false;
};

}  // namespace orrery
