#include "client/cli/terminal/line_editor.h"

#include <absl/strings/ascii.h>
#include <histedit.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <utility>

#include "client/cli/terminal/display_text.h"
#include "proto/types/utf8.h"

namespace orrery::cli {
namespace {

constexpr int kHistoryEntries = 1000;

std::string CommonStart(const std::vector<std::string>& words) {
  const std::string& first = words.front();
  std::size_t size = first.size();
  for (const std::string& word : words) {
    const auto differs =
        std::ranges::mismatch(first, word, {}, absl::ascii_tolower, absl::ascii_tolower);
    size = std::min<std::size_t>(size, differs.in1 - first.begin());
  }
  while (size > 0 && !StartsCharacter(first[size])) {
    --size;
  }
  return first.substr(0, size);
}

void ListWords(const std::vector<std::string>& words) {
  std::size_t width = 0;
  for (const std::string& word : words) {
    width = std::max(width, DisplayWidth(word) + 2);
  }
  const std::size_t per_line =
      std::max<std::size_t>(1, SizeOfTerminal(STDERR_FILENO).columns / width);
  std::string text;
  for (std::size_t i = 0; i < words.size(); ++i) {
    text += i % per_line == 0 ? "\n" : std::string(width - DisplayWidth(words[i - 1]), ' ');
    text += Printable(words[i]);
  }
  std::fputs((text + "\n").c_str(), stderr);
}

}  // namespace

LineEditor::LineEditor(std::string history_path, Completer completer)
    : history_path_(std::move(history_path)),
      completer_(std::move(completer)),
      history_(history_init()),
      editor_(el_init("orrery", stdin, stderr, stderr)) {
  HistEvent event;
  history(history_, &event, H_SETSIZE, kHistoryEntries);
  history(history_, &event, H_SETUNIQUE, 1);
  history(history_, &event, H_LOAD, history_path_.c_str());
  el_set(editor_, EL_CLIENTDATA, this);
  el_set(editor_, EL_EDITOR, "emacs");
  el_set(editor_, EL_SIGNAL, 1);
  el_set(editor_, EL_HIST, history, history_);
  el_set(editor_, EL_PROMPT, +[](EditLine* editor) { return Of(editor).prompt_.data(); });
  el_set(
      editor_, EL_ADDFN, "complete", "Complete a name",
      +[](EditLine* editor, int) { return Of(editor).Complete(); });
  el_set(editor_, EL_BIND, "^I", "complete", nullptr);
  el_set(editor_, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor_, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor_, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
  el_source(editor_, nullptr);
}

LineEditor::~LineEditor() {
  el_end(editor_);
  history_end(history_);
}

LineEditor& LineEditor::Of(EditLine* editor) {
  void* self = nullptr;
  el_get(editor, EL_CLIENTDATA, &self);
  return *static_cast<LineEditor*>(self);
}

LineEditor::Outcome LineEditor::Read(const std::string& prompt, std::string& line) {
  prompt_ = prompt;
  int count = 0;
  const char* text = el_gets(editor_, &count);
  if (text == nullptr) {
    const bool interrupted = count < 0 && errno == EINTR;
    std::fputs("\n", stderr);
    return interrupted ? Outcome::kInterrupted : Outcome::kEnd;
  }
  line = text;
  if (line.ends_with('\n')) {
    line.pop_back();
  }
  return Outcome::kLine;
}

void LineEditor::Remember(const std::string& entry) {
  if (!std::ranges::all_of(entry, absl::ascii_isspace)) {
    HistEvent event;
    history(history_, &event, H_ENTER, entry.c_str());
    history(history_, &event, H_SAVE, history_path_.c_str());
  }
}

unsigned char LineEditor::Complete() {
  const LineInfo& line = *el_line(editor_);
  const std::string before(line.buffer, line.cursor);
  if (std::ranges::all_of(before, absl::ascii_isspace)) {
    el_insertstr(editor_, "  ");  // Pasted SQL is often indented with tabs.
    return CC_REFRESH;
  }
  const Completions found = completer_(before, {line.cursor, line.lastchar});
  if (found.words.empty()) {
    return CC_REFRESH_BEEP;
  }
  const std::string common = CommonStart(found.words);
  if (found.words.size() > 1 && common.size() <= found.replaced_bytes) {
    ListWords(found.words);
    return CC_REDISPLAY;
  }
  const std::string replaced = before.substr(before.size() - found.replaced_bytes);
  el_deletestr(editor_, static_cast<int>(CountCharacters(replaced)));
  el_insertstr(editor_, common.c_str());
  return CC_REFRESH;
}

}  // namespace orrery::cli
