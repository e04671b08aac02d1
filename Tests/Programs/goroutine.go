// Works in a goroutine, in a leaf that has no frame of its own, and in assembly that reuses the frame pointer.
package main

import "crypto/sha512"

//go:noinline
func leaf(value uint64) uint64 {
	for round := uint64(0); round < 100000; round++ {
		value = value*6364136223846793005 + round
	}
	return value
}

//go:noinline
func worker(results chan<- uint64) {
	value := uint64(1)
	for round := 0; round < 3000; round++ {
		value = leaf(value)
	}
	block := make([]byte, 1<<20)
	for round := 0; round < 150; round++ {
		value += uint64(sha512.Sum512(block)[0])
	}
	results <- value
}

func main() {
	results := make(chan uint64)
	go worker(results)
	<-results
}
