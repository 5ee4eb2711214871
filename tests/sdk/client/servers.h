#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/descriptor.h"
#include "wire/frame.h"

// What the client is tested against. All of it listens on loopback.
namespace escrow::client::test {

// A child process, which dies with this object or with the test program.
class Process {
 public:
  Process(const std::vector<std::string>& command, const std::filesystem::path& output);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  void signal(int number) const;
  // Returns once the process has stopped running.
  void freeze() const;

 private:
  pid_t id_;
};

// A temporary folder.
struct Scratch {
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::filesystem::path path;
};

// An address of 127.0.0.0/8 that nobody else uses, so that ports stay free while their server is down.
std::string own_host();
std::string read_file(const std::filesystem::path& path);
std::string environment(const char* name);

// $ESCROW_BIN, with quick checks and retries.
class Broker {
 public:
  // `accounts` is the text of an accounts file, if there is to be one.
  explicit Broker(std::vector<std::string> settings = {}, const std::string& accounts = {});

  void start();
  void kill() { process_.reset(); }
  [[nodiscard]] const Process& process() const { return *process_; }

  [[nodiscard]] std::string name_server() const { return host_ + ":19876"; }
  [[nodiscard]] std::string address() const { return host_ + ":19911"; }
  [[nodiscard]] std::string certificate() const { return scratch_.path / "data/tls/certificate.pem"; }

 private:
  Scratch scratch_;
  std::string host_ = own_host();
  std::vector<std::string> settings_;
  std::unique_ptr<Process> process_;
};

// A name server that joins several brokers into one route, in RocketMQ's dialect of JSON.
class JointNameServer {
 public:
  // For each topic, the address of each broker name. Each has two queues.
  using Routes = std::map<std::string, std::map<std::string, std::string>>;

  // Each answer takes `delay`.
  explicit JointNameServer(Routes routes, std::chrono::milliseconds delay = {});
  ~JointNameServer();
  JointNameServer(const JointNameServer&) = delete;
  JointNameServer& operator=(const JointNameServer&) = delete;

  void set(Routes routes);
  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  void serve();
  void answer(int socket, const wire::Frame& request);

  std::string address_ = own_host() + ":19876";
  Descriptor listener_;
  std::chrono::milliseconds delay_;
  std::mutex mutex_;
  Routes routes_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

struct RawReply {
  int code = -1;
  std::string body;
};

// One request that the client has no call for, on a connection of its own.
RawReply raw_call(const std::string& address, wire::RequestCode code, const std::map<std::string, std::string>& fields,
                  std::string_view body = {});

// Waits for `condition`, and throws after three minutes.
void eventually(std::string_view what, const std::function<bool()>& condition);

}  // namespace escrow::client::test
