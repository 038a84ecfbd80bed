#pragma once

#include <optional>
#include <string_view>

#include "client/sources/source.h"
#include "client/sources/source_options.h"

namespace orrery::sources {

/// Narrows down the types that can hold every value of a column without changing one.
class TypeEvidence {
 public:
  explicit TypeEvidence(const ValueOptions& options);

  void AddDeclaration(const SourceColumn& column);
  void AddText(std::string_view text);
  void AddTexts(const Column& texts);
  /// Takes in the texts that `other` has seen.
  void Merge(const TypeEvidence& other);

  /// Whether any text was other than blank or NULL.
  [[nodiscard]] bool has_values() const { return has_values_; }
  /// The only decimal mark under which every text is a number, or kUnknown.
  [[nodiscard]] DecimalMark shown_mark() const;
  /// `usual_mark` decides if the column's own values do not.
  [[nodiscard]] Type BestType(DecimalMark usual_mark) const;
  /// The same, whatever was declared. Boolean if there are no values.
  [[nodiscard]] Type TypeOfTexts(DecimalMark usual_mark) const;

 private:
  /// The texts as numbers, under one decimal mark.
  struct Numbers {
    bool possible = true;
    bool needs_float = false;
    bool passes_bigint = false;
    int whole_digits = 0;
    int scale = 0;
    int significant_digits = 0;

    void Add(std::string_view text, DecimalMark mark);
    void Merge(const Numbers& other);
    [[nodiscard]] Type BestType() const;
  };

  void AddTime(std::string_view text);

  DateOrder date_order_;
  std::optional<Type> declared_;
  bool has_undeclared_ = false;
  bool has_values_ = false;
  bool may_be_boolean_ = true;
  bool may_be_time_ = true;
  bool has_clock_ = false;
  bool has_zone_ = false;
  Numbers with_point_;
  Numbers with_comma_;
};

}  // namespace orrery::sources
