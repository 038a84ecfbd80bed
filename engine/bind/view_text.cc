#include "engine/bind/view_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/bind/bind_table.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/row_policies.h"
#include "engine/parse/names.h"
#include "proto/types/error.h"

namespace orrery {
namespace binder {
namespace {

std::string OwnName(const Source& source) {
  return source.table != nullptr ? source.table->definition().name + source.suffix
                                 : source.view->name;
}

std::string NameOfToday(const Binding& binding, const Source& source) {
  const QualifiedName name{source.schema(), OwnName(source)};
  const std::optional<QualifiedName> found = Resolve(binding.context, {"", {name.name}});
  return (found && found->Folded() == name.Folded() ? ""
                                                    : parser::QuoteUnlessPlain(name.schema) + ".") +
         parser::QuoteUnlessPlain(name.name);
}

std::string NameOfToday(const Binding& binding, const NamedValue& column) {
  const Origin* origin = binding.OriginOf(*column.value);
  return origin != nullptr ? origin->scan->table->definition().columns[origin->column].name
                           : column.name;
}

std::vector<std::string> ColumnsOfToday(const Binding& binding, const Source& source) {
  std::vector<std::string> names;
  Binding fresh(binding.context);
  for (NamedValue& column : RelationOfSource(fresh, source, {}, nullptr).names.columns) {
    names.push_back(std::move(column.name));
  }
  return names;
}

/// The list that gives the columns their old names, and keeps later ones from taking those.
std::vector<std::string> ColumnAliases(const Binding& binding, const Source& source,
                                       std::span<const NamedValue> known) {
  const std::vector<std::string> today = ColumnsOfToday(binding, source);
  std::set<std::string> taken;
  for (const NamedValue& column : known) {
    taken.insert(LowerCase(column.name));
  }
  std::vector<std::string> aliases = today;
  const TableDefinition* table = source.table != nullptr ? &source.table->definition() : nullptr;
  const std::size_t count = table != nullptr ? table->visible_column_count() : today.size();
  for (std::size_t column = 0; column < count; ++column) {
    const std::string* old = table != nullptr
                                 ? KnownName(binding, *table, column)
                                 : (column < known.size() ? &known[column].name : nullptr);
    if (old != nullptr) {
      aliases[column] = *old;
      continue;
    }
    for (int number = 1; !taken.insert(LowerCase(aliases[column])).second; ++number) {
      aliases[column] = fmt::format("{}_{}", today[column], number);
    }
  }
  while (!aliases.empty() && aliases.back() == today[aliases.size() - 1]) {
    aliases.pop_back();
  }
  std::ranges::transform(aliases, aliases.begin(), parser::QuoteUnlessPlain);
  return aliases;
}

template <typename Bind>
std::string Respelled(Binding& binding, ViewRespelling respelling, const Bind& bind) {
  if (binding.context.rights.is_limited()) {
    return "";
  }
  binding.respelling = &respelling;
  try {
    static_cast<void>(bind());
  } catch (const Error& error) {
    // What is broken shows as much as could be read.
    if (error.code() == ErrorCode::kInternal) {
      throw;
    }
  }
  binding.respelling = nullptr;
  return respelling.Text();
}

}  // namespace

ViewRespelling::ViewRespelling(const ViewDefinition& view, const ScanNode* own_rows)
    : view_(view), own_rows_(own_rows), tokens_(parser::Tokenize(view.query)) {}

ViewRespelling* ViewRespelling::Of(const Binding& binding) {
  return binding.respelling != nullptr && binding.view == &binding.respelling->view_
             ? binding.respelling
             : nullptr;
}

std::size_t ViewRespelling::TokenAt(std::size_t position) const {
  return std::ranges::lower_bound(tokens_, position, {}, &parser::Token::position) -
         tokens_.begin();
}

bool ViewRespelling::Is(std::size_t token, std::string_view word) const {
  return token < tokens_.size() && tokens_[token].Is(word);
}

void ViewRespelling::NoteSource(const Binding& binding, const ast::TableName& written,
                                bool has_alias, const Source& source, bool is_outdated,
                                std::span<const NamedValue> columns) {
  const std::vector<std::string> aliases = ColumnAliases(binding, source, columns);
  const std::size_t last = TokenAt(written.name.position);
  const bool needs_alias = !aliases.empty() || !SameName(OwnName(source), written.name.text);
  for (const SourceName& known : view_.sources) {
    if (known.id == source.id()) {
      schemas_of_today_[QualifiedName{known.schema, known.name}.Folded()] =
          needs_alias ? "" : source.schema();
    }
  }
  if ((!is_outdated && aliases.empty()) || last == tokens_.size()) {
    return;
  }
  std::size_t first = last;
  while (Is(first - 1, ".")) {
    first -= 2;
  }
  const std::size_t start = tokens_[first].position;
  const std::size_t end = tokens_[last].end();
  std::string text =
      is_outdated ? NameOfToday(binding, source) : view_.query.substr(start, end - start);
  if (has_alias) {
    AddColumnAliases(Is(last + 1, "as") ? last + 2 : last + 1, aliases);
  } else if (needs_alias) {
    text += fmt::format(" AS {}", tokens_[last].text);
    text += aliases.empty() ? "" : fmt::format(" ({})", fmt::join(aliases, ", "));
  }
  edits_[start] = {end, std::move(text)};
  if (needs_alias && Is(first - 1, "table")) {
    edits_[tokens_[first - 1].position] = {tokens_[first - 1].end(), "SELECT * FROM"};
  }
}

void ViewRespelling::NoteQualifier(std::span<const ast::Name> written, const ast::Name& table) {
  const ast::Name& schema = written.back();
  const auto today = schemas_of_today_.find(QualifiedName{schema.text, table.text}.Folded());
  if (today == schemas_of_today_.end() || SameName(today->second, schema.text)) {
    return;
  }
  if (today->second.empty()) {
    edits_[written.front().position] = {table.position, ""};
  } else {
    edits_[schema.position] = {tokens_[TokenAt(schema.position)].end(),
                               parser::QuoteUnlessPlain(today->second)};
  }
}

void ViewRespelling::NoteType(const ast::TableName& written, const QualifiedName& today) {
  std::size_t first = TokenAt(written.name.position);
  if (first == tokens_.size()) {
    return;
  }
  std::size_t last = first;
  while (Is(first - 1, ".")) {
    first -= 2;
  }
  while (Is(last + 1, ".")) {
    last += 2;
  }
  edits_[tokens_[first].position] = {
      tokens_[last].end(),
      parser::QuoteUnlessPlain(today.schema) + "." + parser::QuoteUnlessPlain(today.name)};
}

void ViewRespelling::AddColumnAliases(std::size_t alias, std::span<const std::string> names) {
  std::size_t last = alias;
  std::size_t written = 0;
  while (Is(last + 1, written == 0 ? "(" : ",")) {
    last += 2;
    ++written;
  }
  if (written < names.size()) {
    const std::string list = fmt::to_string(fmt::join(names.subspan(written), ", "));
    const parser::Token& token = tokens_[last];
    edits_[token.position] = {
        token.end(), std::string(token.text) + (written == 0 ? " (" + list + ")" : ", " + list)};
  }
}

void ViewRespelling::NoteColumn(const Binding& binding, std::span<const ast::Name> written,
                                const NamedValue& column) {
  const Origin* origin = binding.OriginOf(*column.value);
  if (origin == nullptr || origin->scan != own_rows_) {
    return;
  }
  NoteStep(binding, written.back(), column);
  const TableDefinition& table = own_rows_->table->definition();
  if (written.size() > 1 && table.qualified_name() != view_.qualified_name()) {
    const std::size_t start = written.front().position;
    edits_.erase(edits_.lower_bound(start), edits_.lower_bound(written.back().position));
    edits_[start] = {written.back().position, parser::QuoteUnlessPlain(table.name) + "."};
  }
}

void ViewRespelling::NoteStep(const Binding& binding, const ast::Name& written,
                              const NamedValue& column) {
  const std::size_t token = TokenAt(written.position);
  if (const std::string today = NameOfToday(binding, column);
      today != column.name && token < tokens_.size()) {
    edits_[written.position] = {tokens_[token].end(), parser::QuoteUnlessPlain(today)};
  }
}

void ViewRespelling::NoteLabel(const ast::Name& written) {
  if (const auto edit = edits_.find(written.position); edit != edits_.end()) {
    edit->second.text += " AS " + parser::QuoteUnlessPlain(written.text);
  }
}

void ViewRespelling::NoteStar(const Binding& binding, const ast::Expr& star,
                              std::span<const NamedValue> columns) {
  const std::size_t token = TokenAt(star.names.back().position) + 2;
  const auto is_renamed = [&](const NamedValue& column) {
    return NameOfToday(binding, column) != column.name;
  };
  if (!Is(token, "*") || std::ranges::none_of(columns, is_renamed)) {
    return;
  }
  std::string path;
  for (const ast::Name& step : star.names) {
    const auto edit = edits_.find(step.position);
    path += (edit != edits_.end() ? edit->second.text : parser::QuoteUnlessPlain(step.text)) + ".";
  }
  std::string text;
  for (const NamedValue& column : columns) {
    text +=
        (text.empty() ? "" : ", " + path) + parser::QuoteUnlessPlain(NameOfToday(binding, column));
    text += is_renamed(column) ? " AS " + parser::QuoteUnlessPlain(column.name) : "";
  }
  edits_[tokens_[token].position] = {tokens_[token].end(), std::move(text)};
}

std::string ViewRespelling::Text() const {
  std::string text;
  std::size_t copied = 0;
  for (const auto& [start, edit] : edits_) {
    text += view_.query.substr(copied, start - copied) + edit.text;
    copied = edit.end;
  }
  return text + view_.query.substr(copied);
}

}  // namespace binder

std::string PolicyText(const TableDefinition& table, const ViewDefinition& condition,
                       const BindContext& context) {
  binder::Binding binding(context);
  PlanPtr rows = binder::MakeScan(binding, context.snapshot->table(table.id), table.name);
  auto& scan = std::get<ScanNode>(rows->node);
  return binder::Respelled(binding, binder::ViewRespelling(condition, &scan),
                           [&] { return binder::BindPolicy(binding, rows, scan, condition); });
}

std::string ViewText(const ViewDefinition& view, const BindContext& context) {
  binder::Binding binding(context);
  return binder::Respelled(binding, binder::ViewRespelling(view),
                           [&] { return binder::BindView(binding, view); });
}

}  // namespace orrery
