package main

import (
	"math"
	"math/rand/v2"
)

const (
	width         = 16
	hiddenWidth   = 4 * width
	contextLength = 16
	headCount     = 4
	headSize      = width / headCount
	initialSpread = 0.08
)

// A model is a GPT of one layer. Its parameters are the first nodes on its tape.
type model struct {
	*tape
	parameters             vector
	wte, wpe               matrix
	query, key, value, out matrix
	up, down, head         matrix
}

func newModel(vocabularySize int, generator *rand.Rand) *model {
	m := &model{tape: newTape()}
	m.wte = m.newMatrix(vocabularySize, width, generator)
	m.wpe = m.newMatrix(contextLength, width, generator)
	m.query = m.newMatrix(width, width, generator)
	m.key = m.newMatrix(width, width, generator)
	m.value = m.newMatrix(width, width, generator)
	m.out = m.newMatrix(width, width, generator)
	m.up = m.newMatrix(hiddenWidth, width, generator)
	m.down = m.newMatrix(width, hiddenWidth, generator)
	m.head = m.newMatrix(vocabularySize, width, generator)
	return m
}

func (m *model) newMatrix(outputs, inputs int, generator *rand.Rand) matrix {
	rows := make(matrix, outputs)
	for i := range rows {
		for range inputs {
			rows[i] = append(rows[i], m.leaf(generator.NormFloat64()*initialSpread))
		}
		m.parameters = append(m.parameters, rows[i]...)
	}
	return rows
}

// A pass reads one document, token by token, and remembers what later positions attend to.
type pass struct {
	*model
	keys, values []vector
}

// activations are what one position computes.
type activations struct {
	embedding, residual, logits vector
	attention                   [headCount]vector
}

// newPass reuses the tape, so the scalars of the pass before it are no longer valid.
func (m *model) newPass() *pass {
	m.forgetAfter(m.parameters[len(m.parameters)-1])
	return &pass{model: m}
}

// forward computes the next position.
func (p *pass) forward(token int) activations {
	position := len(p.keys)
	embedding := p.addVectors(p.wte[token], p.wpe[position])
	x := p.norm(embedding)

	h := p.norm(x)
	p.keys = append(p.keys, p.linear(p.key, h))
	p.values = append(p.values, p.linear(p.value, h))
	attended, attention := p.attend(p.linear(p.query, h))
	x = p.addVectors(x, p.linear(p.out, attended))

	hidden := each(p.linear(p.up, p.norm(x)), p.relu)
	x = p.addVectors(x, p.linear(p.down, hidden))

	return activations{embedding, x, p.linear(p.head, x), attention}
}

// attend mixes, in each head, the values so far by how well their keys match the query.
func (p *pass) attend(query vector) (attended vector, weights [headCount]vector) {
	for head := range headCount {
		from, to := head*headSize, (head+1)*headSize
		scores := each(p.keys, func(key vector) scalar { return p.dot(query[from:to], key[from:to]) })
		weights[head] = p.softmax(p.divVector(scores, p.leaf(math.Sqrt(headSize))))
		for feature := from; feature < to; feature++ {
			column := each(p.values, func(value vector) scalar { return value[feature] })
			attended = append(attended, p.dot(weights[head], column))
		}
	}
	return attended, weights
}
