#pragma once

#include <grpcpp/impl/service_type.h>

#include <memory>

#include "engine/api/engine.h"
#include "server/admission/gate.h"

namespace orrery {

/// The service `orrery.v1.Orrery`. The engine and the gate outlive it.
[[nodiscard]] std::unique_ptr<grpc::Service> MakeNativeService(Engine& engine, Gate& gate);

}  // namespace orrery
