#include <escrow/redis.h>
#include <hiredis/hiredis.h>

#include "fixture.h"

namespace escrow::client {
namespace {

class RedisInboxes : public testing::Test {
 protected:
  RedisInboxes() { command("AUTH " + setting("REDIS_PASSWORD")); }

  long long command(const std::string& line) {
    const std::unique_ptr<redisReply, void (*)(void*)> reply(
        static_cast<redisReply*>(redisCommand(redis, line.c_str())), freeReplyObject);
    return reply ? reply->integer : -1;
  }

  const std::unique_ptr<redisContext, void (*)(redisContext*)> owner{
      redisConnect("127.0.0.1", std::stoi(setting("REDIS_PORT"))), redisFree};
  redisContext* const redis = owner.get();
  const std::string group = make_message_id();
  const std::string key = "escrow:inbox:" + group + ":k";
  const RedisInbox inbox{group, {.lease = 1h, .retention = 24h}};
};

TEST_F(RedisInboxes, TellInProgressFromDone) {
  EXPECT_TRUE(inbox.once(redis, "k", [&] {
    EXPECT_THAT(command("TTL " + key), testing::AllOf(testing::Gt(0), testing::Le(3600)));
    EXPECT_TRUE(throws([&] { inbox.once(redis, "k", must_not_run); }, State::kUnknown, "another consumer"));
  }));
  EXPECT_GT(command("TTL " + key), 3600);
  EXPECT_FALSE(inbox.once(redis, "k", must_not_run));
  EXPECT_TRUE(RedisInbox(group + "2").once(redis, "k", [] {}));
}

TEST_F(RedisInboxes, AFailureFreesTheKeyUnlessItHasPassedToAnother) {
  EXPECT_TRUE(throws([&] { inbox.once(redis, "k", give_up); }, State::kUnknown, "out of stock"));
  const Work outlasts_its_lease = [&] {
    command("PEXPIRE " + key + " 0");
    EXPECT_TRUE(inbox.once(redis, "k", [] {}));  // The weaker promise: the work runs twice.
    give_up();
  };
  EXPECT_TRUE(throws([&] { inbox.once(redis, "k", outlasts_its_lease); }, State::kUnknown, "out of stock"));
  EXPECT_FALSE(inbox.once(redis, "k", must_not_run));
}

TEST_F(RedisInboxes, ALostConnectionSaysWhetherTheFunctionRan) {
  const Work cut = [&] { command("CLIENT KILL SKIPME no ID " + std::to_string(command("CLIENT ID"))); };
  EXPECT_TRUE(throws([&] { inbox.once(redis, "k", cut); }, State::kCommitted, "may run again"));
  EXPECT_TRUE(throws([&] { inbox.once(redis, "other", must_not_run); }, State::kRolledBack, "before the function"));
}

}  // namespace
}  // namespace escrow::client
