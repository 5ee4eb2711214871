#pragma once

#include "base/result.h"
#include "grpc_schema/messaging.pb.h"

namespace escrow::grpc {

// Like Status, with the protocol's finer codes. ESCROW_TRY works on it.
class [[nodiscard]] Outcome {
 public:
  Outcome() = default;
  Outcome(pb::Code code, std::string message) : code_(code), message_(std::move(message)) {}
  Outcome(const Error& error);
  Outcome(const Status& status) : Outcome(status ? Outcome() : Outcome(status.error())) {}

  // With `code` in place of what `fault` maps to.
  static Outcome of(const Status& status, Fault fault, pb::Code code) {
    if (!status && status.error().fault == fault) return {code, status.error().message};
    return status;
  }

  explicit operator bool() const { return code_ == pb::OK; }
  [[nodiscard]] const Outcome& error() const { return *this; }
  [[nodiscard]] pb::Code code() const { return code_; }
  [[nodiscard]] const std::string& message() const { return message_; }
  void write(pb::Status& to) const;

 private:
  pb::Code code_ = pb::OK;
  std::string message_;
};

Outcome check_topic(std::string_view topic);
Outcome check_group(std::string_view group);

// Sets the status of a response from those of its entries, of which it has at least one. Most clients read no other.
template <class Response>
void sum_up(Response& response) {
  const pb::Status& first = response.entries(0).status();
  for (const auto& entry : response.entries()) {
    if (entry.status().code() == first.code()) continue;
    return Outcome(pb::MULTIPLE_RESULTS, "the entries have different outcomes").write(*response.mutable_status());
  }
  *response.mutable_status() = first;
}

}  // namespace escrow::grpc
