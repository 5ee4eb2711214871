#include "cluster/channel.h"

#include "log/format.h"

namespace escrow::cluster {
namespace {

constexpr std::size_t kLargestFrame = 2 * log::kMaxRecordSize;

}  // namespace

std::optional<Frame> Frame::take(std::string_view& input, std::size_t most) {
  if (input.size() < kPrefixSize) return {};
  const std::size_t size = load<std::uint32_t>(input.data());
  if (size > most) return Frame();
  if (input.size() < kPrefixSize + size) return {};
  const Frame frame{static_cast<std::uint8_t>(input[kPrefixSize - 1]), input.substr(kPrefixSize, size)};
  input.remove_prefix(kPrefixSize + size);
  return frame;
}

class Channel::End final : public net::Session {
 public:
  End(Channel& its_channel, net::Link& its_link) : channel(&its_channel), link(its_link) {}
  ~End() override {
    if (channel != nullptr) channel->end_ = nullptr;
  }

  std::size_t receive(std::string_view input) override {
    std::string_view rest = input;
    while (channel != nullptr) {
      channel->silent_ticks = 0;
      const auto frame = Frame::take(rest, kLargestFrame);
      if (!frame) return input.size() - rest.size();
      if (Channel& open = *channel; !open.receiver(*frame)) open.close();
    }
    return input.size();
  }

  Channel* channel;
  net::Link& link;
};

std::unique_ptr<net::Session> Channel::attach(net::Link& link) {
  close();
  auto end = std::make_unique<End>(*this, link);
  end_ = end.get();
  silent_ticks = 0;
  return end;
}

void Channel::close() {
  if (end_ == nullptr) return;
  end_->channel = nullptr;
  std::exchange(end_, nullptr)->link.close();
}

Buffer& Channel::output() { return end_->link.output(); }

}  // namespace escrow::cluster
