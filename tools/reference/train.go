package main

import "math"

const (
	stepCount    = 1000
	learningRate = 0.01
	meanDecay    = 0.85
	squareDecay  = 0.99
	adamEpsilon  = 1e-8
)

// train takes one document a step, and returns each step's loss from before its update.
func train(m *model, v vocabulary, documents []string) []float64 {
	optimiser := make(adam, len(m.parameters))
	losses := make([]float64, stepCount)
	for step := range stepCount {
		loss := m.loss(v.encode(documents[step%len(documents)]))
		losses[step] = m.number(loss)
		m.backward(loss)
		optimiser.update(m, step)
	}
	return losses
}

// loss is the mean negative log-probability of the next token, as far as the context reaches.
func (m *model) loss(tokens []int) scalar {
	p := m.newPass()
	logProbabilities := make(vector, min(contextLength, len(tokens)-1))
	for position := range logProbabilities {
		probabilities := m.softmax(p.forward(tokens[position]).logits)
		logProbabilities[position] = m.log(probabilities[tokens[position+1]])
	}
	return m.div(m.sum(logProbabilities), m.leaf(-float64(len(logProbabilities))))
}

// adam holds, for each parameter, the running means of its gradient and of that gradient's square.
type adam []struct{ mean, square float64 }

// update moves every parameter, and clears its gradient for the next step.
func (a adam) update(m *model, step int) {
	rate := learningRate * (1 - float64(step)/stepCount)
	meanCorrection := 1 - math.Pow(meanDecay, float64(step+1))
	squareCorrection := 1 - math.Pow(squareDecay, float64(step+1))
	for i, parameter := range m.parameters {
		weight, moments := &m.nodes[parameter], &a[i]
		g := weight.gradient
		moments.mean = meanDecay*moments.mean + (1-meanDecay)*g
		moments.square = squareDecay*moments.square + (1-squareDecay)*g*g
		spread := math.Sqrt(moments.square/squareCorrection) + adamEpsilon
		weight.value -= rate * (moments.mean / meanCorrection) / spread
		weight.gradient = 0
	}
}
