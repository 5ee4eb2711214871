#include "grpc/outcome.h"

#include "broker/names.h"
#include "grpc/utf8.h"

namespace escrow::grpc {
namespace {

pb::Code code_of(Fault fault) {
  switch (fault) {
    case Fault::kInvalid:
    case Fault::kBadMessage:
    case Fault::kConflict:
      return pb::BAD_REQUEST;
    case Fault::kBadFilter:
      return pb::ILLEGAL_FILTER_EXPRESSION;
    case Fault::kNoTopic:
      return pb::TOPIC_NOT_FOUND;
    case Fault::kNoGroup:
      return pb::CONSUMER_GROUP_NOT_FOUND;
    case Fault::kNotFound:
      return pb::NOT_FOUND;
    case Fault::kForbidden:
      return pb::FORBIDDEN;
    case Fault::kUnavailable:
      return pb::TOO_MANY_REQUESTS;  // The one code on which producers pause before they try again.
    case Fault::kUnsupported:
      return pb::UNSUPPORTED;
    default:
      return pb::INTERNAL_SERVER_ERROR;
  }
}

}  // namespace

Outcome::Outcome(const Error& error) : Outcome(code_of(error.fault), error.message) {}

void Outcome::write(pb::Status& to) const {
  to.set_code(code_);
  if (!message_.empty()) assign_utf8(*to.mutable_message(), message_);
}

Outcome check_topic(std::string_view topic) {
  return Outcome::of(broker::names::check_topic(topic), Fault::kInvalid, pb::ILLEGAL_TOPIC);
}

Outcome check_group(std::string_view group) {
  return Outcome::of(broker::names::check_group(group), Fault::kInvalid, pb::ILLEGAL_CONSUMER_GROUP);
}

}  // namespace escrow::grpc
