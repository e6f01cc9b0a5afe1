// A goroutine locks a sync.Mutex twice while a long timer is pending, as under `go test`, whose
// -timeout keeps the runtime from noticing. Nothing runs, so this is not healthy.
// needs: golang-go
// build: cp {src} main.go && go build -o {exe} main.go
// verdict: deadlock
package main

import (
	"fmt"
	"sync"
	"time"
)

func main() {
	time.AfterFunc(10*time.Minute, func() { panic("too slow") })
	var ledger sync.Mutex
	ledger.Lock()
	fmt.Println("ready")
	ledger.Lock()
}
