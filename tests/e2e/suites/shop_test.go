package shop

import (
	"sync"
	"testing"
)

func TestRefunds(t *testing.T) {
	var till sync.Mutex
	till.Lock()
	till.Lock() // plain
}

func TestWaitsItsTurn(t *testing.T) {
	t.Parallel()
}

func TestCoins(t *testing.T) {
	t.Run("a dime", func(t *testing.T) {
		<-make(chan int) // subtest
	})
}
