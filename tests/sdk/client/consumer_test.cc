#include <lz4frame.h>
#include <zlib.h>
#include <zstd.h>

#include "fixture.h"

namespace escrow::client::test {
namespace {

TEST_F(AnyBroker, FiltersSelectByTagTextAndByProperties) {
  create_topic(topic_, 1);
  Mailbox by_sql;
  Consumer tags(options_, {.group = group_, .subscriptions = {{.topic = topic_, .tags = "Aa || last"}}, .threads = 1},
                mailbox_.handler());
  Consumer sql(options_,
               {.group = group_ + "-sql", .subscriptions = {{.topic = topic_, .sql = "amount > 10"}}, .threads = 1},
               by_sql.handler());
  send({.topic = topic_, .body = "1", .tag = "Aa", .properties = {{"amount", "5"}}});
  send({.topic = topic_, .body = "2", .tag = "BB", .properties = {{"amount", "50"}}});  // Java's hash of "Aa".
  send({.topic = topic_, .body = "3"});
  send({.topic = topic_, .body = "4", .tag = "last", .properties = {{"amount", "11"}}});
  EXPECT_THAT(mailbox_.bodies(2), ElementsAre("1", "4"));
  EXPECT_THAT(by_sql.bodies(2), ElementsAre("2", "4"));
}

TEST_F(AnyBroker, AllThreeCompressionsAreRead) {
  create_topic(topic_, 1);
  const std::string plain(100'000, 'z');
  const auto send_packed = [&](int flags, const std::function<std::size_t(char*, std::size_t)>& pack) {
    std::string packed(plain.size() * 2, '\0');
    packed.resize(pack(packed.data(), packed.size()));
    const std::map<std::string, std::string> fields{
        {"a", group_}, {"b", topic_}, {"c", "TBW102"},
        {"d", "4"},    {"e", "0"},    {"f", std::to_string(flags | wire::sys_flag::kCompressed)},
        {"g", "1"},    {"h", "0"},    {"i", "TAGS\x01t\x02"}};
    EXPECT_EQ(raw_call(address_, wire::RequestCode::kSendMessageV2, fields, packed).code, 0);
  };
  send_packed(wire::sys_flag::kCodecZlib, [&](char* to, uLongf room) {
    compress(reinterpret_cast<Bytef*>(to), &room, reinterpret_cast<const Bytef*>(plain.data()), plain.size());
    return room;
  });
  send_packed(wire::sys_flag::kCodecLz4, [&](char* to, std::size_t room) {
    const LZ4F_preferences_t preferences{.frameInfo = {.blockMode = LZ4F_blockIndependent}};
    return LZ4F_compressFrame(to, room, plain.data(), plain.size(), &preferences);
  });
  send_packed(wire::sys_flag::kCodecZstd,
              [&](char* to, std::size_t room) { return ZSTD_compress(to, room, plain.data(), plain.size(), 1); });
  Consumer consumer(options_, reading(topic_), mailbox_.handler());
  for (const Received& message : mailbox_.await(3)) {
    EXPECT_TRUE(message.body == plain);
    EXPECT_FALSE(message.id.empty());
  }
}

TEST_F(AnyBroker, FailuresAreRetriedAndThenBecomeDeadLetters) {
  create_topic(topic_, 1);
  Collected<std::string> attempts;
  ConsumerOptions reader = reading(topic_);
  reader.max_retries = 2;
  Consumer consumer(options_, reader, [&](const Received& message) {
    EXPECT_EQ(message.topic, topic_);
    EXPECT_EQ(message.id, message.body);
    attempts.add(message.body + std::to_string(message.attempt));
    if (message.body == "thrown" && message.attempt == 1) throw std::runtime_error("deadlock");
    if (message.body == "thrown") return Disposition::kDone;
    return message.body == "poison" ? Disposition::kDeadLetter : Disposition::kRetry;
  });
  for (const char* body : {"thrown", "poison", "failing"}) send({.topic = topic_, .body = body, .id = body});
  Consumer dead(options_, {.group = group_ + "-dead", .subscriptions = {{.topic = "%DLQ%" + group_}}},
                mailbox_.handler());
  EXPECT_THAT(mailbox_.bodies(2), UnorderedElementsAre("poison", "failing"));
  EXPECT_THAT(attempts.await(6),
              UnorderedElementsAre("thrown1", "thrown2", "poison1", "failing1", "failing2", "failing3"));
  await_error("the handler of message thrown threw: deadlock");
}

TEST_F(AnyBroker, AnOrderedConsumerKeepsEachKeysOrderThroughRetries) {
  create_topic(topic_, 4);
  Collected<Receipt> receipts;
  Producer producer(options_);
  for (int i = 0; i < 150; ++i) {
    producer.send_async({.topic = topic_, .body = std::to_string(i), .order_key = std::to_string(i % 3)},
                        receipts.adder());
  }
  const ConsumerOptions reader{.group = group_,
                               .subscriptions = {{.topic = topic_}},
                               .ordered = true,
                               .max_retries = 2,
                               .ordered_retry_delay = 1ms,
                               .max_buffered = 40};
  Consumer consumer(options_, reader, [&](const Received& message) {
    const int number = std::stoi(message.body);
    if (number == 20 || (number % 7 == 0 && message.attempt < 3)) return Disposition::kRetry;
    mailbox_.add(message);
    return Disposition::kDone;
  });
  std::map<std::string, int> last;
  for (const Received& message : mailbox_.await(149)) {
    const int number = std::stoi(message.body);
    EXPECT_GT(number + 1, std::exchange(last[message.order_key], number + 1));
  }
  Mailbox dead_letters;
  Consumer dead(options_, {.group = group_ + "-dead", .subscriptions = {{.topic = "%DLQ%" + group_}}},
                dead_letters.handler());
  EXPECT_THAT(dead_letters.bodies(1), ElementsAre("20"));
}

TEST_F(AnyBroker, AGracefulStopFinishesItsHandlersAndRepeatsNothing) {
  create_topic(topic_, 2);
  send_numbered(0, 300);
  const ConsumerOptions reader{.group = group_, .subscriptions = {{.topic = topic_}}};
  {
    std::atomic<int> begun = 0;
    Consumer first(options_, reader, [&](const Received& message) {
      ++begun;
      std::this_thread::sleep_for(5ms);
      mailbox_.add(message);
      return Disposition::kDone;
    });
    mailbox_.await(10);
    first.stop();
    EXPECT_EQ(mailbox_.size(), begun);
  }
  Consumer second(options_, reader, mailbox_.handler());
  eventually("all messages", [&] { return mailbox_.distinct_bodies().size() == 300; });
  second.stop();
  EXPECT_EQ(mailbox_.size(), 300);
}

TEST_F(AnyBroker, MembersDivideTheQueuesAndTakeThemBack) {
  create_topic(topic_, 5);
  for (const bool ordered : {false, true}) {
    ConsumerOptions reader = reading(topic_);
    reader.group += ordered ? "-ordered" : "";
    reader.ordered = ordered;
    std::array<Mailbox, 2> boxes;
    Consumer first(options_, reader, boxes[0].handler());
    Consumer second(options_, reader, boxes[1].handler());
    Producer producer(options_);
    // Sends one message to each queue, and tells which queues each member has read them from.
    const auto round = [&] {
      const std::string mark = make_message_id();
      for (int i = 0; i < 5; ++i) EXPECT_TRUE(producer.send({.topic = topic_, .body = mark}));
      std::array<std::set<int>, 2> queues;
      eventually("a round of messages", [&] {
        std::set<int> all;
        for (const int member : {0, 1}) {
          for (const Received& message : boxes[member].all()) {
            if (message.body != mark) continue;
            queues[member].insert(message.queue);
            all.insert(message.queue);
          }
        }
        return all.size() == 5;
      });
      return std::set(queues.begin(), queues.end());
    };
    eventually("Java's division", [&] { return round() == std::set<std::set<int>>{{0, 1, 2}, {3, 4}}; });
    first.stop();
    EXPECT_EQ(round(), (std::set<std::set<int>>{{}, {0, 1, 2, 3, 4}}));
  }
}

// What the consumer has not pulled is lost with the topic, which shows how far it had read ahead.
TEST_F(OnlyEscrow, AStuckHandlerStopsThePullsOfItsQueue) {
  create_topic(topic_, 1);
  send_numbered(0, 200);
  std::atomic<bool> released = false;
  ConsumerOptions reader = reading(topic_);
  reader.subscriptions.push_back({.topic = topic_ + "-other"});
  reader.max_buffered = 10;
  Consumer consumer(options_, reader, [&](const Received& message) {
    mailbox_.add(message);
    eventually("the release", [&] { return released.load(); });
    return Disposition::kDone;
  });
  mailbox_.await(1);
  send_numbered(200, 210);  // Time for pulls that should not happen.
  EXPECT_EQ(raw_call(address_, wire::RequestCode::kDeleteTopicInBroker, {{"topic", topic_}}).code, 0);
  released = true;
  send({.topic = topic_ + "-other", .body = "last"});
  eventually("the last message", [&] { return mailbox_.distinct_bodies().contains("last"); });
  EXPECT_LE(mailbox_.size(), 20);
  await_error("does not exist");
}

TEST_F(OnlyEscrow, AnOperatorsResetIsFollowed) {
  create_topic(topic_, 1);
  send_numbered(0, 2);
  Consumer consumer(options_, reading(topic_), mailbox_.handler());
  mailbox_.await(2);
  const std::map<std::string, std::string> fields{
      {"topic", topic_}, {"group", group_}, {"timestamp", "0"}, {"isForce", "true"}};
  EXPECT_EQ(raw_call(address_, wire::RequestCode::kInvokeBrokerToResetOffset, fields).code, 0);
  EXPECT_THAT(mailbox_.bodies(4), ElementsAre("0", "1", "0", "1"));
}

// The Java member prints the queue of each message.
TEST_F(AnyBroker, AJavaMemberTakesTheOtherQueues) {
  create_topic(topic_, 5);
  const Scratch scratch;
  const Process java(
      {"java", "-Xmx256m", "-Duser.home=" + scratch.path.string(), "-cp", environment("ROCKETMQ_CLASSPATH"),
       environment("JAVA_MEMBER"), options_.name_servers, group_, topic_},
      scratch.path / "output");
  eventually("the Java member",
             [&] { return read_file(scratch.path / "output").find("started") != std::string::npos; });
  Consumer consumer(options_, {.group = group_, .subscriptions = {{.topic = topic_, .tags = "payé"}}},
                    mailbox_.handler());
  Producer producer(options_);
  eventually("a division into three queues and two", [&] {
    const std::string mark = make_message_id();
    for (int i = 0; i < 5; ++i) EXPECT_TRUE(producer.send({.topic = topic_, .body = mark, .tag = "payé"}));
    std::string readers;
    eventually("a round of messages", [&] {
      readers = "     ";
      const std::string output = read_file(scratch.path / "output");
      for (int queue = 0; queue < 5; ++queue) {
        if (output.find(fmt::format("{} {}", mark, queue)) != std::string::npos) readers[queue] = 'j';
      }
      for (const Received& message : mailbox_.all()) {
        if (message.body == mark) readers[message.queue] = readers[message.queue] == ' ' ? 'c' : '2';
      }
      return readers.find(' ') == std::string::npos;
    });
    return readers == "jjjcc" || readers == "cccjj";
  });
}

}  // namespace
}  // namespace escrow::client::test
