#include "client/verdict.h"

namespace escrow::client {

void send_ending(Channel& channel, const Ending& ending, OnReply on_reply) {
  const std::int32_t answer = ending.verdict == Verdict::kCommit    ? wire::sys_flag::kTransactionCommit
                              : ending.verdict == Verdict::kUnknown ? wire::sys_flag::kTransactionNone
                                                                    : wire::sys_flag::kTransactionRollback;
  Request request(wire::RequestCode::kEndTransaction);
  request.text("producerGroup", ending.group)
      .number("tranStateTableOffset", ending.ticket.table_offset)
      .number("commitLogOffset", ending.ticket.log_offset)
      .number("commitOrRollback", answer)
      .text("fromTransactionCheck", ending.answers_check ? "true" : "false")
      .text("msgId", ending.transaction.id)
      .text("transactionId", ending.ticket.transaction_id)
      .text("topic", ending.transaction.messages.front().topic)
      .text("bname", ending.broker);
  if (ending.answers_check && ending.verdict == Verdict::kRollbackFenced) request.text(wire::kFencedField, "true");
  if (ending.verdict == Verdict::kUnknown) return channel.tell(request);
  channel.call(request, std::move(on_reply));
}

Error ending_error(const Reply& reply) {
  Error error = reply.error();
  // The protocol has no code for a contrary verdict.
  if (reply.is(wire::ResultCode::kSystemError) &&
      (reply.frame->remark.ends_with("already committed") || reply.frame->remark.ends_with("already rolled back"))) {
    error.cause = Cause::kConflict;
  }
  return error;
}

Decision decide(std::string_view name, const Execute& callback, const Transaction& transaction) {
  try {
    return callback(transaction);
  } catch (...) {
    // It may have thrown after its commit.
    return {Verdict::kUnknown, fmt::format("{} threw: {}", name, thrown_text())};
  }
}

}  // namespace escrow::client
