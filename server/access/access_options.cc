#include "server/access/access_options.h"

#include "proto/types/error.h"
#include "server/access/address.h"

namespace orrery {

void AccessOptions::Check() const {
  const bool is_protected = !tls_certificate.empty() && !(tokens.empty() && tls_client_ca.empty());
  if (!Address::Parse(listen).is_local() && !is_protected && !insecure) {
    Fail(ErrorCode::kInvalidArgument,
         "Other machines can reach {}, so it needs TLS (--tls-cert and --tls-key) and credentials "
         "(--tokens or --tls-client-ca). On a network that you trust, --insecure goes without.",
         listen);
  }
}

}  // namespace orrery
