// Healthy. A mutex serves as a semaphore: main locks it twice in a row, and a goroutine that it
// started earlier will unlock it, by a way that no reading of the code can follow.
// needs: golang-go
// build: go build -o {exe} {src}
// verdict: healthy|asleep
// wait: main.main mutex -
package main

import (
	"fmt"
	"sync"
	"time"
)

var gates = map[string]sync.Locker{}

func openLater() {
	time.Sleep(time.Hour)
	gates["front"].Unlock()
}

func main() {
	gate := new(sync.Mutex)
	gates["front"] = gate
	go openLater()
	gate.Lock()
	fmt.Println("ready")
	gate.Lock()
}
