// A publisher sends to a subscriber with the broker's mutex held, while the subscriber has stopped
// receiving and wants the mutex to unsubscribe. A channel has no owner and a ticker runs, so only
// a lead is expected. The binary is stripped.
// needs: golang-go
// build: go build -ldflags='-s -w' -o {exe} {src}
// wait: main.subscriber mutex main.publisher
// wait: main.publisher channel ?
// culprit: main.publisher
// frame: main.publisher main.deliver
// frame: main.publisher (*broker).publish
// at: main.publisher inbox <- event
// at: main.subscriber // to unsubscribe
// taken: main.publisher // to publish
// idle: main.heartbeat
package main

import (
	"fmt"
	"sync"
	"time"
)

type broker struct {
	mu      sync.Mutex
	inboxes []chan string
}

// deliver is small enough to be inlined.
func deliver(inbox chan string, event string) { inbox <- event }

func (b *broker) publish(events ...string) {
	b.mu.Lock() // to publish
	defer b.mu.Unlock()
	for _, event := range events {
		for _, inbox := range b.inboxes {
			deliver(inbox, event)
		}
	}
}

func (b *broker) unsubscribe() {
	b.mu.Lock() // to unsubscribe
	defer b.mu.Unlock()
	b.inboxes = nil
}

func publisher(b *broker) { b.publish("stop", "goodbye") }

func subscriber(b *broker, inbox chan string) {
	for <-inbox != "stop" {
	}
	fmt.Println("ready")
	b.unsubscribe()
}

func heartbeat() {
	for range time.Tick(time.Minute) {
		fmt.Println("alive")
	}
}

func main() {
	inbox := make(chan string)
	b := &broker{inboxes: []chan string{inbox}}
	go heartbeat()
	go subscriber(b, inbox)
	go publisher(b)
	select {}
}
