#include "server/postgres/service.h"

#include "engine/api/engine.h"

namespace orrery::postgres {

Service::Service(const ServiceOptions& options, Engine& engine, Gate& gate)
    : options(options),
      engine(engine),
      gate(gate),
      memory(engine.memory().total,
             {.cap = [bytes = engine.memory().total.limit_bytes() / 3] { return bytes; }}) {}

}  // namespace orrery::postgres
