#include <escrow/redis.h>
#include <hiredis/hiredis.h>

#include <optional>

#include "client/failures.h"
#include "inbox_key.h"

namespace escrow::client {
namespace {

constexpr std::string_view kDone = "done";
// A consumer whose lease has run out must not free the key under its successor.
constexpr std::string_view kRelease = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";

// Returns the reply's text, or nothing for nil. Throws DatabaseError.
std::optional<std::string> command(redisContext* redis, std::initializer_list<std::string_view> words) {
  if (redis == nullptr) throw DatabaseError("the Redis connection is null");
  std::vector<const char*> starts;
  std::vector<std::size_t> sizes;
  for (const std::string_view word : words) {
    starts.push_back(word.data());
    sizes.push_back(word.size());
  }
  const std::unique_ptr<redisReply, void (*)(void*)> reply(
      static_cast<redisReply*>(redisCommandArgv(redis, static_cast<int>(words.size()), starts.data(), sizes.data())),
      freeReplyObject);
  if (!reply) throw DatabaseError(redis->errstr);
  if (reply->type == REDIS_REPLY_NIL) return std::nullopt;
  std::string text(reply->str, reply->str + reply->len);
  if (reply->type == REDIS_REPLY_ERROR) throw DatabaseError(text);
  return text;
}

}  // namespace

RedisInbox::RedisInbox(const std::string& group, RedisInboxOptions options)
    : prefix_("escrow:inbox:" + group + ":"), options_(options) {
  require_option(fits_inbox(group) && group.find(':') == std::string::npos,
                 "a Redis inbox needs a group of 1 to 255 bytes without a colon");
  require_option(options.lease.count() > 0 && options.retention.count() > 0,
                 "a Redis inbox's lease and retention must be positive");
}

bool RedisInbox::once(redisContext* redis, std::string_view key, const Work& work) const {
  require_inbox_key(key);
  const std::string name = prefix_ + std::string(key);
  const std::string claim = "working:" + make_message_id();
  try {
    if (!command(redis, {"SET", name, claim, "NX", "PX", std::to_string(options_.lease.count())})) {
      if (command(redis, {"GET", name}) == kDone) return false;
      throw TransactionError("another consumer is working on " + std::string(key), State::kUnknown);
    }
  } catch (const DatabaseError& error) {
    throw TransactionError(std::string("Redis failed before the function ran: ") + error.what(), State::kRolledBack);
  }

  try {
    work();
  } catch (...) {
    std::string reason = "the function threw: " + thrown_text();
    try {
      command(redis, {"EVAL", kRelease, "1", name, claim});
    } catch (const DatabaseError& error) {
      reason += std::string(", and the key stays taken until its lease ends: ") + error.what();
    }
    // Nothing undoes what the function did before it threw.
    throw TransactionError(reason, State::kUnknown);
  }

  try {
    command(redis, {"SET", name, kDone, "PX", std::to_string(options_.retention.count())});
  } catch (const DatabaseError& error) {
    throw TransactionError(std::string("the function ran, but may run again, since Redis failed: ") + error.what(),
                           State::kCommitted);
  }
  return true;
}

}  // namespace escrow::client
