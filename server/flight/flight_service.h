#pragma once

#include <memory>

namespace grpc {
class Service;
}

namespace orrery {

class Engine;
class Gate;

/// Arrow Flight SQL. The arguments outlive the service.
[[nodiscard]] std::unique_ptr<grpc::Service> MakeFlightService(Engine& engine, Gate& gate);

}  // namespace orrery
