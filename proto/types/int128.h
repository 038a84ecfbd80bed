#pragma once

namespace orrery {

using Int128 = __int128;
using UInt128 = unsigned __int128;

}  // namespace orrery
