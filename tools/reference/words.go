package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"
)

// readDocuments returns the lines that are not empty, without their surrounding white space.
func readDocuments(path string) ([]string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(content) {
		return nil, fmt.Errorf("%s is not UTF-8", path)
	}
	var documents []string
	for _, line := range strings.Split(string(content), "\n") {
		if document := strings.TrimSpace(line); document != "" {
			documents = append(documents, document)
		}
	}
	if len(documents) == 0 {
		return nil, fmt.Errorf("%s holds no words", path)
	}
	return documents, nil
}

// A vocabulary holds the characters in ascending order. A character's token is its index, and
// BOS, which marks both ends of a document, follows the last.
type vocabulary []rune

func newVocabulary(documents []string) vocabulary {
	characters := []rune(strings.Join(documents, ""))
	slices.Sort(characters)
	return slices.Compact(characters)
}

func (v vocabulary) bos() int  { return len(v) }
func (v vocabulary) size() int { return len(v) + 1 }

func (v vocabulary) encode(document string) []int {
	tokens := []int{v.bos()}
	for _, character := range document {
		tokens = append(tokens, slices.Index(v, character))
	}
	return append(tokens, v.bos())
}

// decode spells the tokens, with the separator between them.
func (v vocabulary) decode(tokens []int, separator string) string {
	names := make([]string, len(tokens))
	for i, token := range tokens {
		if token == v.bos() {
			names[i] = "BOS"
		} else {
			names[i] = string(v[token])
		}
	}
	return strings.Join(names, separator)
}
