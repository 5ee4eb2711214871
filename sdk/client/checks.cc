#include "client/checks.h"

#include "client/envelope.h"
#include "client/verdict.h"

namespace escrow::client {
namespace {

constexpr std::size_t kMostOpenChecks = 2000;  // As in Java. Escrow stays well below it.

}  // namespace

void Checks::receive(Channel& channel, const wire::Frame& frame) {
  if (frame.request() != wire::RequestCode::kCheckTransactionState) return;
  if (open_ == kMostOpenChecks) {
    return cluster_.report_trouble(
        {Cause::kBusy, "checks come faster than they are answered; some wait for the next round"});
  }
  ++open_;
  const wire::Fields& fields = frame.fields;
  const Ticket ticket{fields.integer<std::int64_t>("commitLogOffset").value_or(0),
                      fields.integer<std::int64_t>("tranStateTableOffset").value_or(0),
                      std::string(fields.text("transactionId"))};
  const auto question =
      std::make_shared<Question>(Question{channel, std::string(fields.text("bname")), ticket, std::string(frame.body)});
  pool_.post([this, question] {
    if (stopping_) return;
    cluster_.loop().post([this, question, verdict = ask(*question)] { answer(*question, verdict); });
  });
}

Verdict Checks::ask(Question& question) {
  Transaction& transaction = question.transaction;
  Message& message = transaction.messages.emplace_back();
  std::string_view bytes = question.record;
  const auto record = wire::parse_record(bytes);
  const auto error = record ? unpack(*record, message) : Error{Cause::kRefused, record.error().message};
  transaction.id = message.id;
  if (error) {
    cluster_.report({error->cause, "cannot read a check: " + error->text});
    return Verdict::kUnknown;
  }
  transaction.sent_at = record->born_at;
  const Decision decision = decide("check", check_, transaction);
  if (!decision.reason.empty()) {
    cluster_.report({Cause::kApplication, fmt::format("checking transaction {}: {}", transaction.id, decision.reason)});
  }
  return decision.verdict;
}

void Checks::answer(const Question& question, Verdict verdict) {
  --open_;
  send_ending(
      question.channel, {group_, question.broker, question.transaction, question.ticket, verdict, true},
      [this, id = question.transaction.id](const Reply& reply) {
        if (reply.ok()) return;
        const Error error = ending_error(reply);
        if (is_passing(error.cause)) return cluster_.report_trouble(error);
        cluster_.report({error.cause, fmt::format("answering the check of transaction {}: {}", id, error.text)});
      });
}

void Checks::stop() {
  stopping_ = true;
  pool_.join();
}

}  // namespace escrow::client
