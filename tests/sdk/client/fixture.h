#pragma once

#include <escrow/escrow.h>
#include <gmock/gmock.h>

#include <mutex>
#include <set>

#include "servers.h"

namespace escrow::client::test {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

// What other threads have added.
template <class T>
class Collected {
 public:
  void add(T item) {
    const std::lock_guard lock(mutex_);
    items_.push_back(std::move(item));
  }
  [[nodiscard]] std::vector<T> all() const {
    const std::lock_guard lock(mutex_);
    return items_;
  }
  [[nodiscard]] std::size_t size() const {
    const std::lock_guard lock(mutex_);
    return items_.size();
  }
  std::vector<T> await(std::size_t count) const {
    eventually(fmt::format("{} items", count), [&] { return size() >= count; });
    return all();
  }
  auto adder() {
    return [this](T item) { add(std::move(item)); };
  }

 private:
  mutable std::mutex mutex_;
  std::vector<T> items_;
};

struct Mailbox : Collected<Received> {
  Handler handler() {
    return [this](const Received& message) {
      add(message);
      return Disposition::kDone;
    };
  }
  std::vector<std::string> bodies(std::size_t at_least = 0) const {
    std::vector<std::string> texts;
    for (const Received& message : await(at_least)) texts.push_back(message.body);
    return texts;
  }
  std::set<std::string> distinct_bodies() const {
    const std::vector<std::string> texts = bodies();
    return {texts.begin(), texts.end()};
  }
};

inline Execute answering(Verdict verdict) {
  return [verdict](const Transaction&) { return verdict; };
}

inline std::string text_of(const std::optional<Error>& error) { return error ? error->text : ""; }

// The text of the error, if it has that cause.
inline std::string text_if(Cause cause, const std::optional<Error>& error) {
  if (error && error->cause == cause) return error->text;
  ADD_FAILURE() << "expected cause " << static_cast<int>(cause) << ", but the error is: " << text_of(error);
  return {};
}

inline std::optional<Error> thrown_by(const std::function<void()>& action) {
  try {
    action();
  } catch (const Exception& exception) {
    return Error{exception.cause(), exception.what()};
  }
  return {};
}

// Each test has a topic and a group of its own.
class ClientTest : public testing::Test {
 protected:
  // Tests that need no broker of their own share one: RocketMQ if ROCKETMQ_NAMESRV and ROCKETMQ_BROKER name it.
  void use_shared_broker() {
    if (std::getenv("ROCKETMQ_NAMESRV") != nullptr) {
      options_.name_servers = environment("ROCKETMQ_NAMESRV");
      address_ = environment("ROCKETMQ_BROKER");
    } else {
      static const Broker shared;
      use(shared);
    }
  }

  void use(const Broker& broker) {
    options_.name_servers = broker.name_server();
    address_ = broker.address();
  }

  void create_topic(const std::string& topic, int queues) const {
    const std::string count = std::to_string(queues);
    const std::map<std::string, std::string> fields{
        {"topic", topic}, {"defaultTopic", "TBW102"},        {"readQueueNums", count}, {"writeQueueNums", count},
        {"perm", "6"},    {"topicFilterType", "SINGLE_TAG"}, {"order", "false"}};
    ASSERT_EQ(raw_call(address_, wire::RequestCode::kUpdateAndCreateTopic, fields).code, 0);
    eventually("the route", [&] {
      return raw_call(options_.name_servers, wire::RequestCode::kGetRouteInfoByTopic, {{"topic", topic}}).code == 0;
    });
  }

  // With one thread, a queue's messages arrive in order. A later one then shows that a missing one is not on its way.
  [[nodiscard]] ConsumerOptions reading(const std::string& topic) const {
    return {.group = group_, .subscriptions = {{.topic = topic}}, .threads = 1, .retry_delay_level = 1};
  }

  void send(const Message& message) const { EXPECT_EQ(text_of(Producer(options_).send(message).error), ""); }

  void send_numbered(int begin, int end) const {
    Collected<Receipt> receipts;
    Producer producer(options_);
    for (int i = begin; i < end; ++i)
      producer.send_async({.topic = topic_, .body = std::to_string(i)}, receipts.adder());
    for (const Receipt& receipt : receipts.await(end - begin)) ASSERT_EQ(text_of(receipt.error), "");
  }

  void await_error(std::string_view part) const {
    eventually(part, [&] {
      return std::ranges::any_of(errors_.all(),
                                 [&](const Error& error) { return error.text.find(part) != std::string::npos; });
    });
  }

  void TearDown() override {
    if (!HasFailure()) return;
    for (const Error& error : errors_.all()) fmt::print(stderr, "on_error: {}\n", error.text);
  }

  const std::string topic_ = "topic-" + make_message_id();
  const std::string group_ = "group-" + make_message_id();
  Collected<Error> errors_;
  Mailbox mailbox_;
  Options options_{.timeout = 60s, .on_error = errors_.adder()};
  std::string address_;
};

// Cases that hold on both brokers.
class AnyBroker : public ClientTest {
 protected:
  void SetUp() override { use_shared_broker(); }
};
using OnlyEscrow = AnyBroker;
using OnlyRocketMq = AnyBroker;
using Faults = ClientTest;

}  // namespace escrow::client::test
