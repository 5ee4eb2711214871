#pragma once

namespace escrow {

// Whether cpp-httplib turned the server's certificate down. Later versions have an error of its own for a wrong name.
template <class HttpError>
constexpr bool is_untrusted_certificate(HttpError error) {
  if constexpr (requires { HttpError::SSLServerHostnameVerification; }) {
    if (error == HttpError::SSLServerHostnameVerification) return true;
  }
  return error == HttpError::SSLServerVerification;
}

}  // namespace escrow
