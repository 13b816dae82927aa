// Command draws prints digests of Go's random draws, as lines of "<seed> <kind> <sha256>".
//
// A digest covers 100,000 values from a fresh generator, each as 8 little-endian bytes. That many
// reach the rare branches: the ziggurat's tail and wedges, and the redraw of a bounded integer.
package main

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"

	"numbagpt/reference/seeded"
)

const drawCount = 100_000

var seeds = []int64{1, -5, math.MaxInt64}

// A kind draws its values and returns their bits.
type kind struct {
	name string
	draw func(*rand.Rand) []uint64
}

var kinds = []kind{
	repeated("u64", (*rand.Rand).Uint64),
	repeated("uniform", func(r *rand.Rand) uint64 { return math.Float64bits(r.Float64()) }),
	below(1000),
	below(1024),                 // a power of two is masked, not multiplied
	below(math.MaxUint64/3 + 1), // a third of all attempts are drawn again
	repeated("normal", func(r *rand.Rand) uint64 { return math.Float64bits(r.NormFloat64()) }),
	{"shuffle", permutation},
}

func repeated(name string, drawOne func(*rand.Rand) uint64) kind {
	return kind{name, func(r *rand.Rand) []uint64 {
		values := make([]uint64, drawCount)
		for i := range values {
			values[i] = drawOne(r)
		}
		return values
	}}
}

func below(bound uint64) kind {
	return repeated(fmt.Sprint("below-", bound), func(r *rand.Rand) uint64 { return r.Uint64N(bound) })
}

func permutation(r *rand.Rand) []uint64 {
	values := make([]uint64, drawCount)
	for i := range values {
		values[i] = uint64(i)
	}
	r.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
	return values
}

func digest(values []uint64) [sha256.Size]byte {
	var encoded []byte
	for _, value := range values {
		encoded = binary.LittleEndian.AppendUint64(encoded, value)
	}
	return sha256.Sum256(encoded)
}

func main() {
	for _, seed := range seeds {
		for _, kind := range kinds {
			fmt.Printf("%d %s %x\n", seed, kind.name, digest(kind.draw(seeded.New(seed))))
		}
	}
}
