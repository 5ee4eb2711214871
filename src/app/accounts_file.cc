#include "app/accounts_file.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <span>
#include <sstream>
#include <vector>

#include "base/text.h"
#include "broker/names.h"

namespace escrow::app {
namespace {

using broker::Rights;

// As upstream.
constexpr std::size_t kMinSecretSize = 7;

// RocketMQ keeps `dataVersion` in the file for itself.
constexpr auto kFileKeys = std::to_array<std::string_view>({"accounts", "globalWhiteRemoteAddresses", "dataVersion"});
constexpr auto kAccountKeys =
    std::to_array<std::string_view>({"accessKey", "secretKey", "admin", "readOnly", "whiteRemoteAddress",
                                     "defaultTopicPerm", "defaultGroupPerm", "topicPerms", "groupPerms"});

Error wrong(const YAML::Node& node, std::string_view what) {
  return fail(Fault::kInvalid, "line {}: {}", node.Mark().line + 1, what);
}

// A mapping's values by key. A missing key reads as null.
using Mapping = std::map<std::string_view, YAML::Node>;

// Any other key is an error, since ignoring a misspelled `topicPerms` would drop its DENY.
Result<Mapping> read_mapping(const YAML::Node& node, std::span<const std::string_view> keys) {
  const std::string expected = fmt::format("expected `key: value` with one of {}", fmt::join(keys, ", "));
  if (!node.IsMap()) return wrong(node, expected);
  Mapping mapping;
  for (const auto& entry : node) {
    const auto is_given = [&](std::string_view key) { return equal_ignoring_case(key, entry.first.Scalar()); };
    const auto key = std::ranges::find_if(keys, is_given);
    if (key == keys.end()) return wrong(entry.first, expected);
    if (!mapping.emplace(*key, entry.second).second) return wrong(entry.first, fmt::format("{} is given twice", *key));
  }
  return mapping;
}

Result<std::vector<YAML::Node>> read_list(const YAML::Node& node) {
  if (!node.IsNull() && !node.IsSequence()) return wrong(node, "expected a list, with `- ` before each entry");
  return std::vector<YAML::Node>(node.begin(), node.end());
}

Result<bool> read_flag(const YAML::Node& node) {
  bool flag = false;
  if (!node.IsNull() && !YAML::convert<bool>::decode(node, flag)) return wrong(node, "expected true or false");
  return flag;
}

Status read_addresses(const YAML::Node& node, broker::AddressSet& addresses) {
  if (node.IsNull() || (node.IsScalar() && (trim(node.Scalar()).empty() || addresses.add(node.Scalar())))) return {};
  return wrong(node, "expected addresses such as 192.0.2.1, 192.0.2.*, 192.0.2.1-20 or 192.0.2.{1,2}");
}

std::optional<Rights> rights_named(std::string name) {
  std::erase(name, ' ');
  if (equal_ignoring_case(name, "DENY")) return Rights::kNone;
  if (equal_ignoring_case(name, "PUB")) return Rights::kPublish;
  if (equal_ignoring_case(name, "SUB")) return Rights::kSubscribe;
  if (equal_ignoring_case(name, "PUB|SUB") || equal_ignoring_case(name, "SUB|PUB")) return Rights::kBoth;
  return {};
}

Status read_rights(const YAML::Node& by_default, const YAML::Node& by_name, broker::RightsTable& table) {
  if (!by_default.IsNull()) {
    const auto rights = rights_named(by_default.Scalar());
    if (!rights) return wrong(by_default, "expected DENY, PUB, SUB or PUB|SUB");
    table.by_default = *rights;
  }
  const auto entries = read_list(by_name);
  ESCROW_TRY(entries);
  for (const YAML::Node& entry : *entries) {
    const std::string& text = entry.Scalar();
    const std::size_t equals = text.find('=');
    const auto rights = equals == std::string::npos ? std::nullopt : rights_named(text.substr(equals + 1));
    if (!rights) return wrong(entry, "expected name=DENY, name=PUB, name=SUB or name=PUB|SUB");
    const std::string_view name = trim(std::string_view(text).substr(0, equals));
    if (!broker::names::check_group(name)) {
      return wrong(entry, "a name has only A-Z a-z 0-9 _ - % |, and no wildcards");
    }
    if (!table.by_name.emplace(name, *rights).second) return wrong(entry, "this name is listed twice");
  }
  return {};
}

Result<broker::Account> read_account(const YAML::Node& node) {
  auto mapping = read_mapping(node, kAccountKeys);
  ESCROW_TRY(mapping);
  Mapping& given = *mapping;
  broker::Account account{.access_key = given["accessKey"].Scalar(), .secret_key = given["secretKey"].Scalar()};
  // HTTP's basic authentication cannot carry a colon in a name.
  if (account.access_key.empty() || account.access_key.find_first_of(" \t\n:") != std::string::npos) {
    return wrong(node, "the account needs an accessKey, without spaces or colons");
  }
  if (account.secret_key.size() < kMinSecretSize) {
    return wrong(node, fmt::format("the account needs a secretKey of at least {} characters; quote one that has "
                                   "punctuation",
                                   kMinSecretSize));
  }
  ESCROW_TRY(read_addresses(given["whiteRemoteAddress"], account.trusted));
  ESCROW_TRY(read_rights(given["defaultTopicPerm"], given["topicPerms"], account.topics));
  ESCROW_TRY(read_rights(given["defaultGroupPerm"], given["groupPerms"], account.groups));

  const auto admin = read_flag(given["admin"]);
  ESCROW_TRY(admin);
  const auto read_only = read_flag(given["readOnly"]);
  ESCROW_TRY(read_only);
  if (*admin && *read_only) return wrong(node, "the account cannot be both admin and readOnly");
  if (*read_only) account.rank = broker::Rank::kReader;
  if (*admin) account.rank = broker::Rank::kAdmin;
  // As upstream, an admin that lists no topic or group may use them all.
  if (*admin && account.topics.by_name.empty() && account.groups.by_name.empty()) {
    account.topics.by_default = account.groups.by_default = Rights::kBoth;
  }
  return account;
}

// Throws if a document starts where the last one did.
class Headway final : public YAML::EventHandler {
  using Mark = const YAML::Mark&;
  using Text = const std::string&;

