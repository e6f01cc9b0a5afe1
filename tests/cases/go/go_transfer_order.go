// Two transfers lock the same two accounts in opposite orders and release them by defer.
// The binary is stripped, and a ticker keeps the runtime's own deadlock check silent.
// needs: golang-go
// build: go build -ldflags='-s -w' -o {exe} {src}
// verdict: deadlock
// wait: main.payRent mutex main.refund
// wait: main.refund mutex main.payRent
// cycle: main.payRent main.refund
// frame: main.payRent main.transfer
// at: main.payRent to.mu.Lock()
// at: main.refund transfer(landlord, tenant
// taken: main.payRent from.mu.Lock()
// never: SIGALRM
// idle: main.heartbeat
package main

import (
	"fmt"
	"sync"
	"time"
)

type account struct {
	balance int
	mu      sync.Mutex
}

var bothStarted sync.WaitGroup

func transfer(from, to *account, amount int) {
	from.mu.Lock()
	defer from.mu.Unlock()
	bothStarted.Done()
	bothStarted.Wait()
	to.mu.Lock()
	defer to.mu.Unlock()
	from.balance -= amount
	to.balance += amount
}

func payRent(tenant, landlord *account) { transfer(tenant, landlord, 900) }

func refund(tenant, landlord *account) { transfer(landlord, tenant, 50) }

func heartbeat() {
	for range time.Tick(time.Minute) {
		fmt.Println("alive")
	}
}

func main() {
	tenant, landlord := &account{balance: 1000}, &account{balance: 5000}
	bothStarted.Add(2)
	go heartbeat()
	go payRent(tenant, landlord)
	go refund(tenant, landlord)
	bothStarted.Wait()
	fmt.Println("ready")
	select {}
}
