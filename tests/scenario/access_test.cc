#include <gmock/gmock.h>

#include "app/accounts_file.h"
#include "app/protocols.h"
#include "support/results.h"
#include "support/sim_clients.h"
#include "wire/signature.h"

namespace escrow::testing {
namespace {

using namespace std::chrono_literals;
using enum wire::RequestCode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using wire::ResultCode;

constexpr std::string_view kAccounts = R"(
accounts:
- {accessKey: root, secretKey: root-secret, admin: true}
- {accessKey: viewer, secretKey: viewer-secret, readOnly: true}
- {accessKey: shop, secretKey: shop-secret, topicPerms: [orders=PUB|SUB], groupPerms: [shipping=SUB]}
- {accessKey: staff, secretKey: staff-secret, topicPerms: [payroll=PUB|SUB], groupPerms: [bank=SUB]}
)";

class AccessControl : public ::testing::Test {
 protected:
  AccessControl() {
    for (const char* topic : {"orders", "payroll"}) create_topic(node_, topic, 1);
    set_accounts(std::string(kAccounts));
  }

  void set_accounts(const std::string& text) {
    node_.protocols().set_accounts(std::make_shared<const broker::Accounts>(must(app::parse_accounts(text, "acl"))));
    node_.run();
  }
  void change_accounts(std::string_view from, std::string_view to) {
    set_accounts(std::string(kAccounts).replace(kAccounts.find(from), from.size(), to));
  }

  static SimConnection& sign_as(const std::string& key, SimConnection& link) {
    link.before_post = [key](Fields& fields, std::string_view body) {
      fields["AccessKey"] = key;
      std::vector<wire::Field> views;
      for (const auto& [name, value] : fields) views.push_back({name, value});
      fields["Signature"] = wire::sign(wire::Fields(views), body, key + "-secret");
    };
    return link;
  }
  SimConnection& connect(const std::string& key) { return sign_as(key, node_.connect()); }
  SimProducer producer(const std::string& key) {
    SimProducer made(node_);
    sign_as(key, *made.link);
    return made;
  }
  SimConsumer consumer(const std::string& key, const std::string& group) {
    SimConsumer made(node_, group, key);
    sign_as(key, *made.link);
    return made;
  }
  std::vector<SimMessage> stored_in(const std::string& topic) {
    SimConsumer tool = consumer("root", "TOOLS_CONSUMER");
    tool.subscribe(topic);
    return messages_in(tool.pull(topic, 0, 0).body);
  }

