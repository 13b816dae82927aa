package main

import "math/rand/v2"

const temperature = 0.5

// sample draws the tokens of one word. The BOS at either end is not among them.
func (m *model) sample(bos int, generator *rand.Rand) []int {
	p := m.newPass()
	var word []int
	for token := bos; len(word) < contextLength; {
		token = pick(m.samplingProbabilities(p.forward(token).logits), generator.Float64())
		if token == bos {
			break
		}
		word = append(word, token)
	}
	return word
}

func (m *model) samplingProbabilities(logits vector) []float64 {
	return m.numbers(m.softmax(m.divVector(logits, m.leaf(temperature))))
}

// pick returns the first token whose running sum of probabilities exceeds the uniform draw.
func pick(probabilities []float64, uniform float64) int {
	runningSum := 0.0
	for token, probability := range probabilities {
		runningSum += probability
		if runningSum > uniform {
			return token
		}
	}
	// Rounding can leave the sum just below 1. The rest goes to the last token, BOS.
	return len(probabilities) - 1
}
