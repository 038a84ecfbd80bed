#include "server/grpc/credentials.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <grpcpp/grpcpp.h>
#include <string>
#include <utility>
#include "proto/types/utf8.h"
#include "server/access/text_file.h"

namespace orrery {
namespace {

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
  return grpc::SslServerCredentials(tls);
}

Credentials CredentialsOf(const grpc::ServerContext& context) {
  return {PresentedToken(context), CertificateName(context)};
}

}  // namespace orrery
