#include "cluster/handshake.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include "cluster/channel.h"
#include "cluster/forwarding_link.h"

namespace escrow::cluster {
namespace {

constexpr std::size_t kLargestGreeting = 4 * kKiB;

// This and Refusal keep their form in every version.
struct Greeting {
  static constexpr std::uint8_t kKind = 101;
  std::uint32_t version = 0;
  std::string nonce;

  static void fields(auto& self, auto& io) { io(self.version, self.nonce); }
};

struct Refusal {
  static constexpr std::uint8_t kKind = 102;
  std::string reason;

  static void fields(auto& self, auto& io) { io(self.reason); }
};

struct Proof {
  static constexpr std::uint8_t kKind = 103;
  std::string signature;
  Errand errand;

  static void fields(auto& self, auto& io) { io(self.signature, self.errand); }
};

std::string new_nonce() {
  std::string nonce(16, '\0');
  ESCROW_CHECK(RAND_bytes(reinterpret_cast<unsigned char*>(nonce.data()), static_cast<int>(nonce.size())) == 1);
  return nonce;
}

// Takes frames until a subclass opens the way to the inner session, or ends the connection.
class Shaking : public net::Session, public ForwardingLink {
 public:
  Shaking(net::TcpLink& link, const Handshake& handshake) : ForwardingLink(link), handshake_(handshake) {}

  std::size_t receive(std::string_view input) final {
    std::string_view rest = input;
    while (!proved_ && !ended_) {
      const auto frame = Frame::take(rest, kLargestGreeting);
      if (!frame) return input.size() - rest.size();
      if (const Status taken = take(*frame); !taken) {
        handshake_.complain(taken.error().message);
        ended_ = true;
        close();
      }
    }
    if (ended_) return input.size();
    return input.size() - rest.size() + (rest.empty() ? 0 : inner_->receive(rest));
  }

  [[nodiscard]] std::size_t buffered() const final { return inner_ ? inner_->buffered() : 0; }
  void begin_visit() final {
    if (inner_) inner_->begin_visit();
  }
  void end_visit(bool long_absence) final {
    if (inner_) inner_->end_visit(long_absence);
  }
  [[nodiscard]] Input expected() const final { return inner_ ? inner_->expected() : Input::kOther; }
  Buffer& output() final { return proved_ ? behind().output() : early_output_; }

 protected:
  virtual Status take(const Frame& frame) = 0;

  template <class Message>
  void send(const Message& message) {
    Frame::write(behind().output(), message);
  }

  [[nodiscard]] std::string sign(std::string_view side, const Errand& errand) const {
    Buffer text;
    store::Encoder{text}(side, nonces_, binding(), errand);
    std::string signature(32, '\0');
    ESCROW_CHECK(HMAC(EVP_sha256(), handshake_.key.data(), static_cast<int>(handshake_.key.size()),
                      reinterpret_cast<const unsigned char*>(text.data()), text.size(),
                      reinterpret_cast<unsigned char*>(signature.data()), nullptr) != nullptr);
    return signature;
  }

  [[nodiscard]] bool is_signed(std::string_view side, const Errand& errand, std::string_view signature) const {
    const std::string right = sign(side, errand);
    return signature.size() == right.size() && CRYPTO_memcmp(signature.data(), right.data(), right.size()) == 0;
  }

  void set_inner(std::unique_ptr<net::Session> inner) { inner_ = std::move(inner); }
  void open_way() {
    proved_ = true;
    behind().output().append(std::exchange(early_output_, {}).view());
  }

  std::vector<std::string> nonces_;  // The dialler's first.

 private:
  const Handshake& handshake_;
  Buffer early_output_;
  bool proved_ = false;
  bool ended_ = false;
  std::unique_ptr<net::Session> inner_;
};

class Dialling final : public Shaking {
 public:
  Dialling(net::TcpLink& link, const Handshake& handshake, Errand errand, const net::SessionFactory& inner)
      : Shaking(link, handshake), errand_(std::move(errand)) {
    send(Greeting{kPeerVersion, nonces_.emplace_back(new_nonce())});
    set_inner(inner(*this));
  }

 private:
  Status take(const Frame& frame) override {
    if (const auto refusal = frame.as<Refusal>()) {
      return fail(Fault::kForbidden, "the node at {} refuses this one: {}", remote().text(),
                  refusal->reason.substr(0, 200));
    }
    if (const auto greeting = frame.as<Greeting>(); greeting && nonces_.size() == 1) {
      nonces_.push_back(greeting->nonce);
      send(Proof{sign("dials", errand_), errand_});
      return {};
    }
    const auto proof = frame.as<Proof>();
    if (!proof || nonces_.size() != 2 || !is_signed("answers", errand_, proof->signature)) {
      return fail(Fault::kForbidden, "what answers at {} is no node of this cluster", remote().text());
    }
    trust();
    open_way();
    return {};
  }

  const Errand errand_;
};

class Answering final : public Shaking {
 public:
  Answering(net::TcpLink& link, const Handshake& handshake, Welcomer inner)
      : Shaking(link, handshake), welcome_(std::move(inner)) {}

 private:
  Status take(const Frame& frame) override {
    const Status taken = nonces_.empty() ? greet(frame) : admit(frame);
    if (taken) return {};
    send(Refusal{taken.error().message});
    return fail(Fault::kForbidden, "refused a peer at {}: {}", remote().host(), taken.error().message);
  }

  Status greet(const Frame& frame) {
    const auto greeting = frame.as<Greeting>();
    if (!greeting) return fail(Fault::kInvalid, "haListenPort is for the nodes of a cluster, not for clients");
    if (greeting->version != kPeerVersion) {
      return fail(Fault::kUnsupported, "the nodes speak versions {} and {} of the peer protocol", greeting->version,
                  kPeerVersion);
    }
    nonces_ = {greeting->nonce, new_nonce()};
    send(Greeting{kPeerVersion, nonces_.back()});
    return {};
  }

  Status admit(const Frame& frame) {
    const auto proof = frame.as<Proof>();
    if (!proof || !is_signed("dials", proof->errand, proof->signature)) {
      return fail(Fault::kForbidden, "the nodes differ in haSecret, or belong to different clusters");
    }
    auto inner = welcome_(*this, proof->errand);
    ESCROW_TRY(inner);
    set_inner(std::move(*inner));
    send(Proof{sign("answers", proof->errand)});
    open_way();
    return {};
  }

  const Welcomer welcome_;
};

}  // namespace

std::unique_ptr<net::Session> begin_handshake(net::TcpLink& link, const Handshake& handshake, Errand errand,
                                              const net::SessionFactory& inner) {
  return std::make_unique<Dialling>(link, handshake, std::move(errand), inner);
}

std::unique_ptr<net::Session> answer_handshake(net::TcpLink& link, const Handshake& handshake, Welcomer inner) {
  return std::make_unique<Answering>(link, handshake, std::move(inner));
}

}  // namespace escrow::cluster
