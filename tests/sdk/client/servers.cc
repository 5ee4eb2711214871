#include "servers.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <list>
#include <random>
#include <sstream>

namespace escrow::client::test {
namespace {

Descriptor open_socket(const std::string& address, int (*attach)(int, const sockaddr*, socklen_t)) {
  const std::size_t colon = address.find(':');
  sockaddr_in target{.sin_family = AF_INET, .sin_port = htons(std::stoi(address.substr(colon + 1)))};
  inet_pton(AF_INET, address.substr(0, colon).c_str(), &target.sin_addr);
  Descriptor made(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (attach(made.get(), reinterpret_cast<const sockaddr*>(&target), sizeof target) != 0) {
    throw std::system_error(errno, std::generic_category(), address);
  }
  return made;
}

// Reads one frame into `bytes`, or returns false at the end of the connection.
bool read_frame(int socket, Buffer& bytes) {
  const auto fill = [&](std::size_t size) {
    while (bytes.size() < size) {
      const ssize_t count = recv(socket, bytes.prepare(size - bytes.size()), size - bytes.size(), 0);
      if (count <= 0) return false;
      bytes.commit(count);
    }
    return true;
  };
  bytes.clear();
  return fill(wire::kFramePrefixSize) && fill(*wire::frame_size(bytes.view()));
}

}  // namespace

Process::Process(const std::vector<std::string>& command, const std::filesystem::path& output) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& argument : command) arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);
  const Descriptor file(open(output.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  id_ = fork();
  if (id_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (id_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(file.get(), STDOUT_FILENO);
  dup2(file.get(), STDERR_FILENO);
  execvp(arguments[0], arguments.data());
  _exit(127);
}

Process::~Process() {
  signal(SIGKILL);
  waitpid(id_, nullptr, 0);
}

void Process::signal(int number) const { ::kill(id_, number); }

void Process::freeze() const {
  signal(SIGSTOP);
  waitpid(id_, nullptr, WUNTRACED);
}

Scratch::Scratch() {
  std::string pattern = std::filesystem::temp_directory_path() / "escrow-client-XXXXXX";
  path = mkdtemp(pattern.data());
}

Scratch::~Scratch() { std::filesystem::remove_all(path); }

std::string own_host() {
  std::random_device random;
  return fmt::format("127.{}.{}.{}", 1 + (random() % 254), random() % 256, 1 + (random() % 254));
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) throw std::runtime_error(fmt::format("{} is not set; run tests/drills/sdk", name));
  return value;
}

Broker::Broker(std::vector<std::string> settings, const std::string& accounts) : settings_(std::move(settings)) {
  settings_.insert(settings_.begin(),
                   {"bindAddress=" + host_, "namesrvPort=19876", "listenPort=19911", "httpPort=0", "grpcPort=0",
                    "transactionTimeOut=200", "transactionCheckInterval=200", "transactionCheckMax=1000",
                    "messageDelayLevel=50ms", "mappedFileSizeCommitLog=16MiB"});
  if (!accounts.empty()) {
    const std::string file = scratch_.path / "plain_acl.yml";
    std::ofstream(file) << accounts;
    settings_.insert(settings_.end(), {"aclEnable=true", "aclFile=" + file});
  }
  start();
}

void Broker::start() {
  std::vector<std::string> command{environment("ESCROW_BIN"), "serve", "--data-dir", scratch_.path / "data"};
  for (const std::string& setting : settings_) command.push_back("--set=" + setting);
  const auto output = scratch_.path / "output";
  process_ = std::make_unique<Process>(command, output);
  try {
    eventually("the broker to start", [&] { return read_file(output).find("Ready") != std::string::npos; });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", error.what(), read_file(output)));
  }
}

JointNameServer::JointNameServer(Routes routes, std::chrono::milliseconds delay)
    : listener_(open_socket(address_, bind)), delay_(delay), routes_(std::move(routes)) {
  listen(listener_.get(), 16);
  thread_ = std::thread([this] { serve(); });
}

JointNameServer::~JointNameServer() {
  stopping_ = true;
  thread_.join();
}

void JointNameServer::set(Routes routes) {
  const std::lock_guard lock(mutex_);
  routes_ = std::move(routes);
}

void JointNameServer::serve() {
  std::list<Descriptor> clients;
  wire::FrameParser parser;
  Buffer bytes;
  const auto is_ready = [](const Descriptor& socket, int wait) {
    pollfd watch{.fd = socket.get(), .events = POLLIN};
    return poll(&watch, 1, wait) == 1;
  };
  while (!stopping_) {
    if (is_ready(listener_, 5)) clients.emplace_back(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    clients.remove_if([&](const Descriptor& client) {
      while (is_ready(client, 0)) {
        if (!read_frame(client.get(), bytes)) return true;
        answer(client.get(), *parser.parse(bytes.view()));
      }
      return false;
    });
  }
}

void JointNameServer::answer(int socket, const wire::Frame& request) {
  const auto due = std::chrono::steady_clock::now() + delay_;
  while (std::chrono::steady_clock::now() < due && !stopping_)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  const std::lock_guard lock(mutex_);
  const auto route = routes_.find(std::string(request.fields.text("topic")));
  Buffer out;
  if (route == routes_.end()) {
    wire::FrameWriter(out, wire::response_header(wire::ResultCode::kTopicNotExist, request.opaque)).finish();
  } else {
    std::string brokers;
    std::string queues;
    for (const auto& [name, address] : route->second) {
      const char* comma = brokers.empty() ? "" : ",";
      brokers += fmt::format(R"({}{{"brokerAddrs":{{0:"{}"}},"brokerName":"{}"}})", comma, address, name);
      queues += fmt::format(R"({}{{"brokerName":"{}","perm":6,"readQueueNums":2,"writeQueueNums":2}})", comma, name);
    }
    wire::FrameWriter(out, wire::response_header(wire::ResultCode::kSuccess, request.opaque))
        .finish(fmt::format(R"({{"brokerDatas":[{}],"queueDatas":[{}]}})", brokers, queues));
  }
  send(socket, out.data(), out.size(), MSG_NOSIGNAL);
}

RawReply raw_call(const std::string& address, wire::RequestCode code, const std::map<std::string, std::string>& fields,
                  std::string_view body) {
  const Descriptor socket = open_socket(address, connect);
  Buffer bytes;
  wire::FrameWriter frame(bytes, wire::request_header(code, 1));
  for (const auto& [name, value] : fields) frame.field(name, value);
  frame.finish(body);
  send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (!read_frame(socket.get(), bytes)) return {};
  wire::FrameParser parser;
  const wire::Frame reply = *parser.parse(bytes.view());
  return {reply.code, std::string(reply.body)};
}

void eventually(std::string_view what, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(3);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline)
      throw std::runtime_error(fmt::format("waited in vain for {}", what));
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace escrow::client::test
