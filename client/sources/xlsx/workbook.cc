#include "client/sources/xlsx/workbook.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <optional>
#include <utility>

#include "client/sources/csv/chunk_parser.h"
#include "client/sources/values/number_spelling.h"
#include "proto/types/error.h"
#include "proto/types/text_cursor.h"

namespace orrery::sources::xlsx {
namespace {

using Ancestors = std::span<const Element>;

constexpr std::size_t kMaxSheetRows = 1 << 20;
constexpr std::size_t kMaxSheetColumns = 1 << 14;
constexpr std::size_t kKeptDigits = 15;

bool IsTrue(std::string_view flag) { return flag == "1" || flag == "true"; }

std::optional<std::size_t> Count(std::string_view digits) {
  std::size_t count = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), count);
  return error == std::errc{} && end == digits.end() ? std::optional(count) : std::nullopt;
}

struct Relationship {
  std::string kind;
  std::string part;
};

/// The parts that `part` refers to, by their ids. The package itself has an empty name.
std::map<std::string, Relationship> RelationshipsOf(const Package& package,
                                                    const std::filesystem::path& part) {
  std::map<std::string, Relationship> found;
  const std::string list = part.parent_path() / "_rels" / (part.filename().string() + ".rels");
  if (package.Has(list)) {
    package.Walk(list, [&](const Element& element, Ancestors) {
      const std::string_view type = element.Attribute("Type");
      found[std::string(element.Attribute("Id"))] = {
          std::string(type.substr(type.rfind('/') + 1)),
          (part.parent_path() / element.Attribute("Target")).lexically_normal().relative_path()};
    });
  }
  return found;
}

/// Whether this is a run of a string, and not its phonetic reading.
bool IsRun(const Element& element, Ancestors ancestors) {
  return element.name == "t" && !ancestors.empty() && ancestors.back().name != "rPh";
}

/// Characters that XML cannot hold are written as `_x000D_`.
std::string Unescaped(std::string_view written) {
  constexpr std::size_t kEscapeSize = 7;
  std::string text =
      absl::StrReplaceAll(absl::string_view(written.data(), written.size()), {{"\r\n", "\n"}});
  std::string plain;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = text.find("_x00", at)) != text.npos; ++at) {
    unsigned char code = 0;
    if (at >= done && at + kEscapeSize <= text.size() && text[at + kEscapeSize - 1] == '_' &&
        std::from_chars(&text[at + 4], &text[at + 6], code, 16).ptr == &text[at + 6] &&
        code < 0x80) {
      plain.append(text, done, at - done).push_back(static_cast<char>(code));
      done = at + kEscapeSize;
    }
  }
  return done == 0 ? text : plain.append(text, done);
}

/// Counted from 0.
struct Address {
  std::size_t row = 0;
  std::size_t column = 0;
};

/// Reads `B12`.
std::optional<Address> ReadAddress(std::string_view text) {
  TextCursor cursor(text);
  std::size_t column = 0;
  for (const char letter : cursor.TakeWhile(IsLetter, 3)) {
    column = column * 26 + (LowerAscii(letter) - 'a' + 1);
  }
  const std::size_t row = Count(cursor.rest()).value_or(0);
  return row > 0 && column > 0 ? std::optional(Address{row - 1, column - 1}) : std::nullopt;
}

}  // namespace

class Workbook::SheetReader {
 public:
  explicit SheetReader(const Workbook& workbook) : workbook_(workbook) {}

  void Visit(const Element& element, Ancestors ancestors) {
    const std::string_view parent = ancestors.empty() ? "" : ancestors.back().name;
    if (element.name == "c" && parent == "row") {
      EndCell(element, ancestors.back());
    } else if (element.name == "v" && parent == "c") {
      stored_ = element.text;
    } else if (element.name == "f" && parent == "c") {
      has_formula_ = true;
    } else if (IsRun(element, ancestors)) {
      stored_ += element.text;
    } else if (element.name == "row" && parent == "sheetData") {
      const std::size_t row = RowOf(element);
      sheet_.hidden_rows += IsTrue(element.Attribute("hidden")) && row < sheet_.rows.size() ? 1 : 0;
      next_ = {row + 1, 0};
    } else if (element.name == "mergeCell") {
      FillDown(element.Attribute("ref"));
    }
  }

