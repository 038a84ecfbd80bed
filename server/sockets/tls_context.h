#pragma once

#include <memory>

#include "server/access/access_options.h"

struct ssl_ctx_st;

namespace orrery {

/// The server's certificate, and the authority that must have signed its clients', if any.
///
/// Thread safety: safe.
class TlsContext {
 public:
  /// It only checks the authority if `options` has no certificate. Throws: Error, naming the file.
  explicit TlsContext(const AccessOptions& options);

  [[nodiscard]] ssl_ctx_st* get() const { return context_.get(); }

 private:
  std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
};

}  // namespace orrery
