#include "remoting/request.h"

namespace escrow::remoting {
namespace {

using wire::ResultCode;

// Never 10 to 12, which a transactional producer takes for a reason to roll back, nor 2, which few clients retry.
ResultCode code_of(Fault fault) {
  switch (fault) {
    case Fault::kBadMessage:
      return ResultCode::kMessageIllegal;
    case Fault::kBadFilter:
      return ResultCode::kSubscriptionParseFailed;
    case Fault::kNoTopic:
      return ResultCode::kTopicNotExist;
    case Fault::kNoGroup:
      return ResultCode::kSubscriptionGroupNotExist;
    case Fault::kNoFilter:
      return ResultCode::kSubscriptionNotExist;
    case Fault::kForbidden:
      return ResultCode::kNoPermission;
    case Fault::kUnavailable:
      return ResultCode::kServiceNotAvailable;
    case Fault::kUnsupported:
      return ResultCode::kRequestCodeNotSupported;
    default:
      return ResultCode::kSystemError;
  }
}

}  // namespace

void Responder::body(std::string_view bytes, When when) const {
  send(when, ResultCode::kSuccess, {}, [&](wire::FrameWriter& frame, Session&) { frame.body().append(bytes); });
}

void Responder::number(std::string_view name, std::int64_t value) const {
  send(When::kNow, ResultCode::kSuccess, {}, [&](wire::FrameWriter& frame, Session&) { frame.field(name, value); });
}

void Responder::done(const Status& status) const {
  if (!status) return refuse(status.error());
  if (!one_way_) body({}, When::kSettled);
}

// A conflict tells of an earlier verdict, which may not have settled yet.
void Responder::refuse(const Error& error) const {
  send(error.fault == Fault::kConflict ? When::kSettled : When::kNow, code_of(error.fault), error.message,
       [](wire::FrameWriter&, Session&) {});
}

void Responder::refuse(ResultCode code, std::string_view remark) const {
  send(When::kNow, code, remark, [](wire::FrameWriter&, Session&) {});
}

void Request::reject(std::string_view name, std::string_view value) {
  if (error_) return;
  error_ = value.empty() ? fail(Fault::kInvalid, "request {} lacks the field {}", frame.code, name)
                         : fail(Fault::kInvalid, "the field {} of request {} must be a whole number, not '{}'", name,
                                frame.code, excerpt(value));
}

}  // namespace escrow::remoting
