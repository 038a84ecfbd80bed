#include "client/sources/xlsx/workbook_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/sources/counted.h"
#include "client/sources/csv/csv_source.h"
#include "client/sources/values/value_reader.h"
#include "client/sources/xlsx/workbook.h"
#include "proto/types/error.h"
#include "proto/types/text_cursor.h"

namespace orrery::sources {
namespace {

using xlsx::Cell;
using xlsx::Sheet;
using xlsx::SheetEntry;
using xlsx::Workbook;

struct ChosenSheet {
  const SheetEntry* entry = nullptr;
  Sheet sheet;
};

std::string SheetNames(const Workbook& workbook) {
  std::vector<std::string> names;
  for (const SheetEntry& entry : workbook.sheets()) {
    names.push_back(Quoted(entry.name));
  }
  return fmt::to_string(fmt::join(names, ", "));
}

ChosenSheet NamedSheet(const Workbook& workbook, const std::string& file,
                       const std::string& wanted) {
  const std::vector<SheetEntry>& sheets = workbook.sheets();
  auto found = std::ranges::find_if(
      sheets, [&](const SheetEntry& entry) { return EqualsIgnoringCase(entry.name, wanted); });
  if (found == sheets.end()) {
    found = std::ranges::find_if(sheets, [&](const SheetEntry& entry) {
      return std::to_string(&entry - sheets.data() + 1) == wanted;
    });
  }
  if (found == sheets.end()) {
    Fail(ErrorCode::kNotFound, "{} has no sheet {}, which --sheet names. It has: {}.", file,
         Quoted(wanted), SheetNames(workbook));
  }
  return {&*found, workbook.Read(*found)};
}

enum class Content { kNothing, kRemarks, kTable };

Content ContentOf(const Sheet& sheet) {
  constexpr std::size_t kMostRemarks = 20;
  const auto count = [&](auto test) { return std::ranges::count_if(sheet.rows, test); };
  if (sheet.rows.size() > kMostRemarks || count([](auto& row) { return row.size() > 1; }) > 1 ||
      count([](auto& row) { return !std::ranges::all_of(row, &Cell::is_text); }) > 1) {
    return Content::kTable;
  }
  return sheet.rows.empty() ? Content::kNothing : Content::kRemarks;
}

/// The only visible sheet that holds more than remarks, or else the only one that holds anything.
ChosenSheet OnlySheet(const Workbook& workbook, const std::string& file) {
  ChosenSheet chosen;
  Content best = Content::kNothing;
  bool is_tied = false;
  for (const SheetEntry& entry : workbook.sheets()) {
    if (entry.is_hidden || (is_tied && best == Content::kTable)) {
      continue;
    }
    Sheet sheet = workbook.Read(entry);
    if (const Content content = ContentOf(sheet); content > best) {
      best = content;
      is_tied = false;
      chosen = {&entry, std::move(sheet)};
    } else if (content == best) {
      is_tied = true;
    }
  }
  if (best == Content::kNothing) {
    Fail(ErrorCode::kInvalidArgument, "{} is empty: no visible sheet has a value.", file);
  }
  if (is_tied) {
    Fail(ErrorCode::kInvalidArgument, "{} has data on several sheets. Choose one with --sheet: {}.",
         file, SheetNames(workbook));
  }
  return chosen;
}

void AppendRow(const std::vector<Cell>& cells, std::size_t last_column, std::string& text) {
  std::size_t column = 0;
  for (const Cell& cell : cells) {
    text.append(cell.column - std::exchange(column, cell.column), ',');
    text.append(cell.is_text ? 1 : 0, '"');
    for (const char c : cell.value) {
      text.append(c == '"' ? 2 : 1, c);
    }
    text.append(cell.is_text ? 1 : 0, '"');
  }
  text.append(cells.empty() ? 0 : last_column - column, ',').push_back('\n');
}

std::vector<std::string> NotesOn(const Sheet& sheet) {
  std::vector<std::string> notes;
  if (sheet.hidden_rows > 0) {
    notes.push_back(fmt::format("Loaded {} too.", Counted(sheet.hidden_rows, "hidden row")));
  }
  if (sheet.long_numbers > 0) {
    notes.push_back(fmt::format(
        "The sheet has {} of more than 15 digits, ending in zeros. Spreadsheets drop such digits "
        "as they are typed; keep long ids as text.",
        Counted(sheet.long_numbers, "number")));
  }
  if (sheet.merged_numbers > 0) {
    notes.push_back(fmt::format("Loaded {} in merged cells once, in the top row.",
                                Counted(sheet.merged_numbers, "number")));
  }
  return notes;
}

}  // namespace

bool IsZipArchive(std::string_view magic) { return magic.starts_with("PK\x03\x04"); }

std::unique_ptr<Source> OpenWorkbook(InputFile& file, const SourceOptions& options) {
  file.MakeSeekable();
  const Workbook workbook(file);
  const auto [entry, sheet] = options.sheet.empty()
                                  ? OnlySheet(workbook, file.name())
                                  : NamedSheet(workbook, file.name(), options.sheet);
  std::string name = fmt::format("{}, sheet {}", file.name(), Quoted(entry->name));
  std::size_t last_column = 0;
  for (const std::vector<Cell>& cells : sheet.rows) {
    last_column = std::max<std::size_t>(last_column, cells.empty() ? 0 : cells.back().column);
  }
  if (last_column >= kMaxColumns || last_column * sheet.rows.size() > xlsx::kMaxPartBytes) {
    Fail(ErrorCode::kUnsupported,
         "{} has {} columns and {} rows, but the limits are {} columns and {} cells.", name,
         last_column + 1, sheet.rows.size(), kMaxColumns, xlsx::kMaxPartBytes);
  }
  std::vector<std::string> notes = NotesOn(sheet);
  if (options.sheet.empty() && workbook.sheets().size() > 1) {
    notes.push_back(
        fmt::format("Loaded only this sheet. --sheet chooses among {}.", SheetNames(workbook)));
  }
  std::string text;
  auto row = sheet.rows.begin();
  auto copy = std::make_shared<InputFile>(std::move(name), [&]() -> std::string_view {
    text.clear();
    if (row != sheet.rows.end()) {
      AppendRow(*row++, last_column, text);
    }
    return text;
  });
  return OpenSheetText(std::move(copy), options, sheet.duration_columns, std::move(notes));
}

}  // namespace orrery::sources
