#include <absl/container/inlined_vector.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <memory>

#include "engine/functions/abandonable_call.h"
#include "engine/functions/characters.h"
#include "engine/functions/registry.h"
#include "proto/types/array.h"
#include "proto/types/error.h"
#include "proto/types/text_cursor.h"
#include "proto/types/utf8.h"

namespace orrery {
namespace {

using Integer = std::int64_t;
using Text = std::string_view;

/// RE2 cannot be interrupted while it reads a pattern, and has no room for a longer plain one.
constexpr std::size_t kMaxRegexBytes = std::size_t{1} << 20;

constexpr int kNumberedGroups = 10;
/// The whole match, and at least groups 1 to 9. A group that took no part has no data.
using Groups = absl::InlinedVector<re2::StringPiece, kNumberedGroups>;

Text View(re2::StringPiece piece) { return {piece.data(), piece.size()}; }

struct Re2Pattern {
  std::string text;
  bool has_lazy_repeat = false;
};

/// Respells the escapes that mean something else to RE2.
Re2Pattern TranslatePattern(Text pattern) {
  Re2Pattern result;
  for (TextCursor cursor(pattern); !cursor.at_end();) {
    if (!cursor.Accept('\\')) {
      const char c = cursor.Take(1).front();
      result.has_lazy_repeat |= Text("*+?}").find(c) != Text::npos && cursor.Peek() == '?';
      result.text += c;
      continue;
    }
    constexpr Text kRespelled = "yYZbB";
    constexpr std::array<Text, 5> kSpellings = {"b", "B", "z", "x08", "\\"};
    const Text escaped = cursor.Take(1);
    const std::size_t index = escaped.empty() ? Text::npos : kRespelled.find(escaped);
    result.text.append("\\").append(index == Text::npos ? escaped : kSpellings[index]);
  }
  return result;
}

class Regex {
 public:
  /// `allowed` lists the flags that the function takes.
  Regex(Text pattern, Text flags, Text allowed = "cinms") : replaces_all_(Has(flags, 'g')) {
    if (pattern.size() > kMaxRegexBytes) {
      Fail(ErrorCode::kInvalidArgument, "A regular expression may have {} bytes, but this has {}.",
           kMaxRegexBytes, pattern.size());
    }
    if (flags.find_first_not_of(allowed) != Text::npos) {
      Fail(ErrorCode::kInvalidArgument,
           "The regular expression flags \"{}\" are not supported here. Use any of \"{}\".",
           FirstCharacters(flags, 20), allowed);
    }
    const Re2Pattern translated = TranslatePattern(pattern);
    const bool by_line = Has(flags, 'n') || Has(flags, 'm');
    RE2::Options options(RE2::Quiet);
    options.set_case_sensitive(!Has(flags, 'i'));
    options.set_dot_nl(!by_line);
    // PostgreSQL takes the longest match, unless told to be lazy.
    options.set_longest_match(!translated.has_lazy_repeat);
    regex_ = std::make_shared<const RE2>((by_line ? "(?m)" : "") + translated.text, options);
    if (!regex_->ok()) {
      constexpr ErrorKind kInvalidRegularExpression{ErrorCode::kInvalidArgument, "2201B"};
      Fail(kInvalidRegularExpression,
           "The regular expression is invalid: {}. Back-references and look-around are not "
           "supported.",
           FirstCharacters(regex_->error(), 200));
    }
    instructions_ = regex_->ProgramSize();
  }

  [[nodiscard]] bool replaces_all() const { return replaces_all_; }
  [[nodiscard]] int group_count() const { return regex_->NumberOfCapturingGroups(); }

  /// At worst, RE2 takes a step for each instruction and each byte.
  [[nodiscard]] std::size_t MostSteps(std::size_t bytes) const { return bytes * instructions_; }

  [[nodiscard]] bool IsIn(Text text) const {
    Meter(text.size());
    return RE2::PartialMatch({text.data(), text.size()}, *regex_);
  }

