package clients

import (
	"fmt"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/producer"
)

// Outside ASCII, this client's hash of a tag differs from Java's.
func TestTagsSelectMessages(t *testing.T) {
	s := newScenario(t)
	p := s.producer()
	for _, tag := range []string{"a", "b", "标签"} {
		s.send(p, s.message(tag).WithTag(tag))
	}
	byTag := consumer.MessageSelector{Type: consumer.TAG, Expression: "a || 标签"}
	s.awaitInAnyOrder(s.consume(&inbox{selector: byTag}), "a", "标签")
}

func TestSQLSelectsByProperties(t *testing.T) {
	s := newScenario(t)
	p := s.producer()
	for _, amount := range []string{"5", "50", "500"} {
		s.send(p, with(s.message(amount), "amount", amount))
	}
	bySQL := consumer.MessageSelector{Type: consumer.SQL92, Expression: "amount > 10"}
	s.awaitInAnyOrder(s.consume(&inbox{selector: bySQL}), "50", "500")
}

func TestOrderlyConsumerKeepsTheOrderOfAKey(t *testing.T) {
	s := newScenario(t)
	p := s.producer(producer.WithQueueSelector(producer.NewHashQueueSelector()))
	var bodies []string
	for n := 0; n < 50; n++ {
		bodies = append(bodies, fmt.Sprint("m", n))
		s.send(p, s.message(bodies[n]).WithShardingKey("order-1"))
	}
	s.awaitInOrder(s.consume(&inbox{}, consumer.WithConsumerOrder(true)), bodies...)
}

func TestFailingListenerLeavesOneDeadLetter(t *testing.T) {
	newScenario(t).failUntilDead(3, consumer.ConsumeRetryLater)
}

// This client counts orderly retries itself, and makes one more than it is told to.
func TestFailingOrderlyListenerLeavesOneDeadLetter(t *testing.T) {
	newScenario(t).failUntilDead(4, consumer.SuspendCurrentQueueAMoment, consumer.WithConsumerOrder(true))
}

func (s scenario) failUntilDead(calls int, answer consumer.ConsumeResult, options ...consumer.Option) {
	s.send(s.producer(), s.message("poison"))
	failing := s.consume(&inbox{answer: answer}, append(options, consumer.WithMaxReconsumeTimes(2))...)
	s.equal(len(s.await(failing, calls)), calls)
	for attempt, delivery := range failing.snapshot() {
		s.equal(delivery.attempt, attempt)
	}

	support := scenario{s.T, "%DLQ%" + s.group, s.group + "-support"}
	support.awaitTopic()
	support.awaitInOrder(support.consume(&inbox{}), "poison")
}
