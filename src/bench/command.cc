#include "bench/command.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <memory>

#include "base/descriptor.h"
#include "bench/first_send.h"
#include "bench/load.h"
#include "bench/report.h"
#include "wire/frame.h"

namespace escrow::bench {
namespace {

constexpr int kBrokerAtFault = 1;
constexpr int kCannotRun = 2;

// Leaves a frame room for its header, and a batch for the properties of its entries.
constexpr std::size_t kMaxSendSize = wire::kMaxFrameSize / 2;

CLI::Option* add_seconds(CLI::App& app, const std::string& name, Seconds& value, const std::string& help) {
  return app.add_option_function<double>(
                name, [&value](double seconds) { value = Seconds(seconds); }, help)
      ->type_name("SECONDS")
      ->default_str(fmt::format("{}", value.count()))
      ->check(CLI::Range(0.0, 1e6).description(""));
}

template <class T>
CLI::Option* add_number(CLI::App& app, const std::string& name, T& value, double least, double most,
                        const std::string& help) {
  return app.add_option(name, value, help)
      ->type_name("N")
      ->check(CLI::Range(static_cast<T>(least), static_cast<T>(most)).description(""));
}

void declare_target(CLI::App& app, Options& options) {
  app.option_defaults()->group("Target");
  app.add_option("--namesrv", options.namesrv, "Name server of any broker that speaks Remoting")
      ->type_name("HOST:PORT");
  app.add_flag("--tls", options.tls, "Connect with TLS 1.3, and trust any certificate");
  app.add_option("--topic", options.topic, "Topic to create and use; it also names the groups")
      ->check([](const std::string& name) {
        const bool legal =
            std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; });
        return legal && !name.empty() ? "" : "use letters, digits, - and _";
      });
  add_number(app, "--topics", options.topics, 1, 1e5, "Topics to spread the load over");
  add_number(app, "--queues", options.queues, 1, 1024, "Queues in each topic");
}

void declare_messages(CLI::App& app, Options& options) {
  app.option_defaults()->group("Messages");
  add_number(app, "--body", options.body_size, kMinBodySize, kMaxSendSize, "Bytes in each body, all incompressible");
  auto* plain = app.add_flag("--plain", options.plain, "Send plain messages, not transactions");
  auto* batch = add_number(app, "--batch", options.batch, 1, 1e4, "Messages in each send")->needs(plain);
  add_number(app, "--rollback", options.rollback_share, 0, 1, "Share of transactions to roll back, from 0 to 1")
      ->excludes(plain);
  add_number(app, "--pending", options.pending, 0, 1e10,
             "Transactions to leave undecided first; their checks are answered UNKNOWN")
      ->excludes(plain);
  add_seconds(app, "--timer", options.timer_delay, "Deliver each message this long after its send")
      ->needs(plain)
      ->excludes(batch);
  add_seconds(app, "--timer-spread", options.timer_spread, "Spread timers evenly over this much more")
      ->needs("--timer");
}

void declare_pace(CLI::App& app, Options& options) {
  app.option_defaults()->group("Pace");
  add_number(app, "--connections", options.connections, 1, 2e4, "Producer connections");
  add_number(app, "--in-flight", options.in_flight, 1, 1e6,
             "Most unacknowledged sends; at least one for each connection is used");
  add_number(app, "--backlog", options.backlog, 0, 1e10, "Most messages sent but not delivered; 0 picks a limit");
  add_number(app, "--rate", options.rate, 0, 1e9,
             "Messages a second, timed from when each was due; 0 is as fast as possible");
  auto* warm_up = add_seconds(app, "--warm-up", options.warm_up, "Time to run before measuring");
  auto* duration = add_seconds(app, "--duration", options.duration, "Time to measure");
  add_number(app, "--count", options.count, 0, 1e12, "Measure this many messages, from first send to last delivery")
      ->excludes(warm_up, duration);
  add_seconds(app, "--patience", options.patience, "Give up after this long without progress");
}

void declare_modes(CLI::App& app, Options& options) {
  app.option_defaults()->group("Modes");
  auto* orderly = app.add_flag("--orderly", options.orderly,
                               "Lock the queues and verify order, with one key for each send in flight")
                      ->excludes("--timer");
  auto* sql92 = app.add_flag("--sql92", options.sql92, "Subscribe with an SQL92 filter that matches half the messages");
  auto* retries =
      add_number(app, "--retries", options.retries, 0, 16, "Send each message back this many times, at delay level 1")
          ->excludes(orderly);
  auto* produce = app.add_flag("--produce-only", options.produce_only, "Fill the topic and count acknowledgements")
                      ->excludes(orderly, sql92, retries, "--backlog");
  auto* lookups = add_number(app, "--lookups", options.lookups, 0, 1e7, "Afterwards, time this many look-ups by key")
                      ->excludes(orderly, "--rollback", "--pending", "--timer");
  app.add_flag("--consume-only", options.consume_only,
               "Read and verify what one --produce-only run with the same --body left")
      ->excludes(produce, retries, lookups, sql92, "--pending");
  app.add_flag("--first-send", options.first_send, "Only time how long a starting broker takes to accept a send");
  app.add_option("--grpc", options.grpc, "Send, receive and acknowledge over gRPC at this address")
      ->type_name("HOST:PORT")
      ->group("Target")
      ->excludes(orderly, sql92, retries, "--consume-only", "--topics", "--batch", "--timer");
  app.add_flag("--json", options.json, "Print one JSON object");
}

std::optional<Keys> keys_from_environment() {
  const char* access = secure_getenv("ESCROW_ACCESS_KEY");
  const char* secret = secure_getenv("ESCROW_SECRET_KEY");
  if (access == nullptr || secret == nullptr) return {};
  return Keys{access, secret};
}

Result<int> execute(const Options& options) {
  if (options.first_send) {
    const Time start = read_clock();
    const Result<Time> accepted = await_first_send(options);
    ESCROW_TRY(accepted);
    fmt::print("{}", describe_first_send(options, start, *accepted));
    return 0;
  }
  if (options.body_size * options.batch > kMaxSendSize) {
    return fail(Fault::kInvalid, "--body times --batch is over the limit of {} bytes", kMaxSendSize);
  }
  raise_descriptor_limit();
  const auto tally = std::make_unique<Tally>();
  ESCROW_TRY(run_load(options, *tally));
  fmt::print("{}", describe(options, *tally));
  return is_clean(*tally) ? 0 : kBrokerAtFault;
}

}  // namespace

int run(int argc, char** argv) {
  Options options;
  CLI::App app("Loads a broker, and counts a message only once a consumer has received and verified it.",
               "escrow bench");
  app.footer("With ESCROW_ACCESS_KEY and ESCROW_SECRET_KEY set, it signs its requests as that admin account.");
  app.option_defaults()->always_capture_default();
  declare_target(app, options);
  declare_messages(app, options);
  declare_pace(app, options);
  declare_modes(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kCannotRun;
  }
  if (app.count("--connections") == 0) options.connections = std::min(options.connections, options.in_flight);
  options.in_flight = std::max(options.in_flight, options.connections);
  options.keys = keys_from_environment();

  const Result<int> status = execute(options);
  if (status) return *status;
  fmt::print(stderr, "escrow bench: {}\n", status.error().message);
  return kCannotRun;
}

}  // namespace escrow::bench
