// A reader takes an RWMutex a second time after a writer has queued, and so waits behind the writer,
// which waits for the first read lock. The binary is stripped, and a ticker runs.
// needs: golang-go
// build: go build -ldflags='-s -w' -o {exe} {src}
// verdict: deadlock
// wait: main.render rwlock main.reload
// wait: main.reload rwlock main.render
// cycle: main.reload main.render
// frame: main.render (*settings).get
// frame: main.render (*settings).banner
// at: main.render // second read
// at: main.reload s.mu.Lock()
// taken: main.render // first read
package main

import (
	"fmt"
	"sync"
	"time"
)

type settings struct {
	values map[string]string
	mu     sync.RWMutex
}

func (s *settings) get(key string) string {
	s.mu.RLock() // second read
	defer s.mu.RUnlock()
	return s.values[key]
}

func (s *settings) banner() string {
	s.mu.RLock() // first read
	defer s.mu.RUnlock()
	go reload(s)
	awaitWriter(&s.mu)
	fmt.Println("ready")
	return s.values["greeting"] + s.get("name")
}

// awaitWriter makes the bad timing certain: TryRLock fails once a writer has queued.
func awaitWriter(mu *sync.RWMutex) {
	for mu.TryRLock() {
		mu.RUnlock()
		time.Sleep(time.Millisecond)
	}
}

func reload(s *settings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values = map[string]string{"name": "new"}
}

func render(s *settings) { fmt.Println(s.banner()) }

func heartbeat() {
	for range time.Tick(time.Minute) {
		fmt.Println("alive")
	}
}

func main() {
	go render(&settings{})
	heartbeat()
}
