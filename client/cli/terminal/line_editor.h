#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

struct editline;
struct history;

namespace orrery::cli {

struct Completions {
  /// The bytes before the cursor that a word replaces.
  std::size_t replaced_bytes = 0;
  std::vector<std::string> words;
};

/// Reads lines from the terminal, with editing, completion and a history that is kept in a file.
class LineEditor {
 public:
  enum class Outcome { kLine, kInterrupted, kEnd };
  /// Takes the text before and after the cursor.
  using Completer = std::function<Completions(std::string_view, std::string_view)>;

  /// An empty path keeps no file.
  LineEditor(std::string history_path, Completer completer);
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;
  ~LineEditor();

  Outcome Read(const std::string& prompt, std::string& line);
  /// An entry of several lines comes back whole.
  void Remember(const std::string& entry);

 private:
  static LineEditor& Of(editline* editor);
  unsigned char Complete();

  std::string history_path_;
  Completer completer_;
  std::string prompt_;
  struct history* history_;
  editline* editor_;
};

}  // namespace orrery::cli
