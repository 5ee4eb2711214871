#pragma once

#include <absl/strings/escaping.h>
#include <httplib.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "base/descriptor.h"
#include "support/temp_folder.h"

namespace escrow::testing {

// Fails the test unless the condition comes true. `nudge` is repeated meanwhile.
inline void eventually(
    const std::function<bool()>& condition, const std::function<void()>& nudge = [] {}, int line = __builtin_LINE()) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > give_up)
      throw std::runtime_error(fmt::format("line {} waits in vain", line));
    nudge();
    std::this_thread::sleep_for(std::chrono::milliseconds(25));
  }
}

// An address on loopback that is this process's own, so that its ports collide with nobody's.
inline std::string own_host() {
  const int pid = getpid();
  return fmt::format("127.{}.{}.{}", 64 + (pid >> 16), (pid >> 8) & 255, pid & 255);
}

inline int next_port() {
  static int port = 11'000;
  return ++port;
}

inline std::string url_of(int port, std::string_view scheme = "http") {
  return fmt::format("{}://{}:{}", scheme, own_host(), port);
}

// The members of a real etcd. `certificates` is a folder with ca.pem, and the pairs `server` and `client`.
class Etcd {
 public:
  explicit Etcd(std::size_t count = 1, std::vector<std::string> flags = {}, std::string certificates = "")
      : members_(count), flags_(std::move(flags)), certificates_(std::move(certificates)) {
    for (std::size_t i = 0; i < count; ++i) start(i);
    try {
      await();
    } catch (...) {
      for (std::size_t i = 0; i < count; ++i) kill(i);
      std::cerr << std::ifstream(folder_.path_of("log")).rdbuf();
      throw;
    }
  }
  ~Etcd() {
    for (std::size_t i = 0; i < members_.size(); ++i) kill(i);
  }

  [[nodiscard]] int port(std::size_t i = 0) const { return members_[i].port; }
  [[nodiscard]] std::string url(std::size_t i = 0) const {
    return url_of(port(i), certificates_.empty() ? "http" : "https");
  }
  [[nodiscard]] std::string data(std::size_t i = 0) const { return folder_.path_of(std::to_string(i)); }

