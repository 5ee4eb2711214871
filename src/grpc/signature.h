#pragma once

#include <string>
#include <string_view>

// A call's signature: HMAC-SHA1 over the header `x-mq-date-time`, and nothing else, in hexadecimal of either case.
namespace escrow::grpc {

// The parts of the header `authorization`. Those that it lacks are empty.
struct Authorization {
  static Authorization parse(std::string_view header);

  std::string_view access_key;
  std::string_view signature;
};

// Checks one client's signatures. What they sign changes once a second, so it keeps the latest result.
class Verifier {
 public:
  bool matches(std::string_view signature, std::string_view date_time, std::string_view secret_key);

 private:
  std::string date_time_;
  std::string secret_key_;
  std::string expected_;
};

}  // namespace escrow::grpc