  void OnDocumentStart(Mark mark) override {
    if (std::exchange(position_, mark.pos) == mark.pos) throw YAML::ParserException(mark, "no headway");
  }
  void OnDocumentEnd() override {}
  void OnNull(Mark, YAML::anchor_t) override {}
  void OnAlias(Mark, YAML::anchor_t) override {}
  void OnScalar(Mark, Text, YAML::anchor_t, Text) override {}
  void OnSequenceStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

  int position_ = -1;
};

// At a comma outside any brackets, YAML::LoadAll by itself makes empty documents until memory runs out.
std::vector<YAML::Node> load_documents(const std::string& text) {
  std::istringstream input(text);
  Headway headway;
  for (YAML::Parser parser(input); parser.HandleNextDocument(headway);) {
  }
  return YAML::LoadAll(text);
}

Result<broker::Accounts> read_accounts(const std::vector<YAML::Node>& documents) {
  broker::Accounts accounts;
  for (const YAML::Node& document : documents) {
    if (document.IsNull()) continue;
    auto mapping = read_mapping(document, kFileKeys);
    ESCROW_TRY(mapping);
    const auto addresses = read_list((*mapping)["globalWhiteRemoteAddresses"]);
    ESCROW_TRY(addresses);
    for (const YAML::Node& node : *addresses) ESCROW_TRY(read_addresses(node, accounts.trusted));
    const auto nodes = read_list((*mapping)["accounts"]);
    ESCROW_TRY(nodes);
    for (const YAML::Node& node : *nodes) {
      auto account = read_account(node);
      ESCROW_TRY(account);
      auto& place = accounts.by_key[account->access_key];
      if (place) return wrong(node, "an earlier account has the same accessKey");
      place = std::make_shared<const broker::Account>(std::move(*account));
    }
  }
  if (accounts.by_key.empty()) return fail(Fault::kInvalid, "has no accounts, and aclEnable=true needs one");
  return accounts;
}

}  // namespace

Result<broker::Accounts> parse_accounts(const std::string& text, std::string_view origin) {
  try {
    auto accounts = read_accounts(load_documents(text));
    if (!accounts) return fail(Fault::kInvalid, "{} {}", origin, accounts.error().message);
    return accounts;
  } catch (const YAML::Exception& error) {
    return fail(Fault::kInvalid,
                "{} line {}: not valid YAML at column {}; indent with spaces, and quote values that have punctuation",
                origin, error.mark.line + 1, error.mark.column + 1);
  }
}

}  // namespace escrow::app
