package main

import "slices"

const normEpsilon = 1e-5

type vector []scalar

// A matrix has one row for each output.
type matrix []vector

// each applies a function to every element.
func each[From, To any](elements []From, function func(From) To) []To {
	results := make([]To, len(elements))
	for i, element := range elements {
		results[i] = function(element)
	}
	return results
}

func (t *tape) numbers(x vector) []float64 {
	return each(x, t.number)
}

func (t *tape) addVectors(x, y vector) vector {
	sums := make(vector, len(x))
	for i := range x {
		sums[i] = t.add(x[i], y[i])
	}
	return sums
}

func (t *tape) divVector(x vector, divisor scalar) vector {
	return each(x, func(a scalar) scalar { return t.div(a, divisor) })
}

func (t *tape) sum(x vector) scalar {
	total := t.leaf(0)
	for _, a := range x {
		total = t.add(total, a)
	}
	return total
}

func (t *tape) dot(x, y vector) scalar {
	total := t.leaf(0)
	for i := range x {
		total = t.add(total, t.mul(x[i], y[i]))
	}
	return total
}

func (t *tape) linear(w matrix, x vector) vector {
	return each(w, func(row vector) scalar { return t.dot(row, x) })
}

// norm divides by the root of the mean square.
func (t *tape) norm(x vector) vector {
	meanSquare := t.div(t.dot(x, x), t.leaf(float64(len(x))))
	return t.divVector(x, t.sqrt(t.add(meanSquare, t.leaf(normEpsilon))))
}

func (t *tape) softmax(x vector) vector {
	// A common shift changes no probability, and keeps exp from overflowing.
	shift := t.leaf(-slices.Max(t.numbers(x)))
	powers := each(x, func(a scalar) scalar { return t.exp(t.add(a, shift)) })
	return t.divVector(powers, t.sum(powers))
}
