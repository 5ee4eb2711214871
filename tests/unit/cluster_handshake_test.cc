#include <gmock/gmock.h>

#include "cluster/handshake.h"
#include "support/fake_tcp.h"

namespace escrow::testing {
namespace {

class HandshakeTest : public ::testing::Test {
 protected:
  struct Listener final : net::Session {
    explicit Listener(std::string& into) : heard(into) {}
    std::size_t receive(std::string_view input) override {
      heard += input;
      return input.size();
    }
    std::string& heard;
  };

  void answer(FakeTcp& end) {
    end.session = cluster::answer_handshake(end, answering, [&](net::TcpLink& link, const cluster::Errand& errand) {
      errands.push_back(errand.from);
      link.output().append("answer");
      return std::unique_ptr<net::Session>(std::make_unique<Listener>(answerer_heard));
    });
  }

  void shake() {
    answer(answerer);
    dialler.session = cluster::begin_handshake(dialler, dialling, {.from = "b"}, [&](net::TcpLink& link) {
      link.output().append("question");
      return std::make_unique<Listener>(dialler_heard);
    });
    for (int byte = 0; byte < 1000; ++byte) {
      wiretap += dialler.out.view().substr(0, 1);
      dialler.carry_to(answerer, 1);
      answerer.carry_to(dialler, 1);
    }
  }

  void expect_refusal() {
    EXPECT_TRUE(errands.empty());
    EXPECT_TRUE(dialler.closed && answerer.closed);
    EXPECT_THAT(wiretap, ::testing::Not(::testing::HasSubstr("question")));
    EXPECT_THAT(complaints, ::testing::ElementsAre(::testing::HasSubstr("differ in haSecret"),
                                                   ::testing::HasSubstr("differ in haSecret")));
  }

  std::vector<std::string> complaints;
  cluster::Handshake dialling{"the key", [this](const std::string& text) { complaints.push_back(text); }};
  cluster::Handshake answering = dialling;
  std::vector<std::string> errands;
  std::string dialler_heard;
  std::string answerer_heard;
  std::string wiretap;
  FakeTcp dialler;
  FakeTcp answerer;
};

TEST_F(HandshakeTest, OpensTheWayBetweenNodesWithOneKey) {
  shake();
  EXPECT_THAT(errands, ::testing::ElementsAre("b"));
  EXPECT_EQ(answerer_heard, "question");
  EXPECT_EQ(dialler_heard, "answer");
  EXPECT_TRUE(complaints.empty());
}

TEST_F(HandshakeTest, TellsBothSidesOfAnotherKey) {
  dialling.key = "another";
  shake();
  expect_refusal();
}

TEST_F(HandshakeTest, FailsAcrossTwoTlsSessions) {
  dialler.tls_session = "with the one in between";
  answerer.tls_session = "from the one in between";
  shake();
  expect_refusal();
}

TEST_F(HandshakeTest, ARecordedProofIsOfNoUseLater) {
  shake();
  FakeTcp later;
  answer(later);
  later.in.append(wiretap);
  later.deliver();
  EXPECT_TRUE(later.closed);
  EXPECT_EQ(errands.size(), 1U);
}

TEST_F(HandshakeTest, AClientOnThePeerPortIsToldSo) {
  answer(answerer);
  answerer.in.append("GET / HTTP/1.1\r\n\r\n");
  answerer.deliver();
  EXPECT_TRUE(answerer.closed);
  EXPECT_THAT(complaints, ::testing::ElementsAre(::testing::HasSubstr("not for clients")));
}

}  // namespace
}  // namespace escrow::testing
