// A test ranges over a channel that its producer never closed. The test's timeout is pending, and so
// is a ticker that nobody reads. Signals are caught, but nobody waits for one. None can wake it.
// needs: golang-go
// build: cp {src} a_test.go && go test -c -o {exe} a_test.go
// run: {exe} -test.timeout=10m
// verdict: abandoned
// says: TestDrain
// says: chan int
package results

import (
	"fmt"
	"os"
	"os/signal"
	"testing"
	"time"
)

var unread = time.NewTicker(time.Hour)

func produce(results chan<- int) { results <- 1 }

func TestDrain(t *testing.T) {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	time.AfterFunc(time.Hour, func() {}).Stop()
	results := make(chan int)
	go produce(results)
	for range results {
		fmt.Println("ready")
	}
}
