#pragma once

#include <string>
#include <vector>

namespace orrery {

/// How COPY spells rows. The parser has checked that the options agree.
struct CopyOptions {
  enum class Form { kText, kCsv, kBinary };
  enum class Header { kNone, kPresent, kMatching };

  Form form = Form::kText;
  Header header = Header::kNone;
  char delimiter = '\t';
  std::string null = "\\N";

  /// The rest is for CSV.
  char quote = '"';
  char escape = '"';
  bool quotes_all = false;
  std::vector<std::string> force_quote;
  std::vector<std::string> force_not_null;
  std::vector<std::string> force_null;
};

}  // namespace orrery
