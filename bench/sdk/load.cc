// The load of java/ClientLoad.java through the C++ client: sends 1 KiB transactions, and counts those that a consumer
// in the same process receives intact. Prints one JSON object.
//
// Arguments: "tls" or "cleartext", name server, topic, warm-up seconds, seconds a run, runs. It signs with
// ESCROW_ACCESS_KEY and ESCROW_SECRET_KEY if they are set.
#include <escrow/escrow.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <mutex>
#include <random>
#include <thread>

namespace {

using namespace escrow::client;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr std::size_t kBodySize = 1024;
constexpr std::uint64_t kMaxBacklog = 4096;
constexpr Seconds kPatience{15};

struct Stamp {
  std::uint64_t run;
  std::uint64_t sequence;
};

// What was sent, acknowledged and delivered. Any thread may call it.
class Ledger {
 public:
  Ledger() {
    std::mt19937_64 random(run_);
    std::ranges::generate(noise_, [&] { return static_cast<char>(random()); });
  }

  [[nodiscard]] std::string body_of(std::uint64_t sequence) const {
    const Stamp stamp{run_, sequence};
    std::string body;
    body.reserve(kBodySize);
    body.append(reinterpret_cast<const char*>(&stamp), sizeof stamp).append(noise_of(sequence));
    return body;
  }

  // The next sequence number. A full backlog has to fall by a quarter first, so that the sender is seldom woken.
  std::uint64_t next() {
    std::unique_lock lock(mutex_);
    if (backlog_ >= kMaxBacklog) room_.wait_for(lock, kPatience, [this] { return backlog_ <= kResume; });
    ++backlog_;
    acknowledged_.push_back(false);
    delivered_.push_back(false);
    return delivered_.size() - 1;
  }

  void conclude(std::uint64_t sequence, const Outcome& outcome) {
    const std::lock_guard lock(mutex_);
    acknowledged_[sequence] = outcome.committed();
    if (!outcome.committed()) release();
  }

  void receive(std::string_view body) {
    Stamp stamp{};
    std::memcpy(&stamp, body.data(), std::min(body.size(), sizeof stamp));
    if (stamp.run != run_) return;
    const bool is_intact = body.size() == kBodySize && body.ends_with(noise_of(stamp.sequence));
    const std::lock_guard lock(mutex_);
    if (!is_intact || stamp.sequence >= delivered_.size()) {
      ++corrupt;
    } else if (delivered_[stamp.sequence]) {
      ++duplicated;
    } else {
      delivered_[stamp.sequence] = true;
      ++deliveries;
      release();
    }
  }

  std::uint64_t undelivered() {
    const std::lock_guard lock(mutex_);
    std::uint64_t count = 0;
    for (std::size_t i = 0; i < delivered_.size(); ++i) count += acknowledged_[i] && !delivered_[i] ? 1 : 0;
    return count;
  }

  std::atomic<std::uint64_t> deliveries = 0;
  std::atomic<std::uint64_t> duplicated = 0;
  std::atomic<std::uint64_t> corrupt = 0;

 private:
  static constexpr std::uint64_t kResume = kMaxBacklog * 3 / 4;

  [[nodiscard]] std::string_view noise_of(std::uint64_t sequence) const {
    return std::string_view(noise_).substr(sequence & 0xFFFF, kBodySize - sizeof(Stamp));
  }
  void release() {
    if (--backlog_ == kResume) room_.notify_one();
  }

  const std::uint64_t run_ = std::random_device()();
  std::string noise_ = std::string(65536 + kBodySize, '\0');
  std::mutex mutex_;
  std::condition_variable room_;
  std::uint64_t backlog_ = 0;
  std::vector<bool> acknowledged_;
  std::vector<bool> delivered_;
};

Decision commit(const Transaction& /*transaction*/) { return Verdict::kCommit; }

// Not `ru_maxrss`, which starts at the peak of the process that launched this one.
std::string peak_resident_kib() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  status >> word;
  return word;
}

// Deliveries a second.
double measure(TransactionProducer& producer, Ledger& ledger, const std::string& topic, Seconds span) {
  const std::uint64_t before = ledger.deliveries;
  const Clock::time_point start = Clock::now();
  while (Clock::now() - start < span) {
    const std::uint64_t sequence = ledger.next();
    producer.send_async({.topic = topic,
                         .body = ledger.body_of(sequence),
                         .tag = "paid",
                         .keys = {"order-" + std::to_string(sequence)}},
                        commit, [&ledger, sequence](const Outcome& outcome) { ledger.conclude(sequence, outcome); });
  }
  return static_cast<double>(ledger.deliveries - before) / Seconds(Clock::now() - start).count();
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 7) {
    std::cerr << "Usage: escrow_sdk_load tls|cleartext NAME_SERVER TOPIC WARM_UP_SECONDS SECONDS RUNS\n";
    return 2;
  }
  Options options{.name_servers = arguments[2]};
  if (std::string_view(arguments[1]) == "tls") options.tls = Tls{.verify = false};
  const char* access_key = secure_getenv("ESCROW_ACCESS_KEY");
  const char* secret_key = secure_getenv("ESCROW_SECRET_KEY");
  if (access_key != nullptr && secret_key != nullptr) options.credentials = Credentials{access_key, secret_key};
  const std::string topic = arguments[3];
  Ledger ledger;
  Consumer consumer(options, {.group = topic + "-sdk-consumers", .subscriptions = {{.topic = topic}}, .threads = 1},
                    [&](const Received& message) {
                      ledger.receive(message.body);
                      return Disposition::kDone;
                    });
  // Like the Java load's, this local transaction does nothing, so it needs no thread.
  TransactionProducer producer(options, {.group = topic + "-sdk-producers", .execute_threads = 0}, commit);

  measure(producer, ledger, topic, Seconds(std::stod(arguments[4])));
  std::string rates;
  for (int run = std::stoi(arguments[6]); run > 0; --run) {
    rates += std::to_string(measure(producer, ledger, topic, Seconds(std::stod(arguments[5])))) + (run > 1 ? "," : "");
  }
  producer.stop();
  for (const auto deadline = Clock::now() + kPatience; ledger.undelivered() > 0 && Clock::now() < deadline;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto micros = [](timeval time) { return (time.tv_sec * 1'000'000) + time.tv_usec; };
  const std::uint64_t lost = ledger.undelivered();
  std::cout << R"({"rates":[)" << rates << R"(],"delivered":)" << ledger.deliveries << R"(,"cpu_micros":)"
            << micros(usage.ru_utime) + micros(usage.ru_stime) << R"(,"peak_resident_kib":)" << peak_resident_kib()
            << R"(,"lost":)" << lost << R"(,"duplicated":)" << ledger.duplicated << R"(,"corrupt":)" << ledger.corrupt
            << "}\n";
  return ledger.deliveries > 0 && lost + ledger.corrupt == 0 ? 0 : 1;
}
