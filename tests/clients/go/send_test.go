package clients

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"
)

func TestSendsOfEveryKindArrive(t *testing.T) {
	s := newScenario(t)
	p := s.producer()
	compressed := strings.Repeat("compress me ", 1000)
	s.send(p, s.message("sync"))
	s.send(p, s.message(compressed))
	s.send(p, s.message("batch 1"), s.message("batch 2"))
	s.must(p.SendOneWay(context.Background(), s.message("one-way")))
	acknowledged := make(chan error, 1)
	s.must(p.SendAsync(context.Background(),
		func(_ context.Context, _ *primitive.SendResult, err error) { acknowledged <- err }, s.message("async")))
	s.must(<-acknowledged)

	s.awaitInAnyOrder(s.consume(&inbox{}), "sync", compressed, "batch 1", "batch 2", "one-way", "async")
}

func TestDelayLevelIsNeverEarly(t *testing.T) {
	s := newScenario(t)
	sentAt := time.Now()
	s.send(s.producer(), s.message("delayed").WithDelayTimeLevel(lastLevel))
	in := s.consume(&inbox{})
	s.awaitInOrder(in, "delayed")
	s.notBefore(in, "delayed", sentAt.Add(lastLevelDelay))
}
