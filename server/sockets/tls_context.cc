#include "server/sockets/tls_context.h"

#include <openssl/ssl.h>

#include "proto/types/error.h"

namespace orrery {

TlsContext::TlsContext(const AccessOptions& options)
    : context_(SSL_CTX_new(TLS_server_method()), SSL_CTX_free) {
  SSL_CTX* const tls = context_.get();
  SSL_CTX_set_default_passwd_cb(tls, [](char*, int, int, void*) { return 0; });
  if (!options.tls_certificate.empty()) {
    if (SSL_CTX_use_certificate_chain_file(tls, options.tls_certificate.c_str()) != 1) {
      Fail(ErrorCode::kInvalidArgument, "{} is not a PEM certificate.", options.tls_certificate);
    }
    if (SSL_CTX_use_PrivateKey_file(tls, options.tls_key.c_str(), SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(tls) != 1) {
      Fail(ErrorCode::kInvalidArgument, "{} is not the unencrypted PEM private key of {}.",
           options.tls_key, options.tls_certificate);
    }
  }
  if (!options.tls_client_ca.empty()) {
    if (SSL_CTX_load_verify_file(tls, options.tls_client_ca.c_str()) != 1) {
      Fail(ErrorCode::kInvalidArgument, "{} is not a PEM certificate.", options.tls_client_ca);
    }
    // Java picks its certificate by these names.
    SSL_CTX_set_client_CA_list(tls, SSL_load_client_CA_file(options.tls_client_ca.c_str()));
    SSL_CTX_set_verify(tls, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
  SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(tls, 0);
  SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                            SSL_MODE_RELEASE_BUFFERS);
}

}  // namespace orrery
