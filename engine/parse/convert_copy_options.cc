#include <algorithm>
#include <set>
#include <utility>

#include "engine/parse/converter.h"
#include "engine/parse/copy_options.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"

namespace orrery::parser {
namespace {

using CopyForm = CopyOptions::Form;

/// One option of COPY, as it was written.
struct CopyOption {
  std::string name;
  const Node* argument;
  std::size_t position;

  [[nodiscard]] std::string Text() const {
    switch (argument == nullptr ? PG_QUERY__NODE__NODE__NOT_SET : argument->node_case) {
      case PG_QUERY__NODE__NODE_STRING:
        return argument->string->sval;
      case PG_QUERY__NODE__NODE_INTEGER:
        return std::to_string(argument->integer->ival);
      case PG_QUERY__NODE__NODE_BOOLEAN:
        return argument->boolean->boolval != 0 ? "true" : "false";
      default:
        Reject(position, "{} takes one value.", name);
    }
  }

  [[nodiscard]] char Character() const {
    const std::string text = Text();
    if (text.size() != 1 || text == "\n" || text == "\r") {
      Reject(position, "{} takes one ASCII character that is no line end.", name);
    }
    return text[0];
  }

  template <typename Choice>
  [[nodiscard]] Choice OneOf(std::initializer_list<std::pair<std::string_view, Choice>> choices,
                             std::string_view listed) const {
    const std::string text = argument == nullptr ? "true" : LowerCase(Text());
    for (const auto& [word, choice] : choices) {
      if (word == text) {
        return choice;
      }
    }
    Reject(position, "{} takes {}.", name, listed);
  }

  [[nodiscard]] std::vector<std::string> Columns(const StatementText& text) const {
    if (argument == nullptr || argument->node_case != PG_QUERY__NODE__NODE_LIST) {
      Reject(position, "{} takes a list of columns.", name);
    }
    std::vector<std::string> columns;
    for (const Node* column : ItemsOf(*argument)) {
      const Token* long_name = text.StandsFor(column->string->sval);
      columns.push_back(long_name != nullptr ? long_name->Spelling() : column->string->sval);
    }
    return columns;
  }

  void Require(bool is_allowed, std::string_view where) const {
    if (!is_allowed) {
      Reject(position, "{} is only for {}.", name, where);
    }
  }
};

void ApplyCsvOption(const CopyOption& option, bool is_from, const StatementText& text,
                    CopyOptions& options) {
  const std::string& name = option.name;
  if (name == "QUOTE") {
    options.quote = option.Character();
  } else if (name == "ESCAPE") {
    options.escape = option.Character();
  } else if (name == "FORCE_QUOTE") {
    option.Require(!is_from, "COPY TO");
    options.quotes_all =
        option.argument != nullptr && option.argument->node_case == PG_QUERY__NODE__NODE_A_STAR;
    if (!options.quotes_all) {
      options.force_quote = option.Columns(text);
    }
  } else if (name == "FORCE_NULL" || name == "FORCE_NOT_NULL") {
    option.Require(is_from, "COPY FROM");
    (name == "FORCE_NULL" ? options.force_null : options.force_not_null) = option.Columns(text);
  } else {
    Refuse(option.position, "The COPY option " + name,
           "The options are FORMAT, HEADER, DELIMITER, NULL, QUOTE, ESCAPE, FORCE_QUOTE, "
           "FORCE_NULL, FORCE_NOT_NULL, ENCODING and FREEZE.");
  }
  option.Require(options.form == CopyForm::kCsv, "FORMAT csv");
}

void ApplyCopyOption(const CopyOption& option, bool is_from, const StatementText& text,
                     CopyOptions& options) {
  using enum CopyOptions::Header;
  const std::string& name = option.name;
  if (name == "FORMAT" || name == "FREEZE") {
    return;
  }
  if (name == "ENCODING") {
    if (!NamesUtf8(option.Text())) {
      Refuse(option.position, "An encoding other than UTF8", "Convert the data with iconv.");
    }
    return;
  }
  if (name == "HEADER") {
    options.header = option.OneOf<CopyOptions::Header>({{"true", kPresent},
                                                        {"on", kPresent},
                                                        {"1", kPresent},
                                                        {"false", kNone},
                                                        {"off", kNone},
                                                        {"0", kNone},
                                                        {"match", kMatching}},
                                                       "true, false or match");
    if (options.header == kMatching && !is_from) {
      Reject(option.position, "HEADER match is only for COPY FROM.");
    }
    if (options.header == kNone) {
      return;
    }
  } else if (name == "DELIMITER") {
    options.delimiter = option.Character();
  } else if (name == "NULL") {
    options.null = option.Text();
  } else {
    ApplyCsvOption(option, is_from, text, options);
  }
  option.Require(options.form != CopyForm::kBinary, "FORMAT text and csv");
}

void CheckMarksDiffer(const CopyOptions& options, std::size_t position) {
  const bool is_csv = options.form == CopyForm::kCsv;
  constexpr std::string_view kInEscapes = "\\.abcdefghijklmnopqrstuvwxyz0123456789";
  if (is_csv ? options.delimiter == options.quote
             : kInEscapes.find(options.delimiter) != kInEscapes.npos) {
    Reject(position, "DELIMITER cannot be \"{}\", which has another meaning.", options.delimiter);
  }
  if (std::ranges::any_of(options.null, [&](char c) {
        return c == '\n' || c == '\r' || c == options.delimiter || (is_csv && c == options.quote);
      })) {
    Reject(position, "The text for NULL cannot hold a line end, the delimiter or the quote.");
  }
}

}  // namespace

CopyOptions Converter::OptionsOfCopy(const PgQuery__CopyStmt& copy) {
  const bool is_from = copy.is_from != 0;
  const auto is_client = [](const Token& t) { return t.Is("stdin") || t.Is("stdout"); };
  if (*copy.filename != '\0' || copy.is_program != 0 ||
      std::ranges::none_of(text_.tokens(), is_client)) {
    Refuse(furthest_, "COPY with a file or program on the server",
           is_from ? "Use psql's \\copy, COPY ... FROM STDIN or `orrery load`."
                   : "Use psql's \\copy, COPY ... TO STDOUT or `orrery sql --format csv`.");
  }
  std::vector<CopyOption> given;
  std::set<std::string> names;
  CopyOptions options;
  for (const Node* node : Nodes(copy.options, copy.n_options)) {
    const PgQuery__DefElem& written = *node->def_elem;
    const CopyOption& option = given.emplace_back(
        CopyOption{UpperCase(written.defname), written.arg, Position(written.location)});
    if (!names.insert(option.name).second) {
      Reject(option.position, "{} is given twice.", option.name);
    }
    if (option.name == "FORMAT") {
      options.form = option.OneOf<CopyForm>(
          {{"text", CopyForm::kText}, {"csv", CopyForm::kCsv}, {"binary", CopyForm::kBinary}},
          "text, csv or binary");
    }
  }
  if (options.form == CopyForm::kCsv) {
    options.delimiter = ',';
    options.null = "";
  }
  for (const CopyOption& option : given) {
    ApplyCopyOption(option, is_from, text_, options);
  }
  if (!names.contains("ESCAPE")) {
    options.escape = options.quote;
  }
  CheckMarksDiffer(options, furthest_);
  return options;
}

}  // namespace orrery::parser
