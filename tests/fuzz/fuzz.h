#pragma once

#include <string>
#include <string_view>

#include "proto/types/batch.h"

namespace orrery {

/// Each target defines it. It may refuse its input with an Error; kInternal, any other exception
/// and a sanitizer's report are findings.
void Fuzz(std::string_view input);

/// Reads every value, so that a sanitizer sees one that points astray.
std::string TextOf(const Batch& batch);

}  // namespace orrery