  Sheet Finish() { return std::move(sheet_); }

 private:
  [[nodiscard]] std::size_t RowOf(const Element& row) const {
    return Count(row.Attribute("r")).value_or(next_.row + 1) - 1;
  }

  void EndCell(const Element& element, const Element& row) {
    const Address at =
        ReadAddress(element.Attribute("r")).value_or(Address{RowOf(row), next_.column});
    if (at.row >= kMaxSheetRows || at.column >= kMaxSheetColumns) {
      workbook_.package_.FailDamaged("a cell lies outside its sheet");
    }
    next_ = {at.row, at.column + 1};
    if (Cell cell = ValueOf(element, at.column); !cell.value.empty() && !Put(at, std::move(cell))) {
      workbook_.package_.FailDamaged(fmt::format("row {} has a cell twice", at.row + 1));
    }
    stored_.clear();
    has_formula_ = false;
  }

  Cell ValueOf(const Element& element, std::size_t column) {
    const std::string_view type = element.Attribute("t");
    if (type == "str" || type == "inlineStr") {
      return {.is_text = true, .value = Unescaped(stored_)};
    }
    const std::string_view stored = TrimSpaces(stored_);
    if (stored.empty()) {
      return {.value = std::string(has_formula_ ? kUncalculatedCell : "")};
    }
    if (type == "s") {
      const std::size_t index = Count(stored).value_or(workbook_.strings_.size());
      if (index >= workbook_.strings_.size()) {
        workbook_.package_.FailDamaged("a cell refers to a text that is missing");
      }
      return {.is_text = true, .value = workbook_.strings_[index]};
    }
    if (type == "b") {
      return {.value = IsTrue(stored) ? "true" : "false"};
    }
    if (type == "e" || type == "d") {
      // Anything odd is kept as text, so that it cannot be taken for several cells.
      return {.is_text = stored.find_first_of(",\"\r\n") != stored.npos,
              .value = std::string(stored)};
    }
    const std::size_t style = Count(element.Attribute("s")).value_or(0);
    const CellFormat format =
        style < workbook_.formats_.size() ? workbook_.formats_[style] : CellFormat();
    if (format.kind == CellFormat::Kind::kElapsedTime) {
      sheet_.duration_columns.insert(column);
    }
    // A spreadsheet shows a date that does not exist as a row of these signs.
    std::string value = format.Text(stored, workbook_.epoch_).value_or("#####");
    if (value.size() > kKeptDigits && value.find_first_not_of('0', kKeptDigits) == value.npos &&
        std::ranges::all_of(value, IsDigit)) {
      ++sheet_.long_numbers;
    }
    return {.value = std::move(value)};
  }

  /// False if the place is taken.
  bool Put(Address at, Cell cell) {
    // One long text may be shared by any number of cells.
    if ((bytes_ += sizeof(Cell) + cell.value.size()) > kMaxPartBytes) {
      workbook_.package_.FailTooLarge("the text of a sheet");
    }
    cell.column = at.column;
    sheet_.rows.resize(std::max(sheet_.rows.size(), at.row + 1));
    std::vector<Cell>& cells = sheet_.rows[at.row];
    const auto place = std::ranges::lower_bound(cells, cell.column, {}, &Cell::column);
    const bool is_free = place == cells.end() || place->column != cell.column;
    if (is_free) {
      cells.insert(place, std::move(cell));
    }
    return is_free;
  }

