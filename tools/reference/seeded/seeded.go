// Package seeded turns a seed into a random generator, the way MinimalesLLM does.
package seeded

import "math/rand/v2"

// The low half of the generator's first state: 2^64 divided by the golden ratio.
const lowState = 0x9e3779b97f4a7c15

// New returns a fresh generator.
func New(seed int64) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(seed), lowState))
}
