#include "app/settings.h"

#include <gmock/gmock.h>

#include <sstream>

#include "app/describe_config.h"
#include "app/properties_file.h"
#include "app/security.h"
#include "app/settings_table.h"
#include "support/results.h"
#include "support/temp_folder.h"

namespace escrow::testing {
namespace {

using namespace std::chrono_literals;
using app::Property;
using app::Settings;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Result<Settings> from_flags(const std::vector<std::string>& overrides) { return app::load_settings({}, overrides, {}); }

Result<Settings> from_file(std::string_view text, const std::vector<std::string>& overrides = {},
                           const std::optional<std::string>& data_dir = {}) {
  const TempFolder temp;
  temp.write("broker.conf", text);
  return app::load_settings(temp.path_of("broker.conf"), overrides, data_dir);
}

TEST(PropertiesFile, FollowsJavasFormat) {
  const std::string_view text =
      "a=1\r\n"
      "  b : 2 \r"
      "c\t3\n"
      "# a comment does not go on \\\n"
      "! nor this\n"
      "\n"
      "d = 1s \\\r\n"
      "    2s\n"
      "e\\=f==x\\\\\n"
      "g=\\u8ba2\\uD83D\\uDE00\\t# kept\n"
      "h\\";
  EXPECT_THAT(
      must(app::parse_properties(text, "f")),
      ElementsAre(Property{"a", "1", 1}, Property{"b", "2", 2}, Property{"c", "3", 3}, Property{"d", "1s 2s", 7},
                  Property{"e=f", "=x\\", 9}, Property{"g", "订😀\t# kept", 10}, Property{"h", "", 11}));
}

TEST(PropertiesFile, RefusesWhatItCannotRead) {
  for (const char* text : {"\na=C:\\users", "\na=\\uD83D", "\na=\\u12", "\na=\\u0000"}) {
    EXPECT_THAT(app::parse_properties(text, "f"), Fails(Fault::kInvalid, "f line 2: \\u"));
  }
  EXPECT_THAT(from_file(std::string_view("\xFF\xFEx\0=\0", 6)), Fails(Fault::kInvalid, "save it as UTF-8"));
  EXPECT_THAT(from_file(std::string(kMiB + 1, '#')), Fails(Fault::kInvalid, "too large"));
  const TempFolder temp;
  EXPECT_THAT(app::read_properties_file(temp.path_of("gone")), Fails(Fault::kInvalid, "gone: No such file"));
  EXPECT_THAT(app::read_properties_file(temp.path()), Fails(Fault::kInvalid, "Is a directory"));
}

TEST(Settings, EveryDefaultReadsBackAsItself) {
  std::vector<std::string> overrides;
  for (const app::Setting& setting : app::settings_table()) {
    overrides.push_back(fmt::format("{}={}", setting.key, setting.value.show(Settings())));
  }
  EXPECT_EQ(must(from_flags(overrides)), Settings());
  EXPECT_EQ(must(from_flags({})), Settings());
}

TEST(Settings, EachKeySetsItsMember) {
  const Settings expected{.data_dir = "/srv/消息",
                          .bind_address = *Endpoint::parse("::", 0),
                          .allow_anonymous = true,
                          .advertised_host = "mq.internal",
                          .namesrv_port = 1,
                          .listen_port = 65535,
                          .grpc_port = 0,
                          .http_port = 0,
                          .broker_name = "b",
                          .cluster_name = "c",
                          .sync_flush = false,
                          .auto_create_topics = false,
                          .auto_create_groups = false,
                          .default_queue_count = 1024,
                          .max_message_size = 15 * kMiB,
                          .transaction_timeout = 1ms,
                          .transaction_check_interval = 2ms,
                          .transaction_check_max = 3,
                          .parked_check_interval = 0ms,
                          .reject_transactions = true,
                          .delay_levels = {5ms, 1s, 2min, 3h, 24h},
                          .timer_max_delay = 4s,
                          .retention = 30min,
                          .hard_retention = 3600ms,
                          .segment_size = kMiB,
                          .disk_quota = 16 * kMiB,
                          .acl_enabled = true,
                          .acl_file = "accounts.yml",
                          .tls_mode = net::TlsMode::kEnforcing,
                          .tls_certificate_file = "mq.pem",
                          .tls_key_file = "mq.key"};
  EXPECT_EQ(must(from_file(R"(
      storePathRootDir=/srv/消息
      bindAddress=::
      allowAnonymous=true
      brokerIP1=mq.internal
      namesrvPort=1
      listenPort=65535
      grpcPort=0
      httpPort=0
      brokerName=b
      brokerClusterName=c
      flushDiskType=ASYNC_FLUSH
      autoCreateTopicEnable=false
      autoCreateSubscriptionGroup=false
      defaultTopicQueueNums=1024
      maxMessageSize=15 MiB
      transactionTimeOut=1
      transactionCheckInterval=2
      transactionCheckMax=3
      parkedCheckInterval=0
      rejectTransactionMessage=true
      messageDelayLevel=5ms 1s  2m 3h 1d
      timerMaxDelaySec=4
      fileReservedTime=0.5
      hardRetentionTime=0.001
      mappedFileSizeCommitLog=1048576
      aclEnable=true
      aclFile=accounts.yml
      tlsMode=Enforcing
      tlsCertFile=mq.pem
      tls.server.keyPath=mq.key
      diskQuota=16MiB)")),
            expected);
}

TEST(Settings, ReadsARocketMqFileSavedOnWindows) {
  const Settings settings = must(from_file(
      "\xEF\xBB\xBF"
      "BROKERNAME = broker-b \r\n# 所属集群名字\r\n# \xCB\xF9\xCA\xF4\r\nbrokerId=0\r\ndeleteWhen = 04\r\n"
      "brokerRole: async_master\r\ntransactionMsgTimeout=9000\r\nmapedFileSizeCommitLog=1\r\nbrokerId=0\r\n"));
  EXPECT_EQ(settings.broker_name, "broker-b");
  EXPECT_EQ(settings.transaction_timeout, 9s);
  EXPECT_EQ(app::ignored_keys_notice(settings),
            "ignoring settings that mean nothing to Escrow: brokerId, deleteWhen, mapedFileSizeCommitLog (did you mean "
            "mappedFileSizeCommitLog?)");
  EXPECT_EQ(app::ignored_keys_notice(Settings()), "");
}

TEST(Settings, TheLastValueWinsAndHidesEarlierFaults) {
  const Settings settings = must(from_file("listenPort=bad\nbrokerName=a\nbrokerName=b\nstorePathRootDir=file",
                                           {"listenport = 7000", "storePathRootDir=set"}, "flag"));
  EXPECT_EQ(settings.listen_port, 7000);
  EXPECT_EQ(settings.broker_name, "b");
  EXPECT_EQ(settings.data_dir, "flag");
}

TEST(Settings, ABadValueIsNamedWithItsLineAndWhatIsAllowed) {
  EXPECT_THAT(from_file("\nlistenPort=10911 # broker"),
              Fails(Fault::kInvalid,
                    "broker.conf line 2: listenPort is '10911 # broker', but must be a whole number from 3 to 65535"));
  for (const std::string_view bad : {"listenPort=65536",           "namesrvPort=0",
                                     "defaultTopicQueueNums=1025", "maxMessageSize=15728641",
                                     "maxMessageSize=4MB",         "mappedFileSizeCommitLog=1048575",
                                     "diskQuota=99999999999TiB",   "flushDiskType=SYNC",
                                     "allowAnonymous=yes",         "transactionTimeOut=6s",
                                     "transactionCheckInterval=0", "transactionCheckMax=-1",
                                     "fileReservedTime=1,5",       "fileReservedTime=-1",
                                     "hardRetentionTime=1e30",     "messageDelayLevel=1s 5",
                                     "messageDelayLevel=",         "bindAddress=localhost",
                                     "brokerIP1=0.0.0.0",          "brokerIP1=192.0.2",
                                     "brokerIP1=mq:10911",         "brokerName=a b",
                                     "storePathRootDir=",          "storePathRootDir=\"data\""}) {
    const std::size_t equals = bad.find('=');
    EXPECT_THAT(
        from_flags({std::string(bad)}),
        Fails(Fault::kInvalid, fmt::format("--set: {} is '{}'", bad.substr(0, equals), bad.substr(equals + 1))));
  }
}

TEST(Settings, AnUnknownKeyOnTheCommandLineIsAnError) {
  EXPECT_THAT(from_flags({"listenProt=1"}), Fails(Fault::kInvalid, "listenProt (did you mean listenPort?)"));
  EXPECT_EQ(from_flags({"colour=red"}).error().message, "--set: there is no setting colour");
  EXPECT_THAT(from_flags({"listenPort"}), Fails(Fault::kInvalid, "key=value"));
}

TEST(Settings, AKeyHiddenByAFullWidthCharacterIsNotIgnored) {
  for (const char* text : {"aclEnable＝true", "\u3000aclEnable=true", "aclEnable\u00A0= true"}) {
    EXPECT_THAT(from_file(text), Fails(Fault::kInvalid, "not ASCII"));
  }
  EXPECT_THAT(from_file("haSecret＝sesame").error().message,
              ::testing::AllOf(HasSubstr("beside haSecret"), ::testing::Not(HasSubstr("sesame"))));
}

TEST(Settings, APathInTheFileDoesNotSwallowACommentOrAWideSpace) {
  EXPECT_THAT(from_file("storePathRootDir=/data  # the big disk"), Fails(Fault::kInvalid, "a line of its own"));
  EXPECT_THAT(from_file("etcdCaFile=ca.pem\t#ours"), Fails(Fault::kInvalid, "a line of its own"));
  for (const char* text : {"storePathRootDir=\u00A0/data", "storePathRootDir=/data\u3000"}) {
    EXPECT_THAT(from_file(text), Fails(Fault::kInvalid, "space at one end"));
  }
  EXPECT_EQ(must(from_file("storePathRootDir=/my data/c#")).data_dir, "/my data/c#");
  EXPECT_EQ(must(from_file("storePathRootDir=/disk #2", {}, "/disk #2")).data_dir, "/disk #2");
}

TEST(Settings, AFeatureWhoseAbsenceWouldWeakenSafetyStopsTheStart) {
  for (const char* line :
       {"tls.server.need.client.auth=require", "authenticationEnabled=TRUE", "authorizationEnabled=true",
        "brokerRole=SYNC_MASTER", "brokerRole=SLAVE", "enableDLegerCommitLog=true", "enableControllerMode=true"}) {
    EXPECT_THAT(from_file(line), Fails(Fault::kInvalid, "because Escrow"));
  }
}

TEST(Settings, ValuesMustAgreeWithEachOther) {
  EXPECT_THAT(from_flags({"bindAddress=0.0.0.0"}), Fails(Fault::kInvalid, "allowAnonymous=true"));
  EXPECT_THAT(from_flags({"bindAddress=::1"}), Succeeds());
  EXPECT_THAT(from_flags({"bindAddress=0.0.0.0", "aclEnable=true"}), Succeeds());
  EXPECT_THAT(from_flags({"aclFile=accounts.yml"}), Fails(Fault::kInvalid, "set aclEnable=true"));
  EXPECT_THAT(from_flags({"tlsKeyFile=mq.key"}), Fails(Fault::kInvalid, "set together"));
  EXPECT_THAT(from_flags({"httpPort=10909"}), Fails(Fault::kInvalid, "the VIP port and httpPort would both be 10909"));
  EXPECT_THAT(from_flags({"grpcPort=9880"}), Fails(Fault::kInvalid, "grpcPort and httpPort would both be 9880"));
  EXPECT_THAT(from_flags({"namesrvPort=10911"}), Fails(Fault::kInvalid, "namesrvPort and listenPort would both be"));
  EXPECT_THAT(from_flags({"namesrvPort=10909"}), Fails(Fault::kInvalid, "namesrvPort and the VIP port would both be"));
  EXPECT_THAT(from_flags({"httpPort=10912", "shards=64", "shardPortStep=2"}), Succeeds());
  EXPECT_THAT(from_flags({"diskQuota=1023MiB"}), Fails(Fault::kInvalid, "at least 1073741824"));
}

TEST(Settings, AClusterNeedsANameAnAddressASecretAndRoomForItsPorts) {
  const auto with = [](std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"etcdEndpoints=http://one:2379, two:2379", "nodeName=a"});
    return from_flags(flags);
  };
  EXPECT_THAT(must(with({})).etcd_endpoints, ::testing::ElementsAre("http://one:2379", "two:2379"));
  EXPECT_THAT(from_flags({"etcdEndpoints=one"}), Fails(Fault::kInvalid, "needs a nodeName"));
  EXPECT_THAT(from_flags({"nodeName=a"}), Fails(Fault::kInvalid, "the only copy"));
  EXPECT_THAT(with({"flushDiskType=ASYNC_FLUSH"}), Fails(Fault::kInvalid, "remove flushDiskType"));
  EXPECT_THAT(with({"replicas=1"}), Fails(Fault::kInvalid, "minInSyncReplicas=2 is more"));
  EXPECT_THAT(with({"bindAddress=0.0.0.0", "allowAnonymous=true"}), Fails(Fault::kInvalid, "set brokerIP2"));
  EXPECT_THAT(with({"allowAnonymous=true", "aclEnable=true"}), Fails(Fault::kInvalid, "set haSecret"));
  EXPECT_THAT(with({"haSecret=short"}), Fails(Fault::kInvalid, "16 or more"));
  EXPECT_THAT(with({"bindAddress=::", "aclEnable=true", "brokerIP2=192.0.2.1", "haSecret=0123456789abcdef"}),
              Succeeds());
  EXPECT_THAT(with({"haListenPort=10909"}),
              Fails(Fault::kInvalid, "the VIP port and haListenPort would both be 10909"));
  EXPECT_THAT(with({"shards=2", "shardPortStep=2"}), Fails(Fault::kInvalid, "the VIP port of shard 1 would both be"));
  EXPECT_THAT(with({"shards=9", "shardPortStep=10000"}), Fails(Fault::kInvalid, "of shard 6 would be 70911"));
  // A single node takes these of RocketMQ's keys as they come.
  EXPECT_THAT(from_file("brokerIP2=mq.example\nhaListenPort=0"), Succeeds());
}

TEST(Settings, TheAccountsLieBesideTheFileAndMustExist) {
  EXPECT_EQ(must(from_flags({"aclEnable=true"})).acl_file, "conf/plain_acl.yml");
  const TempFolder temp;
  temp.write("broker.conf", "aclEnable=true");
  const Settings settings = must(app::load_settings(temp.path_of("broker.conf"), {}, {}));
  EXPECT_EQ(settings.acl_file, temp.path_of("plain_acl.yml"));
  EXPECT_EQ(
      app::Security::read(settings).error().message,
      "aclEnable=true needs the accounts in aclFile: cannot read " + settings.acl_file + ": No such file or directory");
}

TEST(Settings, AreDescribedWithTheirDefaultsAndChecked) {
  const TempFolder temp;
  const Settings settings =
      must(from_file("listenPort=7000\ndeleteWhen=04\nhaSecret=sesame", {}, temp.path_of("data")));
  ::testing::internal::CaptureStdout();
  EXPECT_THAT(app::describe_config(settings), Succeeds());
  EXPECT_THAT(app::describe_config({.acl_enabled = true, .acl_file = temp.path_of("gone")}),
              Fails(Fault::kInvalid, "gone"));
  const auto describe_node = [](const std::string& flag) {
    return app::describe_config(must(from_flags({"etcdEndpoints=127.0.0.1", "nodeName=a", flag})));
  };
  EXPECT_THAT(describe_node("replicas=3"), Succeeds());
  EXPECT_THAT(describe_node("etcdEndpoints=127.0.0.1:port"), Fails(Fault::kInvalid, "not like http://HOST:PORT"));
  EXPECT_THAT(describe_node("etcdUser=root"), Fails(Fault::kInvalid, "etcdUser and etcdPassword"));
  EXPECT_THAT(describe_node("etcdKeyFile=etcd.key"), Fails(Fault::kInvalid, "etcdCertFile and etcdKeyFile"));
  EXPECT_THAT(describe_node("etcdCaFile=" + temp.path_of("gone")), Fails(Fault::kInvalid, "No such file"));
  const std::string printed = ::testing::internal::GetCapturedStdout();
  EXPECT_THAT(printed, HasSubstr("listenPort = 7000  [default: 10911]\n    The broker's port."));
  EXPECT_THAT(printed, HasSubstr("mean nothing to Escrow: deleteWhen"));
  EXPECT_THAT(printed, HasSubstr("haSecret = (hidden)"));
  EXPECT_FALSE(std::filesystem::exists(settings.data_dir));
}

std::string settings_markdown() {
  const Settings defaults;
  std::string table = "| Key | Default | Meaning | Allowed |\n|---|---|---|---|\n";
  for (const app::Setting& setting : app::settings_table()) {
    const std::string alias = setting.alias.empty() ? "" : fmt::format(" or `{}`", setting.alias);
    const std::string value = setting.value.show(defaults);
    table += fmt::format("| `{}`{} | {} | {} | {} |\n", setting.key, alias,
                         value.empty() ? "unset" : fmt::format("`{}`", value), setting.meaning, setting.value.allowed);
  }
  return table;
}

TEST(Settings, TheDocsHoldTheTable) {
  std::ostringstream page;
  page << std::ifstream(ESCROW_SOURCE_DIR "/docs/settings.md").rdbuf();
  EXPECT_TRUE(page.str().ends_with(settings_markdown())) << "docs/settings.md must end with:\n" << settings_markdown();
}

}  // namespace
}  // namespace escrow::testing
