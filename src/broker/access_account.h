#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "broker/access_addresses.h"

namespace escrow::broker {

// A bit set.
enum class Rights : std::uint8_t { kNone = 0, kPublish = 1, kSubscribe = 2, kBoth = 3 };

// What an account may do with topics, or with consumer groups.
struct RightsTable {
  Rights by_default = Rights::kNone;
  std::map<std::string, Rights, std::less<>> by_name;

  [[nodiscard]] Rights of(std::string_view name) const;
  [[nodiscard]] bool includes(const RightsTable& other) const;
};

// Each includes the ones before it.
enum class Rank : std::uint8_t {
  kClient,  // Only its rights on topics and groups.
  kReader,  // May also look at the whole broker.
  kAdmin,   // May also change it.
};

struct Account {
  std::string access_key;
  std::string secret_key;
  Rank rank = Rank::kClient;
  RightsTable topics;
  RightsTable groups;
  AddressSet trusted;  // From these, naming the access key is enough for everything.

  // Whether it may do all that `other` may.
  [[nodiscard]] bool includes(const Account& other) const;
};

// Never changed once it is in use, so any thread may read it.
struct Accounts {
  std::map<std::string, std::shared_ptr<const Account>, std::less<>> by_key;
  AddressSet trusted;  // From these, anyone may do everything.
};

// On whose behalf a command runs. Without an account everything is allowed, at the cost of one branch.
class Caller {
 public:
  Caller() = default;
  explicit Caller(std::shared_ptr<const Account> account) : account_(std::move(account)) {}

  [[nodiscard]] bool restricted() const { return account_ != nullptr; }

  // A group's retry topic goes with the group, for sending and for reading.
  Status may_publish(std::string_view topic) const { return on_topic(topic, Rights::kPublish); }
  Status may_read(std::string_view topic) const { return on_topic(topic, Rights::kSubscribe); }
  // Either right will do to learn where a topic's queues begin and end.
  Status may_measure(std::string_view topic) const { return on_topic(topic, Rights::kBoth); }
  Status may_join(std::string_view group) const;
  Status may_consume(std::string_view group, std::string_view topic) const;
  Status may_act_as(Rank rank) const;

 private:
  Status on_topic(std::string_view topic, Rights any_of) const;

  std::shared_ptr<const Account> account_;
};

}  // namespace escrow::broker
