#pragma once

#include "net/link.h"

namespace escrow::cluster {

// A link that stands in front of another, for a layer that changes a few of its answers.
class ForwardingLink : public net::TcpLink {
 public:
  explicit ForwardingLink(net::TcpLink& link) : link_(link) {}

  Buffer& output() override { return link_.output(); }
  [[nodiscard]] bool congested() const override { return link_.congested(); }
  void set_paused(bool paused) override { link_.set_paused(paused); }
  void close() override { link_.close(); }
  [[nodiscard]] const Endpoint& local() const override { return link_.local(); }
  [[nodiscard]] const Endpoint& remote() const override { return link_.remote(); }
  void trust() override { link_.trust(); }
  void reset() override { link_.reset(); }
  [[nodiscard]] std::size_t unsent() const override { return link_.unsent(); }
  [[nodiscard]] bool hung_up() override { return link_.hung_up(); }
  [[nodiscard]] std::string binding() const override { return link_.binding(); }

 protected:
  [[nodiscard]] net::TcpLink& behind() const { return link_; }

 private:
  net::TcpLink& link_;
};

}  // namespace escrow::cluster
