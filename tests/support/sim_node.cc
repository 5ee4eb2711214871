#include "support/sim_node.h"

#include <algorithm>
#include <stdexcept>

#include "app/protocols.h"
#include "app/wiring.h"
#include "base/logging.h"
#include "support/sim_executor.h"

namespace escrow::testing {
namespace {

std::vector<std::string>& logged_lines() {
  static std::vector<std::string> lines;
  return lines;
}

}  // namespace

struct SimNode::Process {
  SimExecutor core;
  SimExecutor writer;
  SimExecutor readers;
  SimExecutor background;
  std::unique_ptr<store::Store> store;
  std::unique_ptr<broker::Broker> broker;
  std::unique_ptr<app::Protocols> protocols;
};

struct SimConnection::Link final : net::Link {
  explicit Link(const bool& is_reading) : reading(is_reading) {}

  Buffer& output() override { return sent; }
  [[nodiscard]] bool congested() const override { return !reading; }
  void set_paused(bool value) override { paused = value; }
  void close() override { closing = true; }
  [[nodiscard]] const Endpoint& local() const override { return address; }
  [[nodiscard]] const Endpoint& remote() const override { return address; }

  const bool& reading;
  Endpoint address{.bytes = {127, 0, 0, 1}, .port = 40000};
  Buffer unread;
  Buffer sent;
  bool paused = false;
  bool closing = false;
  std::unique_ptr<net::Session> session;
};

SimConnection::SimConnection(SimNode& node, Port port)
    : node_(node), port_(port), link_(std::make_unique<Link>(reading)) {
  link_->session = port == Port::kGrpc ? node.protocols().grpc.open(*link_) : node.protocols().remoting.open(*link_);
}

SimConnection::~SimConnection() = default;

bool SimConnection::go_away() { return link_->session->go_away(); }

std::int32_t SimConnection::post(wire::RequestCode code, const Fields& fields, std::string_view body, bool one_way) {
  style.code = static_cast<std::int32_t>(code);
  style.flag = one_way ? wire::kOneWayFlag : 0;
  ++style.opaque;
  Buffer bytes;
  wire::FrameWriter frame(bytes, style);
  Fields sent = fields;
  if (before_post) before_post(sent, body);
  for (const auto& [name, value] : sent) frame.field(name, value);
  frame.finish(body);
  post_bytes(bytes.view());
  return style.opaque;
}

void SimConnection::post_bytes(std::string_view posted) {
  link_->unread.append(posted);
  exchange();
}

void SimConnection::exchange() {
  if (!is_open()) return;
  if (!link_->paused && !link_->closing && !link_->unread.empty()) {
    link_->unread.consume(link_->session->receive(link_->unread.view()));
  }
  if (port_ == Port::kGrpc) {
    unparsed += link_->sent.view();
    link_->sent.clear();
  }
  static wire::FrameParser parser;
  while (!link_->sent.empty()) {
    const std::size_t size = *wire::frame_size(link_->sent.view());
    const wire::Frame frame = *parser.parse(link_->sent.view().substr(0, size));
    Received received{frame, std::string(frame.remark), {}, std::string(frame.body), node_.now};
    for (const wire::Field& field : frame.fields) received.fields.emplace(field.name, field.value);
    (frame.is_response() ? responses_[frame.opaque] : requests.emplace_back()) = std::move(received);
    link_->sent.consume(size);
  }
  if (link_->closing) close();
}

Received SimConnection::call(wire::RequestCode code, const Fields& fields, std::string_view body) {
  const std::int32_t opaque = post(code, fields, body);
  node_.run();
  if (auto response = take_response(opaque)) return std::move(*response);
  throw std::runtime_error(fmt::format("no response to request {}", static_cast<int>(code)));
}

std::optional<Received> SimConnection::take_response(std::int32_t opaque) {
  auto response = responses_.extract(opaque);
  if (!response) return {};
  return std::move(response.mapped());
}

void SimConnection::close() { link_->session.reset(); }
bool SimConnection::is_open() const { return link_->session != nullptr; }
std::size_t SimConnection::buffered() const { return link_->session->buffered(); }

app::Settings SimNode::settings() { return {.segment_size = kMiB}; }

SimNode::SimNode(app::Settings initial, std::uint64_t disk_capacity) : config(std::move(initial)), disk(disk_capacity) {
  logged_lines().clear();
  say::redirect([](say::Level /*level*/, std::string_view line) { logged_lines().emplace_back(line); });
  if (const Status started = start(); !started) throw std::runtime_error(started.error().message);
}

SimNode::~SimNode() {
  kill();
  say::redirect(nullptr);
}

Status SimNode::start() {
  auto process = std::make_unique<Process>();
  store::Options options = app::store_options(config);
  options.log.block_size = tail_bytes / 4;
  options.log.tail_budget = tail_bytes;
  options.cache_pages = cache_pages;
  options.new_salt = log::Salt(0x5EED'0000'0000'0001U + static_cast<std::uint64_t>(epoch_millis(now)));
  auto store = store::Store::open({disk.folder("log"), disk.folder("index")},
                                  {process->core, process->writer, process->readers, process->background}, options);
  ESCROW_TRY(store);
  process->store = std::move(*store);
  process->broker = std::make_unique<broker::Broker>(*process->store, app::broker_config(config), now);
  process->protocols = std::make_unique<app::Protocols>(*process->broker, config);
  process_ = std::move(process);
  run();
  return {};
}

SimConnection& SimNode::connect(Port port) { return connections_.emplace_back(*this, port); }

bool SimNode::step() {
  Process& process = *process_;
  process.broker->set_time(now);
  std::size_t ran = process.core.run_all();
  for (SimConnection& connection : connections_) connection.exchange();
  process.broker->turn();
  process.protocols->turn();
  if (!writer_stalled) ran += process.writer.run_all();
  if (!readers_stalled) ran += process.readers.run_all();
  if (!background_stalled) ran += process.background.run_all();
  return ran > 0 || !process.core.empty() || process.broker->next_work() <= now;
}

void SimNode::run() {
  // A step that finds nothing to do may still release replies, which the next one delivers.
  for (int idle = 0, steps = 0; idle < 2; ++steps) {
    if (steps == 200'000) throw std::runtime_error("the broker never becomes idle");
    idle = step() ? 0 : idle + 1;
  }
}

void SimNode::advance(Millis span) {
  run();
  for (const Timestamp until = now + span; now < until; run()) now = std::min(until, broker().next_work());
}

void SimNode::jump(Millis span) {
  now += span;
  run();
}

void SimNode::stop() {
  broker().stop_consumers();
  run();
  protocols().grpc.stop();
  broker().stop();
  run();
  if (!process_->store->closed()) throw std::runtime_error("the store did not close");
  kill();
}

void SimNode::kill() {
  if (!process_) return;
  process_->protocols->detach();
  for (SimConnection& connection : connections_) connection.close();
  process_.reset();
}

void SimNode::lose_power(std::uint64_t seed, Unsynced unsynced) {
  kill();
  disk.lose_power(seed, unsynced);
  writer_stalled = readers_stalled = background_stalled = false;
}

void SimNode::lose_power_and_restart() {
  lose_power();
  if (const Status started = start(); !started) throw std::runtime_error(started.error().message);
}

broker::Broker& SimNode::broker() const { return *process_->broker; }
app::Protocols& SimNode::protocols() const { return *process_->protocols; }

std::size_t SimNode::log_lines_with(std::string_view text) const {
  const auto has_text = [&](const std::string& line) { return line.find(text) != std::string::npos; };
  return static_cast<std::size_t>(std::ranges::count_if(logged_lines(), has_text));
}

}  // namespace escrow::testing
