// Seven goroutines form a ring. Each holds one lock, will release it in a way of its own, and wants
// the next one's. Two bystanders have a deferred Unlock of the first lock, but have let go of it.
// needs: golang-go
// build: go build -ldflags='-s -w' -o {exe} {src}
// verdict: deadlock
// wait: main.inLoop mutex main.inClosure
// wait: main.inClosure mutex main.byInterface
// wait: main.byInterface mutex main.byHelper
// wait: main.byHelper rwlock main.asWriter
// wait: main.asWriter rwlock main.asReader
// wait: main.asReader once main.inOnce
// wait: main.inOnce mutex main.inLoop
// wait: main.inCond condvar ?
// cycle: main.inLoop main.inClosure main.byInterface main.byHelper main.asWriter main.asReader main.inOnce
// taken: main.inLoop // in a loop
// taken: main.inClosure // second of two
// taken: main.byHelper // by a helper
// taken: main.asWriter // to write
// taken: main.asReader // to read
// idle: main.inCond main.inGap
package main

import (
	"fmt"
	"sync"
	"time"
)

type guarded struct {
	count int
	mu    sync.Mutex
}

type locks struct {
	spare, a, b, c, d *guarded
	written, read     sync.RWMutex
	once              sync.Once
	aside, started    sync.WaitGroup
}

//go:noinline
func (g *guarded) lock() { g.mu.Lock() }

//go:noinline
func (g *guarded) unlock() { g.mu.Unlock() }

func (g *guarded) add() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.count++
}

func (l *locks) meet() {
	l.started.Done()
	l.started.Wait()
}

func inLoop(l *locks, all []*guarded) {
	for _, g := range all {
		g.mu.Lock() // in a loop
		defer g.mu.Unlock()
	}
	l.meet()
	l.b.add()
}

func inClosure(l *locks, first, second *guarded) {
	first.mu.Lock()
	second.mu.Lock() // second of two
	defer func() {
		second.count++
		second.mu.Unlock()
		first.mu.Unlock()
	}()
	l.meet()
	l.c.add()
}

func byInterface(l *locks, own sync.Locker) {
	own.Lock()
	l.meet()
	l.d.add()
	own.Unlock()
}

func byHelper(l *locks) {
	l.d.lock() // by a helper
	l.meet()
	l.written.RLock()
	l.written.RUnlock()
	l.d.unlock()
}

func asWriter(l *locks) {
	l.written.Lock() // to write
	defer l.written.Unlock()
	l.meet()
	l.read.Lock()
	l.read.Unlock()
}

func asReader(l *locks) {
	l.read.RLock() // to read
	l.meet()
	l.once.Do(func() {})
	l.read.RUnlock()
}

func inOnce(l *locks) {
	l.once.Do(func() {
		l.meet()
		l.a.add()
	})
}

func inCond(l *locks, changed *sync.Cond) {
	l.a.mu.Lock()
	defer l.a.mu.Unlock()
	l.aside.Done()
	for l.a.count == 0 {
		changed.Wait()
	}
}

func inGap(l *locks) {
	l.a.mu.Lock()
	defer l.a.mu.Unlock()
	l.a.mu.Unlock()
	l.aside.Done()
	time.Sleep(time.Hour)
	l.a.mu.Lock()
}

func main() {
	l := &locks{spare: &guarded{}, a: &guarded{}, b: &guarded{}, c: &guarded{}, d: &guarded{}}
	l.aside.Add(2)
	go inCond(l, sync.NewCond(&l.a.mu))
	go inGap(l)
	l.aside.Wait()
	l.started.Add(7)
	go inLoop(l, []*guarded{l.a, {}})
	go inClosure(l, l.spare, l.b)
	go byInterface(l, &l.c.mu)
	go byHelper(l)
	go asWriter(l)
	go asReader(l)
	go inOnce(l)
	l.started.Wait()
	fmt.Println("ready")
	select {}
}