  /// Calls `visit(groups)` for each match from character `start` on, until it returns false.
  /// Groups past `last_group` are left out, which is faster.
  template <typename Visit>
  void ForEachMatch(Text text, Integer start, int last_group, Visit visit) const {
    if (start < 1) {
      Fail(ErrorCode::kBadValue, "The start of a regular expression search must be 1 or more.");
    }
    if (start > 1 && start > static_cast<Integer>(CountCharacters(text)) + 1) {
      return;
    }
    Groups groups(std::max(kNumberedGroups, last_group + 1));
    std::size_t position = FirstCharacters(text, start - 1).size();
    const auto match = [&] {
      // To know that a match is the longest, each search may read all the rest.
      Meter(text.size() - position);
      return regex_->Match({text.data(), text.size()}, position, text.size(), RE2::UNANCHORED,
                           groups.data(), std::min(last_group, group_count()) + 1);
    };
    while (match() && visit(groups)) {
      position = groups[0].end() - text.data();
      if (groups[0].empty()) {
        if (position == text.size()) {
          return;
        }
        position += FirstCharacters(text.substr(position), 1).size();
      }
    }
  }

  /// The part of the text that a group has in the match of that number.
  [[nodiscard]] std::optional<Text> Find(Text text, Integer start, Integer number,
                                         Integer group) const {
    if (number < 1 || group < 0 || group >= kNumberedGroups) {
      Fail(ErrorCode::kBadValue, "Matches are numbered from 1, and groups from 0 to 9.");
    }
    // As in PostgreSQL, group 1 of a pattern without groups is the whole match.
    const int index = group == 1 && group_count() == 0 ? 0 : static_cast<int>(group);
    std::optional<Text> found;
    ForEachMatch(text, start, index, [&](const Groups& groups) {
      if (--number == 0 && groups[index].data() != nullptr) {
        found = View(groups[index]);
      }
      return number > 0;
    });
    return found;
  }

 private:
  void Meter(std::size_t bytes) const {
    thread_local WorkMeter meter;
    meter.Add(MostSteps(bytes + 1));
  }

  static bool Has(Text flags, char flag) { return flags.find(flag) != Text::npos; }

