#include "server/grpc/credentials.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <grpcpp/grpcpp.h>
#include <openssl/ssl.h>
#include <string>
#include <utility>
#include "proto/types/error.h"
#include "proto/types/utf8.h"
#include "server/access/text_file.h"

namespace orrery {
namespace {

/// gRPC would only say that it cannot listen.
void CheckTlsFiles(const AccessOptions& options) {
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> tls(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(tls.get(), options.tls_certificate.c_str()) != 1) {
    Fail(ErrorCode::kInvalidArgument, "{} is not a PEM certificate.", options.tls_certificate);
  }
  if (SSL_CTX_use_PrivateKey_file(tls.get(), options.tls_key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls.get()) != 1) {
    Fail(ErrorCode::kInvalidArgument, "{} is not the unencrypted PEM private key of {}.",
         options.tls_key, options.tls_certificate);
  }
  if (!options.tls_client_ca.empty() &&
      SSL_CTX_load_verify_file(tls.get(), options.tls_client_ca.c_str()) != 1) {
    Fail(ErrorCode::kInvalidArgument, "{} is not a PEM certificate.", options.tls_client_ca);
  }
}

std::string CertificateName(const grpc::ServerContext& context) {
  for (const grpc::string_ref& identity : context.auth_context()->GetPeerIdentity()) {
    if (IsUtf8({identity.data(), identity.size()})) {
      return {identity.begin(), identity.end()};
    }
  }
  return "";
}

std::string PresentedToken(const grpc::ServerContext& context) {
  const auto header = context.client_metadata().find("authorization");
  if (header == context.client_metadata().end()) {
    return "";
  }
  const std::pair<std::string, std::string> words = absl::StrSplit(
      absl::string_view(header->second.data(), header->second.size()), ' ', absl::SkipEmpty());
  if (absl::EqualsIgnoreCase(words.first, "Bearer")) {
    return words.second;
  }
  std::string login;
  if (absl::EqualsIgnoreCase(words.first, "Basic") && absl::Base64Unescape(words.second, &login)) {
    return login.substr(login.find(':') + 1);
  }
  return "";
}

}  // namespace

std::shared_ptr<grpc::ServerCredentials> TransportOf(const AccessOptions& options) {
  if (options.tls_certificate.empty()) {
    return grpc::InsecureServerCredentials();
  }
  grpc::SslServerCredentialsOptions tls(GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE);
  tls.pem_key_cert_pairs.push_back(
      {ReadTextFile(options.tls_key), ReadTextFile(options.tls_certificate)});
  if (!options.tls_client_ca.empty()) {
    tls.client_certificate_request = GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
    tls.pem_root_certs = ReadTextFile(options.tls_client_ca);
  }
  CheckTlsFiles(options);
  return grpc::SslServerCredentials(tls);
}

Credentials CredentialsOf(const grpc::ServerContext& context) {
  return {PresentedToken(context), CertificateName(context)};
}

}  // namespace orrery
