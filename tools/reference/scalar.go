package main

import "math"

// A scalar is a number in the graph: the index of its node on the tape.
type scalar int32

// A node knows its operands, and the derivative of its value with respect to each.
type node struct {
	value, gradient float64
	left, right     scalar
	dLeft, dRight   float64
}

// A tape records nodes in the order in which they are computed. Operands come before their
// results, so the chain rule is one walk from the end to the start.
type tape struct {
	nodes []node
}

// none stands in for the operands that a node does not have. Its derivative is always zero.
const none scalar = 0

func newTape() *tape {
	return &tape{nodes: make([]node, none+1)}
}

func (t *tape) number(a scalar) float64 { return t.nodes[a].value }

func (t *tape) binary(value float64, a scalar, da float64, b scalar, db float64) scalar {
	t.nodes = append(t.nodes, node{value: value, left: a, dLeft: da, right: b, dRight: db})
	return scalar(len(t.nodes) - 1)
}

func (t *tape) unary(value float64, a scalar, da float64) scalar {
	return t.binary(value, a, da, none, 0)
}

func (t *tape) leaf(value float64) scalar {
	return t.unary(value, none, 0)
}

func (t *tape) add(a, b scalar) scalar {
	return t.binary(t.number(a)+t.number(b), a, 1, b, 1)
}

func (t *tape) mul(a, b scalar) scalar {
	x, y := t.number(a), t.number(b)
	return t.binary(x*y, a, y, b, x)
}

func (t *tape) div(a, b scalar) scalar {
	x, y := t.number(a), t.number(b)
	return t.binary(x/y, a, 1/y, b, -x/(y*y))
}

func (t *tape) sqrt(a scalar) scalar {
	root := math.Sqrt(t.number(a))
	return t.unary(root, a, 0.5/root)
}

func (t *tape) exp(a scalar) scalar {
	power := math.Exp(t.number(a))
	return t.unary(power, a, power)
}

func (t *tape) log(a scalar) scalar {
	x := t.number(a)
	return t.unary(math.Log(x), a, 1/x)
}

func (t *tape) relu(a scalar) scalar {
	if x := t.number(a); x > 0 {
		return t.unary(x, a, 1)
	}
	return t.leaf(0)
}

// backward adds to each node's gradient the derivative of the result with respect to that node.
func (t *tape) backward(result scalar) {
	t.nodes[result].gradient = 1
	for i := result; i > none; i-- {
		n := &t.nodes[i]
		t.nodes[n.left].gradient += n.dLeft * n.gradient
		t.nodes[n.right].gradient += n.dRight * n.gradient
	}
}

// forgetAfter drops the nodes that were recorded after the last one to keep.
func (t *tape) forgetAfter(last scalar) {
	t.nodes = t.nodes[:last+1]
}
