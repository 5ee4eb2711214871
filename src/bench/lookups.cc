#include "bench/lookups.h"

#include <random>

#include "bench/plan.h"
#include "wire/message_record.h"

namespace escrow::bench {
namespace {

// Whether the broker returns the message, intact.
Result<bool> look_up(const Context& context, Connection& broker, std::uint64_t sequence) {
  const Options& options = context.options;
  const Result<Reply> reply =
      context.network.call(broker, {wire::RequestCode::kQueryMessage,
                                    {{"topic", options.topic_name(destination_of(options, sequence, 0).topic)},
                                     {"key", std::string(MessageKey(context.run, sequence).business())},
                                     {"maxNum", "32"},
                                     {"beginTimestamp", "0"},
                                     {"endTimestamp", std::to_string(std::numeric_limits<std::int64_t>::max())},
                                     {"_UNIQUE_KEY_QUERY", "false"}}});
  ESCROW_TRY(reply);
  if (reply->code != wire::ResultCode::kSuccess && reply->code != wire::ResultCode::kQueryNotFound) {
    return refusal(wire::RequestCode::kQueryMessage, reply->code, reply->remark);
  }
  for (std::string_view records = reply->body; !records.empty();) {
    const Result<wire::MessageRecord> record = wire::parse_record(records);
    ESCROW_TRY(record);
    const std::optional<Stamp> stamp = Payloads::peek(record->body);
    if (stamp && stamp->run == context.run && stamp->sequence == sequence)
      return context.payloads.is_intact(record->body);
  }
  return false;
}

// A broker may index keys some time after it acknowledges them.
Status await_index(const Context& context, Connection& broker, std::uint64_t last_sequence) {
  for (const Time deadline = read_clock() + nanos(context.options.patience); read_clock() < deadline;) {
    const Result<bool> found = look_up(context, broker, last_sequence);
    ESCROW_TRY(found);
    if (*found) break;
    ESCROW_TRY(context.network.idle(std::chrono::milliseconds(20)));
  }
  return {};
}

}  // namespace

// The timed keys are not the ones that warmed the broker, so no cache of answers can flatter it.
Status time_lookups(Context& context, std::uint64_t sent) {
  if (sent == 0) return fail(Fault::kInvalid, "nothing was sent, so there is nothing to look up");
  const Result<Connection*> connection = context.network.connect(context.route.address);
  ESCROW_TRY(connection);
  Connection& broker = **connection;
  ESCROW_TRY(await_index(context, broker, sent - 1));
  std::mt19937_64 random(context.run);
  for (const bool timed : {false, true}) {
    for (std::uint32_t done = 0; done < context.options.lookups; ++done) {
      const Time start = read_clock();
      const Result<bool> found = look_up(context, broker, random() % sent);
      ESCROW_TRY(found);
      if (!*found) ++context.tally.lookups_missed;
      if (timed) context.tally.lookup_latency.record(read_clock() - start);
    }
  }
  return {};
}

}  // namespace escrow::bench
