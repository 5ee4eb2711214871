package clients

import (
	"context"
	"sort"
	"sync"
	"time"

	rocketmq "github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/admin"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
)

type delivery struct {
	body    string
	attempt int
	at      time.Time
}

// An inbox holds every call of a push consumer's listener, in order. By default it takes everything, successfully.
type inbox struct {
	selector consumer.MessageSelector
	answer   consumer.ConsumeResult

	mutex      sync.Mutex
	deliveries []delivery
}

func (in *inbox) take(_ context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	for _, message := range messages {
		in.deliveries = append(in.deliveries, delivery{string(message.Body), int(message.ReconsumeTimes), time.Now()})
	}
	return in.answer, nil
}

func (in *inbox) snapshot() []delivery {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	return append([]delivery(nil), in.deliveries...)
}

// This client does not start on a topic that does not exist yet.
func (s scenario) consume(in *inbox, options ...consumer.Option) *inbox {
	c, err := rocketmq.NewPushConsumer(append(options, consumer.WithNameServer(nameServer),
		consumer.WithGroupName(s.group), consumer.WithInstance(newInstanceName()))...)
	s.must(err)
	s.must(c.Subscribe(s.topic, in.selector, in.take))
	s.start(c)
	return in
}

func (s scenario) awaitTopic() {
	s.Helper()
	tool, err := admin.NewAdmin(admin.WithResolver(primitive.NewPassthroughResolver(nameServer)))
	s.must(err)
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		if _, err = tool.FetchPublishMessageQueues(context.Background(), s.topic); err == nil || time.Now().After(deadline) {
			break
		}
	}
	s.must(err)
}

// Waits for that many deliveries, then for longer than a check or retry takes, and returns all that came.
func (s scenario) await(in *inbox, count int) (bodies []string) {
	for deadline := time.Now().Add(patience); len(in.snapshot()) < count && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	time.Sleep(3 * time.Second)
	for _, delivery := range in.snapshot() {
		bodies = append(bodies, delivery.body)
	}
	return bodies
}

func (s scenario) awaitInOrder(in *inbox, want ...string) {
	s.Helper()
	s.equal(s.await(in, len(want)), want)
}

func (s scenario) awaitInAnyOrder(in *inbox, want ...string) {
	s.Helper()
	got := s.await(in, len(want))
	sort.Strings(got)
	sort.Strings(want)
	s.equal(got, want)
}

// The broker's clock counts whole milliseconds.
func (s scenario) notBefore(in *inbox, body string, due time.Time) {
	s.Helper()
	for _, delivery := range in.snapshot() {
		if delivery.body == body && delivery.at.UnixMilli() < due.UnixMilli() {
			s.Fatalf("%q came %v early", body, due.Sub(delivery.at))
		}
	}
}
