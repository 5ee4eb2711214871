#include <gmock/gmock.h>

#include "app/accounts_file.h"
#include "app/live_accounts.h"
#include "base/logging.h"
#include "broker/access.h"
#include "support/results.h"
#include "support/temp_folder.h"
#include "wire/signature.h"

namespace escrow::testing {
namespace {

using broker::Caller;
using broker::Rank;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr const char* kShop = R"(
globalWhiteRemoteAddresses:
- 198.51.100.*
accounts:
- accessKey: shop
  secretKey: 12345678
  whiteRemoteAddress:
  admin: false
  defaultTopicPerm: SUB
  defaultGroupPerm: DENY
  topicPerms:
  - orders=PUB|SUB
  - audit=PUB
  - payroll=DENY
  groupPerms:
  # The group of the shipping service
  - shipping=SUB
- accessKey: root
  secretKey: root-secret
  whiteRemoteAddress: 203.0.113.7
  admin: true
- accessKey: viewer
  secretKey: viewer-secret
  readOnly: true
dataVersion:
- counter: 1
  timestamp: 1700000000000
)";

std::shared_ptr<const broker::Accounts> accounts_in(const std::string& text) {
  return std::make_shared<const broker::Accounts>(must(app::parse_accounts(text, "acl.yml")));
}

std::string with(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

Endpoint at(std::string_view host) { return *Endpoint::parse(host, 1234); }

TEST(AccessRights, ANamedRightOverridesTheDefault) {
  const Caller shop(accounts_in(kShop)->by_key.at("shop"));
  EXPECT_THAT(shop.may_publish("orders"), Succeeds());
  EXPECT_THAT(shop.may_consume("shipping", "orders"), Succeeds());
  EXPECT_THAT(shop.may_read("other"), Succeeds());
  EXPECT_THAT(shop.may_measure("audit"), Succeeds());
  EXPECT_THAT(shop.may_publish("other"), Fails(Fault::kForbidden, "'shop' lacks the right PUB on topic 'other'"));
  EXPECT_THAT(shop.may_read("audit"), Fails(Fault::kForbidden, "SUB on topic 'audit'"));
  EXPECT_THAT(shop.may_measure("payroll"), Fails(Fault::kForbidden, "payroll"));
  EXPECT_THAT(shop.may_consume("billing", "orders"), Fails(Fault::kForbidden, "SUB on group 'billing'"));
  EXPECT_THAT(shop.may_act_as(Rank::kReader), Fails(Fault::kForbidden, "readOnly"));
}

TEST(AccessRights, TheDefaultOpensNeitherRetryTopicsNorParkedTransactions) {
  const Caller shop(accounts_in(kShop)->by_key.at("shop"));
  EXPECT_THAT(shop.may_publish("%RETRY%shipping"), Succeeds());
  EXPECT_THAT(shop.may_read("%RETRY%billing"), Fails(Fault::kForbidden, "group 'billing'"));
  EXPECT_THAT(shop.may_read("TRANS_CHECK_MAX_TIME_TOPIC"), Fails(Fault::kForbidden, "admin"));
}

TEST(AccessRights, AnAdminMayUseEverythingUnlessItListsNames) {
  const Caller root(accounts_in(kShop)->by_key.at("root"));
  EXPECT_THAT(root.may_consume("billing", "payroll"), Succeeds());
  const Caller listing(accounts_in(with(kShop, "admin: false", "admin: true"))->by_key.at("shop"));
  EXPECT_THAT(listing.may_act_as(Rank::kAdmin), Succeeds());
  EXPECT_THAT(listing.may_read("payroll"), Fails(Fault::kForbidden, "payroll"));
}

TEST(AccessAddresses, FollowRocketMqsNotation) {
  const std::vector<std::array<const char*, 3>> cases{{"192.0.2.1", "192.0.2.1", "192.0.2.10"},
                                                      {"192.0.2.*", "192.0.2.255", "192.0.3.0"},
                                                      {"192.0.*", "192.0.2.9", "192.1.2.9"},
                                                      {"192.0.2.100-200", "192.0.2.200", "192.0.2.201"},
                                                      {"192.0.1-2.*", "192.0.2.0", "192.0.0.255"},
                                                      {"192.0.2.{1,130}", "192.0.2.130", "192.0.2.2"},
                                                      {"192.0.2.1, 192.0.2.3", "192.0.2.3", "192.0.2.2"},
                                                      {"2001:db8::1", "2001:DB8:0::1", "2001:db8::2"},
                                                      {"2001:db8::ff-1ff", "2001:db8::100", "2001:db8::200"},
                                                      {"2001:db8:*", "2001:db8:9::1", "32.1.13.184"}};
  for (const auto& [pattern, inside, outside] : cases) {
    broker::AddressSet set;
    ASSERT_TRUE(set.add(pattern)) << pattern;
    EXPECT_TRUE(set.contains(at(inside))) << pattern;
    EXPECT_FALSE(set.contains(at(outside))) << pattern;
  }
  broker::AddressSet all;
  ASSERT_TRUE(all.add("*"));
  EXPECT_TRUE(all.contains(at("::1")) && all.contains(at("192.0.2.1")));
  for (const char* bad :
       {"192.0.2", "192.0.2.0/24", "192.0.2.9-1", "192.0.2.1-256", "192.0.2.{}", "host", "192.0.2.1,"}) {
    EXPECT_FALSE(broker::AddressSet().add(bad)) << bad;
  }
}

class AccessSignIn : public ::testing::Test {
 protected:
  AccessSignIn() { EXPECT_THAT(access_.replace(accounts_in(kShop)), IsEmpty()); }

  Result<Caller> sign_in(std::uint32_t connection, const char* host, const char* key, std::string_view secret) {
    return access_.sign_in(ConnectionId(connection), at(host), key, [&](auto known) { return known == secret; });
  }

  broker::Access access_;
};

TEST_F(AccessSignIn, NeedsTheSecretExceptFromATrustedAddress) {
  EXPECT_THAT(sign_in(1, "192.0.2.1", "shop", "12345678"), Succeeds());
  EXPECT_THAT(sign_in(1, "192.0.2.1", "shop", "wrong"), Fails(Fault::kForbidden, "is wrong"));
  EXPECT_THAT(sign_in(1, "192.0.2.1", "12345678", "shop").error().message, Not(HasSubstr("12345678")));
  EXPECT_THAT(sign_in(1, "192.0.2.1", "", ""), Fails(Fault::kForbidden, "has none"));
  EXPECT_THAT(must(sign_in(2, "198.51.100.9", "", "")).may_act_as(Rank::kAdmin), Succeeds());
  EXPECT_THAT(sign_in(3, "203.0.113.7", "root", ""), Succeeds());
  EXPECT_THAT(sign_in(3, "203.0.113.7", "shop", ""), Fails(Fault::kForbidden, "is wrong"));
}

TEST_F(AccessSignIn, OnlyALossRevokesAConnection) {
  const auto revoked_by = [&](std::string_view from, std::string_view to) {
    static_cast<void>(access_.replace(accounts_in(kShop)));
    must(sign_in(1, "192.0.2.1", "shop", "12345678"));
    must(sign_in(1, "192.0.2.1", "viewer", "viewer-secret"));
    must(sign_in(2, "198.51.100.9", "", ""));
    must(sign_in(3, "203.0.113.7", "root", ""));
    return access_.replace(accounts_in(with(kShop, from, to)));
  };
  EXPECT_THAT(revoked_by("payroll=DENY", "payroll=PUB"), IsEmpty());
  EXPECT_TRUE(access_.may_publish(ConnectionId(1), "payroll"));
  EXPECT_THAT(revoked_by("payroll=DENY", "other=DENY"), ElementsAre(ConnectionId(1)));
  EXPECT_THAT(revoked_by("- audit=PUB", ""), ElementsAre(ConnectionId(1)));
  EXPECT_THAT(revoked_by("defaultTopicPerm: SUB", ""), ElementsAre(ConnectionId(1)));
  EXPECT_THAT(revoked_by("shipping=SUB", "shipping=DENY"), ElementsAre(ConnectionId(1)));
  EXPECT_THAT(revoked_by("12345678", "87654321"), ElementsAre(ConnectionId(1)));
  EXPECT_THAT(revoked_by("readOnly: true", ""), ElementsAre(ConnectionId(1)));
  EXPECT_THAT(revoked_by("- 198.51.100.*", ""), ElementsAre(ConnectionId(2)));
  EXPECT_THAT(revoked_by("203.0.113.7", ""), ElementsAre(ConnectionId(3)));
}

TEST(AccessFile, ReadsAFileSavedOnWindows) {
  const auto accounts = accounts_in(
      "\xEF\xBB\xBF# 账户\r\naccounts:\r\n  - AccessKey: shop \r\n    secretKey: 00123456\r\n"
      "    topicPerms: [orders = pub | sub]\r\n");
  EXPECT_EQ(accounts->by_key.at("shop")->secret_key, "00123456");
  EXPECT_EQ(accounts->by_key.at("shop")->topics.of("orders"), broker::Rights::kBoth);
}

TEST(AccessFile, ReadsEveryDocument) {
  const auto accounts = accounts_in(
      "---\n---\naccounts: [{accessKey: shop, secretKey: 12345678}]\n"
      "---\naccounts: [{accessKey: bank, secretKey: 12345678}]\n...\n");
  EXPECT_EQ(accounts->by_key.size(), 2U);
}

TEST(AccessFile, AFaultIsNamedByItsLineAndNeverQuoted) {
  const std::string head = "accounts:\n- accessKey: shop\n";
  const std::string whole = head + "  secretKey: hunter22\n";
  const std::vector<std::pair<std::string, const char*>> cases{
      {head + "  secretKey: *hunter22", "line 3: not valid YAML"},
      {head + "  secretKey: \"\\hunter22\"", "line 3: not valid YAML"},
      {head + "  hunter22: x", "line 3: expected `key: value`"},
      {head + "  secretKey: hunter", "line 2: the account needs a secretKey"},
      {head + "    hunter22", "line 2: the account needs an accessKey"},
      {whole + "  secretKey: hunter23", "line 4: secretKey is given twice"},
      {whole + "  topicPerm: [a=DENY]", "line 4: expected `key: value`"},
      {whole + "  topicPerms: a=DENY", "line 4: expected a list"},
      {whole + "  topicPerms: [hunter22]", "line 4: expected name=DENY"},
      {whole + "  topicPerms: [a*=DENY]", "line 4: a name has only"},
      {whole + "  groupPerms: [a=SUB, a=DENY]", "line 4: this name is listed twice"},
      {whole + "  defaultTopicPerm: hunter22", "line 4: expected DENY"},
      {whole + "  admin: hunter22", "line 4: expected true or false"},
      {whole + "  admin: true\n  readOnly: true", "line 2: the account cannot be both"},
      {whole + "  whiteRemoteAddress: hunter22", "line 4: expected addresses"},
      {whole + "- {accessKey: shop, secretKey: hunter23}", "line 4: an earlier account"},
      {",", "line 1: not valid YAML"},
      {"{accounts: [{accessKey: shop, secretKey: hunter22}]}\n,", "line 2: not valid YAML"},
      {"hunter22", "line 1: expected `key: value`"},
      {"accounts:\n", "has no accounts"},
      {"", "has no accounts"}};
  for (const auto& [text, cause] : cases) {
    const auto parsed = app::parse_accounts(text, "acl.yml");
    ASSERT_FALSE(parsed) << text;
    EXPECT_THAT(parsed.error().message, AllOf(HasSubstr(std::string("acl.yml ") + cause), Not(HasSubstr("hunter"))));
  }
}

class AccessReload : public ::testing::Test {
 protected:
  AccessReload() {
    log().clear();
    say::redirect([](say::Level /*level*/, std::string_view line) { log().emplace_back(line); });
    temp_.write("acl.yml", kShop);
    must(live_.load());
  }
  ~AccessReload() override { say::redirect(nullptr); }

  static std::vector<std::string>& log() {
    static std::vector<std::string> lines;
    return lines;
  }

  TempFolder temp_;
  app::LiveAccounts live_{temp_.path_of("acl.yml")};
};

TEST_F(AccessReload, WarnsOfTrustedAddressesAndGivesHttpRoles) {
  EXPECT_THAT(log(), ElementsAre(HasSubstr("globalWhiteRemoteAddresses"), HasSubstr("account 'root'")));
  EXPECT_EQ(live_.role_of("root", "root-secret"), http::Role::kOperator);
  EXPECT_EQ(live_.role_of("viewer", "viewer-secret"), http::Role::kReader);
  EXPECT_EQ(live_.role_of("shop", "12345678"), http::Role::kNone);
  EXPECT_EQ(live_.role_of("root", "root-secre"), http::Role::kUnknown);
  EXPECT_EQ(live_.role_of("", ""), http::Role::kUnknown);
}

TEST_F(AccessReload, TakesUpAChangeOnceTheFileHasSettled) {
  temp_.write("acl.yml", with(kShop, "root-secret", "root-se"));
  live_.poll();
  temp_.write("acl.yml", with(kShop, "root-secret", "root-second"));
  live_.poll();
  EXPECT_EQ(live_.version(), 1U);
  live_.poll();
  live_.poll();
  EXPECT_EQ(live_.version(), 2U);
  EXPECT_EQ(live_.role_of("root", "root-second"), http::Role::kOperator);
}

TEST_F(AccessReload, ABrokenOrMissingFileChangesNothingAndIsLoggedOnce) {
  log().clear();
  temp_.write("acl.yml", "accounts: [");
  for (int i = 0; i < 4; ++i) live_.poll();
  std::filesystem::remove(temp_.path_of("acl.yml"));
  for (int i = 0; i < 4; ++i) live_.poll();
  EXPECT_THAT(log(), ElementsAre(HasSubstr("not valid YAML"), HasSubstr("No such file")));
  EXPECT_EQ(live_.role_of("root", "root-secret"), http::Role::kOperator);
}

TEST(AccessSignature, CoversEveryValueAndTheBody) {
  const auto accepted = [](std::vector<wire::Field> fields, std::string_view body, std::string_view secret) {
    fields.push_back({"Signature", "zGlJo67zJmQ9T6cuddnthoIB+DA="});
    fields.push_back({"queueId", "0"});
    fields.push_back({"AccessKey", "ak1"});
    return wire::is_signed_with({.fields = wire::Fields(fields), .body = body}, secret);
  };
  EXPECT_TRUE(accepted({{"topic", "T1"}}, "hi", "secret12"));
  EXPECT_FALSE(accepted({{"topic", "T2"}}, "hi", "secret12"));
  EXPECT_FALSE(accepted({{"topic", "T1"}}, "ho", "secret12"));
  EXPECT_FALSE(accepted({{"topic", "T1"}}, "hi", "secret13"));
  EXPECT_FALSE(accepted({{"topic", "T1"}, {"unknown", "x"}}, "hi", "secret12"));
  EXPECT_TRUE(accepted({{"topic", "T1"}, {"SecurityToken", "x"}}, "hi", "secret12"));
  EXPECT_TRUE(accepted({{"topic", "T1"}, {"_UNIQUE_KEY_QUERY", "true"}}, "hi", "secret12"));
  EXPECT_FALSE(wire::is_signed_with({}, "secret12"));
}

}  // namespace
}  // namespace escrow::testing
