// Under `go test`, a loop goes round again without its Unlock. The test waits for that worker.
// needs: golang-go
// build: cp {src} a_test.go && go test -c -o {exe} a_test.go
// run: {exe} -test.timeout=10m
// verdict: abandoned|deadlock
// culprit: *.sweep
// wait: *.sweep mutex ?
package cache

import (
	"fmt"
	"sync"
	"testing"
)

type cache struct {
	mu    sync.Mutex
	swept int
}

func sweep(c *cache, ages []int, running *sync.WaitGroup) {
	defer running.Done()
	for _, age := range ages {
		c.mu.Lock()
		if age == 0 {
			continue
		}
		c.swept++
		c.mu.Unlock()
	}
}

func TestSweep(t *testing.T) {
	var running sync.WaitGroup
	running.Add(1)
	go sweep(&cache{}, []int{3, 0, 5}, &running)
	fmt.Println("ready")
	running.Wait()
}