  SimNode node_;
};

MATCHER_P(IsRefused, text, "") {
  *result_listener << "code " << arg.code << ": " << arg.remark;
  return arg.result() == ResultCode::kNoPermission && arg.remark.find(text) != std::string::npos;
}

TEST_F(AccessControl, WithoutKeysOnlyRoutesAreServed) {
  for (int code = 0; code < 1000; ++code) {
    SimConnection& link = node_.connect();
    const auto request = static_cast<wire::RequestCode>(code);
    const std::int32_t opaque = link.post(request, {{"topic", "orders"}});
    node_.run();
    if (request == kGetRouteInfoByTopic || request == kGetBrokerClusterInfo) {
      EXPECT_EQ(link.take_response(opaque)->result(), ResultCode::kSuccess);
    } else if (request != kQueryConsumerOffset) {
      EXPECT_THAT(link.take_response(opaque).value(), IsRefused("needs an access key")) << code;
    }
    link.close();
  }
  EXPECT_EQ(node_.log_lines_with("refused request"), 1U);
}

TEST_F(AccessControl, EveryRequestNeedsItsOwnSignature) {
  SimProducer shop = producer("shop");
  EXPECT_EQ(shop.send("orders", "signed").result(), ResultCode::kSuccess);
  shop.link->before_post = [](Fields& fields, std::string_view /*body*/) { fields["AccessKey"] = "shop"; };
  EXPECT_THAT(shop.send("orders", "unsigned"), IsRefused("secret key is wrong"));
  EXPECT_THAT(bodies_of(stored_in("orders")), ElementsAre("signed"));
}

TEST_F(AccessControl, EveryKindOfSendNeedsTheRightOnItsTopic) {
  SimProducer shop = producer("shop");
  for (const auto code : {kSendMessageV2, kSendBatchMessage, kSendReplyMessageV2}) {
    Fields fields = shop.send_fields("payroll");
    fields["topic"] = "orders";
    EXPECT_THAT(shop.link->call(code, fields, "x"), IsRefused("PUB on topic 'payroll'"));
  }
  for (const auto code : {kSendMessage, kSendReplyMessage, kRecallMessage}) {
    EXPECT_THAT(shop.link->call(code, {{"topic", "payroll"}, {"b", "orders"}}), IsRefused("PUB on topic 'payroll'"));
  }
  EXPECT_THAT(shop.send("%RETRY%bank", "x"), IsRefused("group 'bank'"));
  EXPECT_EQ(shop.send("%RETRY%shipping", "x").result(), ResultCode::kSuccess);
  EXPECT_THAT(stored_in("payroll"), IsEmpty());
}

TEST_F(AccessControl, AVerdictNeedsTheRightOnTheTransactionsOwnTopic) {
  SimProducer staff = producer("staff");
  SimProducer shop = producer("shop");
  const SimHalf half = staff.send_half("payroll", "raise");
  for (const Say verdict : {Say::kCommit, Say::kRollback}) {
    Fields fields = shop.end_fields(half, verdict);
    fields["topic"] = "orders";
    EXPECT_THAT(shop.link->call(kEndTransaction, fields), IsRefused("PUB on topic 'payroll'"));
  }
  EXPECT_THAT(stored_in("payroll"), IsEmpty());
  EXPECT_EQ(staff.end(half, Say::kCommit), ResultCode::kSuccess);
  EXPECT_THAT(bodies_of(stored_in("payroll")), ElementsAre("raise"));
}

TEST_F(AccessControl, ACheckWaitsForAProducerWithTheRightAndHoldsUpNoOtherTopic) {
  SimProducer staff = producer("staff");
  SimProducer shop = producer("shop");
  const SimHalf raise = staff.send_half("payroll", "raise");
  staff.link->close();
  const SimHalf order = shop.send_half("orders", "order");
  node_.advance(6500ms);
  const auto checks = shop.take_checks();
  ASSERT_EQ(checks.size(), 1U);
  EXPECT_EQ(checks[0].half, order);
  EXPECT_EQ(shop.answer_check(order, Say::kCommit), ResultCode::kSuccess);

  node_.advance(1min);
  EXPECT_THAT(shop.take_checks(), IsEmpty());
  SimProducer returned = producer("staff");
  returned.heartbeat();
  EXPECT_EQ(returned.take_checks().at(0).half, raise);
}

TEST_F(AccessControl, ConsumingNeedsTheGroupAndTheTopic) {
  SimConsumer shop = consumer("shop", "shipping");
  SimConsumer guest = consumer("shop", "bank");
  for (const auto code : {kPullMessage, kLitePullMessage, kUpdateConsumerOffset}) {
    EXPECT_THAT(shop.link->call(code, shop.pull_fields("payroll", 0, 0)), IsRefused("topic 'payroll'"));
    EXPECT_THAT(shop.link->call(code, guest.pull_fields("orders", 0, 0)), IsRefused("group 'bank'"));
  }
  for (const auto code : {kQueryMessage, kGetMaxOffset, kGetMinOffset, kSearchOffsetByTimestamp}) {
    EXPECT_THAT(shop.link->call(code, {{"topic", "payroll"}}), IsRefused("topic 'payroll'"));
  }
  for (const auto code : {kLockBatchMq, kUnlockBatchMq, kQueryAssignment}) {
    EXPECT_THAT(shop.link->call(code, {}, R"({"consumerGroup":"bank"})"), IsRefused("group 'bank'"));
    EXPECT_THAT(
        shop.link->call(code, {}, R"({"consumerGroup":"shipping","topic":"payroll","mqSet":[{"topic":"payroll"}]})"),
        IsRefused("topic 'payroll'"));
  }
  EXPECT_THAT(shop.link->call(kGetConsumerListByGroup, {{"consumerGroup", "bank"}}), IsRefused("group 'bank'"));
}

TEST_F(AccessControl, AHeartbeatJoinsNoGroupWithoutTheRights) {
  consumer("shop", "bank").subscribe("orders");
  consumer("shop", "shipping").subscribe("payroll");
  for (const char* group : {"bank", "shipping"}) EXPECT_THAT(node_.broker().members.roster(group), IsEmpty());
  EXPECT_EQ(node_.log_lines_with("lacks the right SUB"), 2U);
}

TEST_F(AccessControl, AMessagesIdOpensNoOtherTopic) {
  producer("staff").send("payroll", "salaries");
  const SimMessage salaries = stored_in("payroll").at(0);
  const Fields by_id{{"offset", std::to_string(salaries.id)}, {"topic", "orders"}};
  EXPECT_THAT(connect("shop").call(kViewMessageById, by_id), IsRefused("topic 'payroll'"));
  EXPECT_THAT(connect("staff").call(kViewMessageById, by_id).body, HasSubstr("salaries"));
  EXPECT_THAT(consumer("shop", "shipping").send_back(salaries), IsRefused("topic 'payroll'"));
  EXPECT_THAT(consumer("staff", "shipping").send_back(salaries), IsRefused("group 'shipping'"));
  EXPECT_EQ(consumer("staff", "bank").send_back(salaries).result(), ResultCode::kSuccess);
}

TEST_F(AccessControl, AParkedMessageIsOnlyForThoseWhoSeeTheWholeBroker) {
  SimProducer shop = producer("shop");
  const SimHalf half = shop.send_half("orders", "undecided");
  node_.advance(20min);
  const Fields by_id{{"offset", std::to_string(half.id)}};
  EXPECT_THAT(shop.link->call(kViewMessageById, by_id), IsRefused("readOnly"));
  EXPECT_THAT(connect("viewer").call(kViewMessageById, by_id).body, HasSubstr("undecided"));
}

TEST_F(AccessControl, ARefusalThatAClientWouldMisreadClosesTheConnection) {
  SimConnection& java = connect("shop");
  const auto query =
      java.post(kQueryConsumerOffset, {{"consumerGroup", "bank"}, {"topic", "orders"}, {"queueId", "0"}});
  SimConnection& go = connect("shop");
  go.style.language = wire::Language::kGo;
  const auto send_back = go.post(kConsumerSendMsgBack, {{"group", "bank"}});
  node_.run();
  EXPECT_FALSE(java.take_response(query) || java.is_open());
  EXPECT_FALSE(go.take_response(send_back) || go.is_open());
}

TEST_F(AccessControl, ChangesAndUnknownRequestsNeedAnAdmin) {
  const auto unknown = static_cast<wire::RequestCode>(9999);
  for (const auto code : {kUpdateAndCreateTopic, kDeleteTopicInBroker, kDeleteSubscriptionGroup, kPutKvConfig,
                          kInvokeBrokerToResetOffset, kResumeCheckHalfMessage, kConsumeMessageDirectly, unknown}) {
    EXPECT_THAT(connect("viewer").call(code, {{"topic", "orders"}}), IsRefused("admin: true"));
  }
  EXPECT_THAT(connect("shop").call(kGetAllTopicConfig, {}), IsRefused("readOnly"));
  EXPECT_THAT(connect("viewer").call(kGetAllTopicConfig, {}).body, HasSubstr("payroll"));
  EXPECT_EQ(connect("root").call(kDeleteTopicInBroker, {{"topic", "orders"}}).result(), ResultCode::kSuccess);
  EXPECT_EQ(connect("root").call(unknown, {}).result(), ResultCode::kRequestCodeNotSupported);
}

TEST_F(AccessControl, ARevokedRightEndsWaitingPullsAndChecks) {
  SimProducer sender = producer("shop");
  sender.send_half("orders", "undecided");
  SimConsumer reader = consumer("shop", "shipping");
  reader.subscribe("orders");
  const std::int32_t pull = reader.link->post(kPullMessage, reader.pull_fields("orders", 0, 0, 15s));
  SimProducer bystander = producer("staff");
  bystander.heartbeat();

  change_accounts("orders=PUB|SUB", "orders=DENY");
  producer("root").send("orders", "no longer theirs");
  node_.advance(10s);
  EXPECT_FALSE(reader.link->take_response(pull));
  EXPECT_THAT(sender.take_checks(), IsEmpty());
  EXPECT_THAT(node_.broker().members.roster("shipping"), IsEmpty());
  EXPECT_TRUE(bystander.link->is_open());
  EXPECT_THAT(producer("shop").send("orders", "x"), IsRefused("PUB on topic 'orders'"));
}

TEST_F(AccessControl, AGrantedRightWorksOnTheOpenConnection) {
  SimProducer shop = producer("shop");
  EXPECT_THAT(shop.send("payroll", "x"), IsRefused("payroll"));
  change_accounts("orders=PUB|SUB", "orders=PUB|SUB, payroll=PUB");
  EXPECT_EQ(shop.send("payroll", "x").result(), ResultCode::kSuccess);
}

}  // namespace
}  // namespace escrow::testing