  std::shared_ptr<const RE2> regex_;
  std::size_t instructions_ = 0;
  bool replaces_all_;
};

/// An empty text may have no address, which RE2 could not tell from a group that took no part.
Text Addressed(Text text) { return text.empty() ? "" : text; }

Regex RegexOf(const Preparation& preparation) {
  return {preparation.settings[0].As<Text>(),
          preparation.settings.size() > 1 ? preparation.settings[1].As<Text>() : ""};
}

/// `kernel` takes the regular expression and the call, whose first argument is the text.
template <typename RegexKernel>
Prepared PrepareWith(const Regex& regex, RegexKernel kernel) {
  // About a third of a second in one search, which nothing can interrupt.
  static constexpr std::size_t kMaxStepsInPlace = std::size_t{1} << 25;
  const Kernel bound = [=](const Call& call) { return kernel(regex, call); };
  return {[=](const Call& call) {
    const Text longest = std::ranges::max(call.arguments[0].column.values<Text>(), {}, &Text::size);
    return regex.MostSteps(longest.size()) <= kMaxStepsInPlace ? bound(call)
                                                               : RunAbandonably(bound, call);
  }};
}

Prepared Matcher(const Regex& matcher) {
  return PrepareWith(matcher, [](const Regex& regex, const Call& call) {
    return MapRows<Text>(call, [&](Text text) { return regex.IsIn(text); });
  });
}

/// `\1` to `\9` are groups, `\&` is the whole match, and `\\` is a backslash.
void AppendReplacement(Text replacement, const Groups& groups, std::string& text) {
  for (TextCursor cursor(replacement); !cursor.at_end();) {
    const char next = cursor.Peek(1);
    if (cursor.Peek() == '\\' && (next == '&' || next == '\\' || (next >= '1' && next <= '9'))) {
      cursor.Take(2);
      text += next == '\\' ? "\\" : View(groups[next == '&' ? 0 : next - '0']);
      CheckTextSize(text.size());
    } else {
      text += cursor.Take(1);
    }
  }
  CheckTextSize(text.size());
}

/// Replaces the match of that number, or all of them for 0.
std::string ReplaceMatches(const Regex& regex, Text text, Text replacement, Integer start,
                           Integer number) {
  if (number < 0) {
    Fail(ErrorCode::kBadValue, "Matches are numbered from 1, and 0 stands for all.");
  }
  text = Addressed(text);
  std::string result;
  const char* copied = text.data();
  Integer seen = 0;
  WorkMeter meter;
  const int last_group = replacement.find('\\') == Text::npos ? 0 : 9;
  regex.ForEachMatch(text, start, last_group, [&](const Groups& groups) {
    if (++seen >= number) {
      meter.Add(replacement.size());
      AppendReplacement(replacement, groups, result.append(copied, groups[0].begin()));
      copied = groups[0].end();
    }
    return seen != number;
  });
  return result.append(copied, text.data() + text.size());
}

Prepared PrepareReplace(const Preparation& preparation) {
  const Regex replacer(preparation.settings[0].As<Text>(), preparation.settings[1].As<Text>(),
                       "cinmsg");
  return PrepareWith(replacer, [](const Regex& regex, const Call& call) {
    if (call.arguments.size() == 2) {
      return MapRows<Text, Text>(call, [&](Text text, Text replacement) {
        return ReplaceMatches(regex, text, replacement, 1, regex.replaces_all() ? 0 : 1);
      });
    }
    return MapRows<Text, Text, Integer, Integer>(
        call, [&](auto... arguments) { return ReplaceMatches(regex, arguments...); });
  });
}

Prepared PrepareCount(const Preparation& preparation) {
  return PrepareWith(RegexOf(preparation), [](const Regex& regex, const Call& call) {
    return MapRows<Text, Integer>(call, [&](Text text, Integer start) {
      Integer count = 0;
      regex.ForEachMatch(Addressed(text), start, 0, [&](const Groups&) { return ++count > 0; });
      return count;
    });
  });
}

Prepared PrepareSubstring(const Preparation& preparation) {
  return PrepareWith(RegexOf(preparation), [](const Regex& regex, const Call& call) {
    return MapRows<Text>(call, [&](Text text) { return regex.Find(Addressed(text), 1, 1, 1); });
  });
}

Prepared PrepareSubstr(const Preparation& preparation) {
  return PrepareWith(RegexOf(preparation), [](const Regex& regex, const Call& call) {
    return MapRows<Text, Integer, Integer, Integer>(
        call, [&](Text text, auto... numbers) { return regex.Find(Addressed(text), numbers...); });
  });
}

Prepared PrepareInstr(const Preparation& preparation) {
  return PrepareWith(RegexOf(preparation), [](const Regex& regex, const Call& call) {
    return MapRows<Text, Integer, Integer, Integer, Integer>(
        call,
        [&](Text text, Integer start, Integer number, Integer at_end, Integer group) -> Integer {
          if (at_end != 0 && at_end != 1) {
            Fail(ErrorCode::kBadValue, "The end option of regexp_instr must be 0 or 1.");
          }
          text = Addressed(text);
          const std::optional<Text> found = regex.Find(text, start, number, group);
          return found ? CountCharacters(
                             {text.begin(), at_end == 1 ? found->end() : found->begin()}) +
                             1
                       : 0;
        });
  });
}

/// The groups of a match as an array, or the whole match if the pattern has none.
std::string ArrayOfGroups(const Regex& regex, const Groups& groups) {
  std::string array;
  for (int group = std::min(regex.group_count(), 1); group <= regex.group_count(); ++group) {
    if (groups[group].data() == nullptr) {
      array += kNullElement;
    } else {
      AppendTextElement(View(groups[group]), array);
    }
  }
  return array;
}

Prepared PrepareMatch(const Preparation& preparation) {
  return PrepareWith(RegexOf(preparation), [](const Regex& regex, const Call& call) {
    return MapRows<Text>(call, [&](Text text) {
      std::optional<std::string> array;
      regex.ForEachMatch(Addressed(text), 1, regex.group_count(), [&](const Groups& groups) {
        array = ArrayOfGroups(regex, groups);
        return false;
      });
      return array;
    });
  });
}

/// Each element holds the bytes of one match's array.
Prepared PrepareMatchList(const Preparation& preparation) {
  const Regex matcher(preparation.settings[0].As<Text>(), preparation.settings[1].As<Text>(),
                      "cinmsg");
  return PrepareWith(matcher, [](const Regex& regex, const Call& call) {
    return MapRows<Text>(call, [&](Text text) {
      std::string list;
      regex.ForEachMatch(Addressed(text), 1, regex.group_count(), [&](const Groups& groups) {
        AppendTextElement(ArrayOfGroups(regex, groups), list);
        return regex.replaces_all();
      });
      return list;
    });
  });
}

/// An empty match splits nothing at either end of the text, or just after another match.
std::string SplitAtMatches(const Regex& regex, Text text) {
  std::string array;
  const char* part = text.begin();
  regex.ForEachMatch(text, 1, 0, [&](const Groups& groups) {
    if (groups[0].begin() < text.end() && groups[0].end() > part) {
      AppendTextElement({part, groups[0].begin()}, array);
      part = groups[0].end();
    }
    return true;
  });
  AppendTextElement({part, text.end()}, array);
  return array;
}

Prepared PrepareSplit(const Preparation& preparation) {
  return PrepareWith(RegexOf(preparation), [](const Regex& regex, const Call& call) {
    return MapRows<Text>(call, [&](Text text) { return SplitAtMatches(regex, Addressed(text)); });
  });
}

void AddRegexArrayFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  const FunctionRegistry::Parameters taken = {kText, kTextSetting, kTextSetting};
  const auto bind_matches = [](SetCall& call, const ExpressionContext& context) {
    call = SetOfElements(MakeCall("_regexp_matches", call.arguments, context));
    call.columns[0].type = kTextArrayType;
  };
  const auto bind_split = [](SetCall& call, const ExpressionContext& context) {
    call = SetOfElements(MakeCall("regexp_split_to_array", call.arguments, context));
  };
  for (Function* function :
       {&registry.AddPrepared("regexp_match", taken, kTextArrayType, PrepareMatch),
        &registry.AddPrepared("_regexp_matches", taken, Type::ArrayOf(kByteaType),
                              PrepareMatchList),
        &registry.AddBoundSet("regexp_matches", taken, bind_matches),
        &registry.AddPrepared("regexp_split_to_array", taken, kTextArrayType, PrepareSplit),
        &registry.AddBoundSet("regexp_split_to_table", taken, bind_split)}) {
    function->defaults = {Value::Text("")};
  }
}

/// Turns the pattern of SIMILAR TO into a regular expression.
std::string SimilarPattern(Text pattern, Text escape) {
  if (CountCharacters(escape) > 1) {
    Fail(ErrorCode::kBadValue, "ESCAPE takes one character, or none.");
  }
  std::string regex = "^(?:";
  for (bool in_brackets = false; !pattern.empty();) {
    const Text character = TakeCharacter(pattern);
    if (character == escape) {
      regex += pattern.empty() ? "" : "\\" + std::string(TakeCharacter(pattern));
    } else if (in_brackets || character == "[") {
      in_brackets = character != "]";
      regex += character == "\\" ? "\\\\" : character;
    } else if (character == "%" || character == "_") {
      regex += character == "%" ? ".*" : ".";
    } else {
      regex.append(Text("\\.^$").find(character) == Text::npos ? "" : "\\").append(character);
    }
  }
  return regex + ")$";
}

}  // namespace

void AddRegexFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  const Value no_flags = Value::Text("");
  const Value zero = Value::BigInt(0);
  const Value one = Value::BigInt(1);
  const auto matches = [](const Preparation& preparation) { return Matcher(RegexOf(preparation)); };
  registry.AddPrepared("~", {kText, kTextSetting}, kBooleanType, matches);
  registry.AddPrepared("~*", {kText, kTextSetting}, kBooleanType,
                       [](const Preparation& preparation) {
                         return Matcher({preparation.settings[0].As<Text>(), "i"});
                       });
  registry.AddPrepared("regexp_like", {kText, kTextSetting, kTextSetting}, kBooleanType, matches)
      .defaults = {no_flags};
  registry.AddPrepared("substring", {kText, kTextSetting}, kTextType, PrepareSubstring);
  registry
      .AddPrepared("regexp_replace", {kText, kTextSetting, kText, kTextSetting}, kTextType,
                   PrepareReplace)
      .defaults = {no_flags};
  registry
      .AddPrepared("regexp_replace", {kText, kTextSetting, kText, kInteger, kInteger, kTextSetting},
                   kTextType, PrepareReplace)
      .defaults = {one, no_flags};
  registry
      .AddPrepared("regexp_count", {kText, kTextSetting, kInteger, kTextSetting}, kIntegerType,
                   PrepareCount)
      .defaults = {one, no_flags};
  registry
      .AddPrepared("regexp_substr",
                   {kText, kTextSetting, kInteger, kInteger, kTextSetting, kInteger}, kTextType,
                   PrepareSubstr)
      .defaults = {one, one, no_flags, zero};
  registry
      .AddPrepared("regexp_instr",
                   {kText, kTextSetting, kInteger, kInteger, kInteger, kTextSetting, kInteger},
                   kIntegerType, PrepareInstr)
      .defaults = {one, one, zero, no_flags, zero};
  registry.Add("similar_to_escape", {kText, kText}, kTextType, SimilarPattern).defaults = {
      Value::Text("\\")};
  AddRegexArrayFunctions(registry);
}

}  // namespace orrery