  /// A label that spans rows holds for each. A number stays in the first, so that sums are right.
  void FillDown(std::string_view range) {
    const std::size_t colon = range.find(':');
    const std::optional<Address> first = ReadAddress(range.substr(0, colon));
    const std::optional<Address> last = ReadAddress(range.substr(colon + 1));
    if (!first || !last || first->row >= std::min(last->row, sheet_.rows.size())) {
      return;
    }
    const std::vector<Cell>& top = sheet_.rows[first->row];
    const auto found = std::ranges::lower_bound(top, first->column, {}, &Cell::column);
    if (found == top.end() || found->column != first->column) {
      return;
    }
    if (!found->is_text && ReadNumber(found->value, DecimalMark::kPoint)) {
      ++sheet_.merged_numbers;
      return;
    }
    const std::size_t end = std::min(last->row + 1, sheet_.rows.size());
    for (std::size_t row = first->row + 1;
         row < end && !sheet_.rows[row].empty() && Put({row, first->column}, *found); ++row) {
    }
  }

  const Workbook& workbook_;
  Sheet sheet_;
  Address next_;  ///< For cells and rows that do not give their place.
  std::string stored_;
  bool has_formula_ = false;
  std::size_t bytes_ = 0;
};

Workbook::Workbook(const InputFile& file) : package_(file) {
  std::string main_part;
  for (const auto& [id, target] : RelationshipsOf(package_, "")) {
    main_part = target.kind == "officeDocument" ? target.part : main_part;
  }
  std::map<std::string, Relationship> parts;
  if (main_part.ends_with(".xml")) {
    parts = RelationshipsOf(package_, main_part);
    package_.Walk(main_part, [&](const Element& element, Ancestors ancestors) {
      if (element.name == "workbookPr" && ancestors.size() == 1) {
        epoch_ = IsTrue(element.Attribute("date1904")) ? Epoch::k1904 : Epoch::k1900;
      } else if (element.name == "sheet") {
        const Relationship& target = parts[std::string(element.Attribute("id"))];
        const std::string_view state = element.Attribute("state");
        if (target.kind == "worksheet") {
          sheets_.push_back({Unescaped(element.Attribute("name")), target.part,
                             !state.empty() && state != "visible"});
        }
      }
    });
  }
  if (sheets_.empty()) {
    Fail(ErrorCode::kUnsupported,
         "{} is a ZIP archive, but not an Excel workbook in the xlsx format. Unpack it, or save it "
         "as xlsx or CSV.",
         file.name());
  }
  for (const auto& [id, target] : parts) {
    if (target.kind == "sharedStrings" && package_.Has(target.part)) {
      ReadStrings(target.part);
    } else if (target.kind == "styles") {
      ReadFormats(target.part);
    }
  }
}

void Workbook::ReadStrings(const std::string& part) {
  std::string text;
  package_.Walk(part, [&](const Element& element, Ancestors ancestors) {
    if (IsRun(element, ancestors)) {
      text += element.text;
    } else if (element.name == "si") {
      strings_.push_back(Unescaped(std::exchange(text, {})));
    }
  });
}

void Workbook::ReadFormats(const std::string& part) {
  std::map<std::size_t, CellFormat> custom;
  package_.Walk(part, [&](const Element& element, Ancestors ancestors) {
    const std::string_view parent = ancestors.empty() ? "" : ancestors.back().name;
    const std::size_t id = Count(element.Attribute("numFmtId")).value_or(0);
    if (element.name == "numFmt" && parent == "numFmts") {
      custom[id] = CellFormat::OfCode(element.Attribute("formatCode"));
    } else if (element.name == "xf" && parent == "cellXfs") {
      formats_.push_back(custom.contains(id) ? custom[id] : CellFormat::OfBuiltIn(id));
    }
  });
}

Sheet Workbook::Read(const SheetEntry& entry) const {
  SheetReader reader(*this);
  package_.Walk(entry.part, [&](const Element& element, Ancestors ancestors) {
    reader.Visit(element, ancestors);
  });
  return reader.Finish();
}

}  // namespace orrery::sources::xlsx
