// Calls a function that grows its stack and moves between threads, 200 times.
package main

import (
	"sync"
	"time"
)

//go:noinline
func descend(depth int) int {
	var room [128]int
	if depth == 0 {
		time.Sleep(2 * time.Millisecond)
		return 0
	}
	room[depth] = depth
	return descend(depth-1) + room[depth]
}

//go:noinline
func serve(number int) int { return number + descend(40) }

//go:noinline
func fail() {
	time.Sleep(time.Millisecond)
	panic("on purpose")
}

func survive() {
	defer func() { _ = recover() }()
	fail()
}

func main() {
	survive()
	survive()
	var group sync.WaitGroup
	for number := 0; number < 200; number++ {
		group.Add(1)
		go func(number int) {
			serve(number)
			group.Done()
		}(number)
	}
	group.Wait()
}