  void start(std::size_t i = 0) {
    std::string all = "--initial-cluster=";
    for (std::size_t k = 0; k < members_.size(); ++k) {
      all += fmt::format("{}{}={}", k == 0 ? "" : ",", k, url_of(members_[k].peer_port));
    }
    std::vector<std::string> words{
        std::getenv("ETCD_BIN"),
        "--name=" + std::to_string(i),
        "--data-dir=" + data(i),
        "--listen-client-urls=" + url(i),
        "--advertise-client-urls=" + url(i),
        "--listen-peer-urls=" + url_of(members_[i].peer_port),
        "--initial-advertise-peer-urls=" + url_of(members_[i].peer_port),
        "--unsafe-no-fsync",  // Only processes are killed, and a busy disk must not stall it.
        all};
    words.insert(words.end(), flags_.begin(), flags_.end());
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    const Descriptor log(open(folder_.path_of("log").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    members_[i].pid = fork();
    ESCROW_CHECK(members_[i].pid >= 0);
    if (members_[i].pid > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(log.get(), STDERR_FILENO);
    close_range(3, ~0U, 0);
    std::array<char*, 1> no_environment{};
    execve(arguments[0], arguments.data(), no_environment.data());
    _exit(127);
  }

  void kill(std::size_t i = 0) {
    if (members_[i].pid == 0) return;
    ::kill(members_[i].pid, SIGKILL);
    waitpid(std::exchange(members_[i].pid, 0), nullptr, 0);
  }
  void pause(std::size_t i = 0) {
    ::kill(members_[i].pid, SIGSTOP);
    waitpid(members_[i].pid, nullptr, WUNTRACED);
  }
  void resume(std::size_t i = 0) { ::kill(members_[i].pid, SIGCONT); }

  // Until the first member serves. A refusal for want of a token will do.
  void await() const {
    eventually([&] {
      const int status = post("kv/range", R"({"key":"AA=="})").status;
      return status >= 200 && status < 500;
    });
  }

  // To the first member, and without the code under test.
  [[nodiscard]] httplib::Response post(const std::string& call, const std::string& body,
                                       const std::string& token = "") const {
    httplib::Client client(url(), certificates_ + "/client.pem", certificates_ + "/client.key");
    client.set_ca_cert_path(certificates_ + "/ca.pem");
    client.set_read_timeout(30);
    httplib::Request request{.method = "POST", .path = "/v3/" + call, .body = body};
    if (!token.empty()) request.set_header("Authorization", token);
    httplib::Response answer;
    auto error = httplib::Error::Success;
    // The library fails on the trailer that follows an error, by when it has the status and the body.
    return client.send(request, answer, error) || answer.status != 200 ? answer : httplib::Response();
  }

  std::string call(const std::string& call, const std::string& body) const {
    httplib::Response answer;
    eventually([&] { return (answer = post(call, body)).status > 0 && answer.status < 500; });
    if (answer.status != 200) throw std::runtime_error(call + ": " + answer.body);
    return answer.body;
  }

  // The first such field in the answer, or nothing.
  static std::string field(const std::string& answer, const std::string& name) {
    const std::size_t found = answer.find('"' + name + "\":");
    if (found == std::string::npos) return "";
    const std::size_t start = answer.find('"', found + name.size() + 3) + 1;
    return answer.substr(start, answer.find('"', start) - start);
  }

  // A field of a key, such as `version` or `lease`.
  [[nodiscard]] std::string about(const std::string& key, const std::string& name) const {
    return field(call("kv/range", fmt::format(R"({{"key":"{}"}})", absl::Base64Escape(key))), name);
  }
  [[nodiscard]] std::string get(const std::string& key) const {
    std::string value;
    absl::Base64Unescape(about(key, "value"), &value);
    return value;
  }
  [[nodiscard]] std::string revision() const { return about("any", "revision"); }
  void put(const std::string& key, const std::string& value) const {
    call("kv/put", fmt::format(R"({{"key":"{}","value":"{}"}})", absl::Base64Escape(key), absl::Base64Escape(value)));
  }

 private:
  struct Member {
    int port = next_port();
    int peer_port = next_port();
    pid_t pid = 0;
  };

  TempFolder folder_;
  std::vector<Member> members_;
  std::vector<std::string> flags_;
  std::string certificates_;
};

// Passes connections on to a port, like a network that can fail without a word.
class Relay {
 public:
  explicit Relay(int target) : target_(target) {
    const sockaddr_in address = address_of(port_);
    const int on = 1;
    setsockopt(listener_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    ESCROW_CHECK(bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
    ESCROW_CHECK(listen(listener_.get(), 64) == 0);
    thread_ = std::jthread([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) turn();
    });
  }

  [[nodiscard]] std::string url() const { return url_of(port_); }

  // Until `mend`, a connection goes silent for good as soon as it carries anything.
  void cut() { cut_ = true; }
  void mend() { cut_ = false; }
  // Silences the connections that are open now, and no later ones.
  void forget_connections() {
    forgetting_ = true;
    eventually([&] { return !forgetting_; });
  }
  // The next request that writes gets through, but its answer does not.
  void lose_an_answer() { losing_ = true; }
  [[nodiscard]] bool has_lost_it() const { return !losing_; }

 private:
  struct Pair {
    std::array<Descriptor, 2> ends;  // The client's and the server's.
    bool silent = false;
  };

  static sockaddr_in address_of(int port) {
    return {AF_INET, htons(static_cast<std::uint16_t>(port)), {inet_addr(own_host().c_str())}};
  }

  void turn() {
    std::vector<pollfd> polled{{listener_.get(), POLLIN}};
    for (const Pair& pair : pairs_) {
      for (const Descriptor& end : pair.ends) polled.push_back({pair.silent ? -1 : end.get(), POLLIN});
    }
    poll(polled.data(), polled.size(), 20);
    for (std::size_t i = 1; i < polled.size(); ++i) {
      if (polled[i].revents != 0) pass(pairs_[(i - 1) / 2], (i - 1) % 2);
    }
    if (forgetting_) {
      for (Pair& pair : pairs_) pair.silent = true;
      forgetting_ = false;
    }
    if (polled[0].revents == 0) return;
    pairs_.push_back(
        {{Descriptor(accept(listener_.get(), nullptr, nullptr)), Descriptor(socket(AF_INET, SOCK_STREAM, 0))}});
    const sockaddr_in address = address_of(target_);
    std::ignore = connect(pairs_.back().ends[1].get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  }

  void pass(Pair& pair, std::size_t from) {
    if (cut_) pair.silent = true;
    if (pair.silent) return;
    std::string bytes(1 << 16, '\0');
    const ssize_t size = read(pair.ends[from].get(), bytes.data(), bytes.size());
    const int to = pair.ends[1 - from].get();
    if (size <= 0 || write(to, bytes.data(), static_cast<std::size_t>(size)) != size) {
      shutdown(to, SHUT_RDWR);
      pair.silent = true;
    } else if (from == 0 && bytes.find("request_put") != std::string::npos && losing_.exchange(false)) {
      pair.silent = true;
    }
  }

  const int target_;
  const int port_ = next_port();
  const Descriptor listener_{socket(AF_INET, SOCK_STREAM, 0)};
  std::vector<Pair> pairs_;
  std::atomic<bool> cut_ = false, forgetting_ = false, losing_ = false;
  std::jthread thread_;
};

}  // namespace escrow::testing
