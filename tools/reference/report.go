package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"numbagpt/reference/seeded"
)

const sampleCount = 20

// A report prints what there is to see of one model.
type report struct {
	out        io.Writer
	seed       int64
	vocabulary vocabulary
	model      *model
	probe      []rune // the word that is followed through the network
}

// writeReport trains a model on the documents, which it shuffles in place, and describes it.
func writeReport(out io.Writer, seed int64, documents []string) {
	generator := seeded.New(seed)
	v := newVocabulary(documents)
	r := report{out, seed, v, newModel(v.size(), generator), chooseProbe(v, documents[0])}
	generator.Shuffle(len(documents), func(i, j int) {
		documents[i], documents[j] = documents[j], documents[i]
	})

	r.line("Dokumente: %d", len(documents))
	r.line("Vokabular: %d (BOS=%d), ln(V)=%.4f", v.size(), v.bos(), math.Log(float64(v.size())))
	r.probeTokens(string(r.probe))
	r.line("Parameter: %d", len(r.model.parameters))
	r.embedding("vor")
	for step, loss := range train(r.model, v, documents) {
		r.line("Schritt %4d  Verlust %.4f", step, loss)
	}
	r.embedding("nach")
	r.forwardPass()
	r.samples()
	r.startOfFirstSample()
	r.line("Gleicher Seed, Zug 1: %s", v.decode(r.firstSample(seed), ""))
	r.line("Gleicher Seed, Zug 2: %s", v.decode(r.firstSample(seed), ""))
	r.line("Nächster Seed: %s", v.decode(r.firstSample(seed+1), ""))
}

func chooseProbe(v vocabulary, firstDocument string) []rune {
	if slices.Contains(v, 'a') && slices.Contains(v, 'n') {
		return []rune("ana")
	}
	characters := []rune(firstDocument)
	return characters[:min(3, len(characters))]
}

func (r report) probeTokens(label string) {
	tokens := r.vocabulary.encode(string(r.probe))
	r.line("%s: %v → %s", label, tokens, r.vocabulary.decode(tokens, " "))
}

func (r report) embedding(when string) {
	row := r.model.wte[slices.Index(r.vocabulary, r.probe[0])]
	r.line(`Einbettung von "%c" %s dem Training: %s`, r.probe[0], when, r.formatVector(row))
}

func (r report) forwardPass() {
	tokens := r.vocabulary.encode(string(r.probe))
	p := r.model.newPass()
	var last activations
	for _, token := range tokens[:len(tokens)-1] {
		last = p.forward(token)
	}
	r.line("Vorwärtspass von %s nach dem Training", string(r.probe))
	r.probeTokens("IDs")
	r.line("Residualstrom nach der Einbettung: %s", r.formatVector(last.embedding))
	r.line("Residualstrom nach dem Block: %s", r.formatVector(last.residual))
	r.line("Logits: %s", r.formatVector(last.logits))
	r.line("Ziel: %d (BOS)", r.vocabulary.bos())
	r.attention("Attention Kopf 0", last.attention[0])
}

func (r report) samples() {
	generator := seeded.New(r.seed)
	r.line("Stichproben:")
	for i := range sampleCount {
		r.line("%2d: %s", i, r.vocabulary.decode(r.model.sample(r.vocabulary.bos(), generator), ""))
	}
}

func (r report) startOfFirstSample() {
	bos := r.vocabulary.bos()
	drawn := append(r.firstSample(r.seed), bos)
	p := r.model.newPass()
	probabilities := r.model.samplingProbabilities(p.forward(bos).logits)
	r.line("Wahrscheinlichkeiten an Position 0: %s", formatNumbers(probabilities))
	r.attention("Attention am zweiten Zeichen", p.forward(drawn[0]).attention[0])
}

func (r report) firstSample(seed int64) []int {
	return r.model.sample(r.vocabulary.bos(), seeded.New(seed))
}

func (r report) attention(label string, weights vector) {
	total := vector{r.model.sum(weights)}
	r.line("%s: %s  Summe %s", label, r.formatVector(weights), r.formatVector(total))
}

func (r report) line(format string, arguments ...any) {
	fmt.Fprintf(r.out, format+"\n", arguments...)
}

func (r report) formatVector(x vector) string {
	return formatNumbers(r.model.numbers(x))
}

func formatNumbers(numbers []float64) string {
	return strings.Join(each(numbers, func(x float64) string { return fmt.Sprintf("%.4f", x) }), " ")
}
