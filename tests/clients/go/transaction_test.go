package clients

import (
	"context"
	"testing"
	"time"

	rocketmq "github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
)

const (
	commit   = primitive.CommitMessageState
	rollback = primitive.RollbackMessageState
	unknown  = primitive.UnknowState
)

// Maps a body to the sender's own answer and its answer to a check.
type verdicts map[string]struct {
	local, checked primitive.LocalTransactionState
}

func (v verdicts) ExecuteLocalTransaction(message *primitive.Message) primitive.LocalTransactionState {
	return v[string(message.Body)].local
}

func (v verdicts) CheckLocalTransaction(message *primitive.MessageExt) primitive.LocalTransactionState {
	return v[string(message.Body)].checked
}

func (s scenario) sendInTransactions(v verdicts, messages ...*primitive.Message) {
	p, err := rocketmq.NewTransactionProducer(v, s.producerOptions()...)
	s.must(err)
	s.start(p)
	for _, message := range messages {
		result, err := p.SendMessageInTransaction(context.Background(), message)
		s.must(err)
		s.equal(result.Status, primitive.SendOK)
	}
}

func with(message *primitive.Message, property, value string) *primitive.Message {
	message.WithProperty(property, value)
	return message
}

func TestOnlyCommittedTransactionsArrive(t *testing.T) {
	s := newScenario(t)
	v := verdicts{
		"committed":            {commit, unknown},
		"rolled back":          {rollback, unknown},
		"committed by check":   {unknown, commit},
		"rolled back by check": {unknown, rollback},
		"undecided":            {unknown, unknown},
	}
	var messages []*primitive.Message
	for body := range v {
		messages = append(messages, s.message(body))
	}
	s.sendInTransactions(v, messages...)
	s.awaitInAnyOrder(s.consume(&inbox{}), "committed", "committed by check")
}

func TestOrderKeyWaitsForALostCommit(t *testing.T) {
	s := newScenario(t)
	step := func(body string) *primitive.Message { return with(s.message(body), "ESCROW_ORDER_KEY", "order-1") }
	s.sendInTransactions(verdicts{"created": {unknown, commit}, "paid": {commit, commit}, "shipped": {commit, commit}},
		step("created"), step("paid"), step("shipped"))
	s.awaitInOrder(s.consume(&inbox{}, consumer.WithConsumerOrder(true)), "created", "paid", "shipped")
}

// Unlike Java, this client leaves a delay level on a half message.
func TestTransactionsAreDelayedAfterTheirCommit(t *testing.T) {
	s := newScenario(t)
	sentAt := time.Now()
	s.sendInTransactions(verdicts{"by property": {commit, commit}, "by level": {commit, commit}},
		with(s.message("by property"), "ESCROW_DELAY_MS", "5000"), s.message("by level").WithDelayTimeLevel(lastLevel))
	in := s.consume(&inbox{})
	s.awaitInAnyOrder(in, "by property", "by level")
	s.notBefore(in, "by property", sentAt.Add(5*time.Second))
	s.notBefore(in, "by level", sentAt.Add(lastLevelDelay))
}
