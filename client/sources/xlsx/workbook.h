#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "client/sources/xlsx/cell_format.h"
#include "client/sources/xlsx/package.h"

namespace orrery::sources::xlsx {

struct Cell {
  std::uint32_t column = 0;
  /// Typed as text. Otherwise a number, time or boolean as programs write it, or an error's name.
  bool is_text = false;
  std::string value;
};

struct Sheet {
  /// From the first row of the sheet to the last that has a value. Cells are in order, and none
  /// is empty.
  std::vector<std::vector<Cell>> rows;
  /// Those that have a cell formatted as elapsed time.
  std::set<std::size_t> duration_columns;
  std::uint64_t hidden_rows = 0;
  /// Numbers with more digits than a spreadsheet keeps, which end in zeros.
  std::uint64_t long_numbers = 0;
  /// Numbers that span several rows, and stand in the first.
  std::uint64_t merged_numbers = 0;
};

struct SheetEntry {
  std::string name;
  std::string part;
  bool is_hidden = false;
};

/// Reads the values of an xlsx file. Every call throws Error, naming the file.
class Workbook {
 public:
  explicit Workbook(const InputFile& file);

  /// In the order of their tabs, without charts.
  [[nodiscard]] const std::vector<SheetEntry>& sheets() const { return sheets_; }
  [[nodiscard]] Sheet Read(const SheetEntry& entry) const;

 private:
  class SheetReader;

  void ReadStrings(const std::string& part);
  void ReadFormats(const std::string& part);

  Package package_;
  std::vector<SheetEntry> sheets_;
  std::vector<std::string> strings_;
  std::vector<CellFormat> formats_;  ///< By the number of a cell's style.
  Epoch epoch_ = Epoch::k1900;
};

}  // namespace orrery::sources::xlsx
